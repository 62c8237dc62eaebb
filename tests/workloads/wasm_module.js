// Builds a WebAssembly module. Its export, function 2, passes what function 1 returns to `back`.
const sized = (...bytes) => [bytes.length, ...bytes];
const text = (string) => sized(...Buffer.from(string));
const section = (kind, ...bytes) => [kind, ...sized(...bytes)];
const [I32, GET, TEE, CALL, CONST, LOAD, STORE, LOOP, BRANCH_IF, SUBTRACT, MULTIPLY, END] =
  [0x7f, 0x20, 0x22, 0x10, 0x41, 0x28, 0x36, 0x03, 0x0d, 0x6b, 0x6c, 0x0b];

// do memory[0] *= n; while (--n); return memory[0];
const leaf = [LOOP, 0x40, CONST, 0, CONST, 0, LOAD, 2, 0, GET, 0, MULTIPLY, STORE, 2, 0,
  GET, 0, CONST, 1, SUBTRACT, TEE, 0, BRANCH_IF, 0, END, CONST, 0, LOAD, 2, 0, END];
const outer = [GET, 0, CALL, 1, CALL, 0, END];

// With a prefix, the functions are called PREFIX_leaf and PREFIX_outer. Without, they have no names.
module.exports = function instantiate(back, prefix) {
  const names = section(1, 2, 1, ...text(`${prefix}_leaf`), 2, ...text(`${prefix}_outer`));
  const bytes = Uint8Array.from([
    0, ...Buffer.from('asm'), 1, 0, 0, 0,
    ...section(1, 1, 0x60, 1, I32, 1, I32),
    ...section(2, 1, ...text('js'), ...text('back'), 0, 0),
    ...section(3, 2, 0, 0),
    ...section(5, 1, 0, 1),
    ...section(7, 1, ...text('run'), 0, 2),
    ...section(10, 2, ...sized(0, ...leaf), ...sized(0, ...outer)),
    ...(prefix ? section(0, ...text('name'), ...names) : []),
  ]);
  return new WebAssembly.Instance(new WebAssembly.Module(bytes), { js: { back } }).exports.run;
};
