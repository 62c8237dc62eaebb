// Makes and drops WebAssembly modules for ever. gen_M_leaf is only ever under call_M.
const instantiate = require('./wasm_module.js');

const callers = Array.from({ length: 8 }, (_, m) =>
  eval(`(function call_${m}(run) { for (let i = 0; i < 100; i++) run(100000); })`));

for (let round = 0; ; round++) {
  callers[round % 8](instantiate((x) => x, `gen_${round % 8}_${round}`));
  globalThis.gc();
}
