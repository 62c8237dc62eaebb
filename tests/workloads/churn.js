// Compiles functions and drops them, so that their addresses are reused: node --expose-gc churn.js
// CPU_SECONDS. gen_N is only ever called by call_M with M = N % 8, which shows a wrong name.
const callers = Array.from({ length: 8 }, (_, m) =>
  new Function(`return function call_${m}(f) { let s = 0; for (let i = 0; i < 40; i++) s += f(i); return s; }`)(),
);
const cpuSeconds = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;

for (let n = 0; cpuSeconds() < Number(process.argv.at(-1)); n++) {
  const generated = new Function(
    `return function gen_${n % 8}_${n}(x) { for (let i = 0; i < 8000; i++) x = (x * 31 + i + ${n}) | 0; return x; }`,
  )();
  callers[n % 8](generated);
  if (n % 50 === 0) gc();
}
