// Functions of many kinds, which each call spin: node naming.mjs SECONDS. The source is two-byte.
import vm from 'node:vm';

function spin() {
  let sum = 0;
  for (let i = 0; i < 20000; i++) sum = (sum * 31 + i) | 0;
  return sum;
}

function 計算() { return spin() + 1; }
function café() { return spin() + 1; }
function 𠮷() { return spin() + 1; }

class Shape {
  constructor() { this.sum = spin(); }
  get area() { return spin() + 1; }
  static create() { return spin() + 1; }
  #hidden() { return spin() + 1; }
  method() { return this.#hidden() + 1; }
}

const holder = { inner: {} };
holder.inner.inferred = function () { return spin() + 1; };
const arrow = () => spin() + 1;
function* generate() { yield spin(); }
async function resumed() { await null; return spin() + 1; }

// Lines end in five ways, and many captured variables change the layout of a scope.
const locals = Array.from({ length: 90 }, (_, i) => `v${i}`);
const evaluated = vm.runInThisContext(
  `\n\r\n\r\u2028\u2029(function crowded(f) { let ${locals}; return f() + (() => [${locals}]).length; })`,
  { filename: 'évalué.js', lineOffset: 100 },
);
const { '\ud800x': halved } = vm.runInThisContext('({ "\\ud800x"(f) { return f() + 1; } })', 'half.js');

for (const end = Date.now() + Number(process.argv.at(-1)) * 1000; Date.now() < end; ) {
  計算(), café(), 𠮷(), arrow(), evaluated(spin), halved(spin), holder.inner.inferred();
  const shape = new Shape();
  shape.area, shape.method(), Shape.create(), generate().next();
  await resumed();
}
