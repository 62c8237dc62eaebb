// Functions that an optimiser inlines: node inlined.js LEAF SECONDS. All of them are compiled in,
// but nearly all of the time is spent in the loop of LEAF: first, second, middle or outer.
const data = new Int32Array(1024).fill(3);
const text = new Uint8Array(1 << 18);
const hot = process.argv.at(-2);

function in_first(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum + data[i & 1023]) & 0xffff;
  return sum;
}

function in_second(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum ^ i) >> 1;
  return sum;
}

function in_native(n) {
  return text.fill(n, 0, n).length;
}

function in_middle(work) {
  let sum = in_first(work.first);
  for (let i = 0; i < work.middle; i++) sum = (sum + data[i & 1023]) & 0xfff;
  return sum + in_second(work.second) + in_native(work.native);
}

function in_outer(work) {
  let sum = in_middle(work);
  for (let i = 0; i < work.outer; i++) sum = (sum + data[i & 1023]) & 0xff;
  return sum;
}

function run(seconds) {
  const work = { first: 1, second: 1, middle: 1, outer: 1, native: 1 };
  // V8 would take a field that has never changed for a constant.
  for (const name in work) work[name] = 2;
  for (const name of ['in_first', 'in_second', 'in_native', 'in_middle', 'in_outer']) {
    eval(`%PrepareFunctionForOptimization(${name})`);
  }
  for (let i = 0; i < 20; i++) in_outer(work);
  eval('%NeverOptimizeFunction(run); %OptimizeFunctionOnNextCall(in_outer)');
  in_outer(work);
  work[hot] = text.length;
  for (const end = Date.now() + seconds * 1000; Date.now() < end; ) {
    for (let i = 0; i < 100; i++) in_outer(work);
  }
}

run(Number(process.argv.at(-1)));
