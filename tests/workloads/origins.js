// Functions that got their names and scripts in many ways, which each call spin: node origins.js SECONDS.
// V8's own profiler watches the same run, and what it calls spin's callers goes to standard output.
const fs = require('fs');
const inspector = require('inspector');
const { fileURLToPath } = require('url');
const vm = require('vm');

globalThis.spin = function spin() {
  let sum = 0;
  for (let i = 0; i < 20000; i++) sum = (sum * 31 + i) | 0;
  return sum;
};

const BODY = '{ return spin() + 1; }';
const long = (text) => `${text}-long-enough-to-stay-in-pieces`;
const evaluate = eval;
const script = (source, options) => new vm.Script(source, options).runInThisContext();

function thin(text) {
  const copy = [...text].join('');
  ({})[text], ({})[copy];
  return copy;
}

function saved(name, source) {
  fs.writeFileSync(name, source);
  return `${process.cwd()}/${name}`;
}

function fromCodeCache(source) {
  const first = new vm.Script(source, { filename: 'first.js' });
  first.runInThisContext();
  return script(source, { filename: 'cached.js', cachedData: first.createCachedData() });
}

class Shape {
  field = spin();
  static #count() { return spin() + 1; }
  get #area() { return spin() + 1; }
  set side(value) { spin(); }
  [Symbol.iterator]() { return spin() + 1; }
  ['com' + 'puted']() { return spin() + 1; }
  42() { return spin() + 1; }
  all() { this.side = Shape.#count() + this.#area + this[Symbol.iterator]() + this.computed() + this[42](); }
}

function Old() {}
Old.prototype.inferred = function () { return spin() + 1; };

async function gather() {
  return [
    () => new Shape().all(),
    Old.prototype.inferred,
    Object.defineProperty(function renamed() { return spin() + 1; }, 'name', { value: 'other' }),
    function bound() { return spin() + 1; }.bind(null),
    evaluate(`(function evaluated() ${BODY})`),
    evaluate(`\n(function commented() ${BODY})\n//# sourceURL=webpack://shop/./cart.js`),
    evaluate(`(function wide() ${BODY})\n//# sourceURL=計算.js`),
    new Function(`\n${BODY}`),
    new Function(`${BODY}\n//# sourceURL=made.js`),
    script(`(function both() ${BODY})\n//# sourceURL=comment.js`, { filename: 'given.js' }),
    script(`(function empty() ${BODY})\n//# sourceURL=only-comment.js`, { filename: '' }),
    script(`(function plain() ${BODY})`),
    ...script(`[() => ${BODY}, () => ${BODY},\r\n() => ${BODY}, () => ${BODY},\r() => ${BODY}, () => ${BODY}]`,
      { filename: 'offsets.js', lineOffset: 10, columnOffset: 20 }),
    ...script(`\u2028[() => ${BODY}, () => ${BODY},\u2029() => ${BODY}]`, { filename: 'separators.js' }),
    script(`(function cons() ${BODY})`, { filename: long('café') + long('計算') }),
    script(`(function sliced() ${BODY})`, { filename: long(long('café')).slice(2, -2) }),
    script(`(function thin() ${BODY})`, { filename: thin(long('thin')) }),
    script(Buffer.from(`${'\n'.repeat(2e6)}(function externé() ${BODY})`, 'latin1').latin1Slice(), { filename: 'external.js' }),
    script(Buffer.from(`${'\n'.repeat(2e6)}(function 外() ${BODY})`, 'utf16le').ucs2Slice(), { filename: 'external.js' }),
    vm.compileFunction(BODY, [], { filename: 'wrapped.js', lineOffset: 3 }),
    vm.runInNewContext(`(function elsewhere() ${BODY})`, { spin }, 'context.js'),
    fromCodeCache(`\n(function cached() ${BODY})`),
    ...require(saved('bundle.js', `module.exports=[function e()${BODY},function e()${BODY},function(){return spin()+1}]`)),
    require(saved('marked file.js', `\ufeff// A mark.\r\nmodule.exports = function () ${BODY}`)),
    require(saved('command.js', `#!/usr/bin/env node\nmodule.exports = () => ${BODY}`)),
    (await import(saved('é module.mjs', `\nexport default function () ${BODY}`))).default,
    (await import(`data:text/javascript,export function data() ${BODY}`)).data,
  ];
}

// Node turns the path of a CommonJS file into a URL for the inspector.
function printCallers({ nodes }) {
  const spins = new Set(nodes.filter((node) => node.callFrame.functionName === 'spin').map((node) => node.id));
  for (const { callFrame, children = [] } of nodes) {
    const { functionName, url, lineNumber, columnNumber } = callFrame;
    const file = /^file:.*\.js$/.test(url) ? fileURLToPath(url) : url;
    if (children.some((id) => spins.has(id))) {
      console.log(`${functionName || '(anonymous)'} ${file}:${lineNumber + 1}:${columnNumber + 1}`);
    }
  }
}

gather().then((functions) => {
  const session = new inspector.Session();
  session.connect();
  session.post('Profiler.enable');
  session.post('Profiler.setSamplingInterval', { interval: 500 });
  session.post('Profiler.start');
  const end = process.cpuUsage().user + Number(process.argv.at(-1)) * 1e6;
  while (process.cpuUsage().user < end) for (const call of functions) call();
  session.post('Profiler.stop', (error, { profile }) => printCallers(profile));
});
