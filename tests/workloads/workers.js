// Threads whose scripts and functions have the same numbers, each in its own isolate:
// node workers.js SECONDS. inner_N is only ever called by outer_N.
const { Worker } = require('worker_threads');

for (let n = 0; n < 3; n++) {
  new Worker(
    `function inner_${n}(x) { for (let i = 0; i < 20000; i++) x = (x * 31 + i) | 0; return x; }
     function outer_${n}(end) { for (let x = 0; Date.now() < end; ) x = inner_${n}(x); }
     outer_${n}(Date.now() + ${process.argv.at(-1)} * 1000);`,
    { eval: true, name: n === 2 ? 'resizing' : undefined },
  );
}
