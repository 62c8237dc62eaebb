// Makes closures that take each other's address from one millisecond to the next:
// node --expose-gc closures.js SECONDS. As in churn.js, only call_M calls gen_M_0.
function spin() {
  let x = 0;
  for (let i = 0; i < 60000; i++) x = (x * 31 + i) | 0;
  return x;
}

const eight = (source) => Array.from({ length: 8 }, (_, m) => new Function('spin', `return ${source(m)}`)(spin));
const makers = eight((m) => `() => function gen_${m}_0(x) { for (let i = 0; i < 60000; i++) x = (x * 31 + i) | 0; return x + spin(); }`);
const callers = eight((m) => `function call_${m}(f) { return f(1) + 1; }`);
const minor = { type: 'minor' };
const end = Date.now() + Number(process.argv.at(-1)) * 1000;

for (let n = 0; Date.now() < end; n++) {
  // Twice, to come back to the same half of the young space.
  gc(minor);
  gc(minor);
  callers[n % 8](makers[n % 8]());
}
