// Compares the hottest functions of two profiles of one run: node hottest.js FOLDED CPUPROFILE
// A sample counts for its innermost function that has a script. Loading the modules is left out:
// it reads files, and V8's profiler also counts the time that is spent waiting.
const fs = require('fs');

const LOADER = 'node:internal/modules/';
// These builtins have no frame, and V8's profiler then skips the function that called them.
const FRAMELESS = /^Builtin:(\w*IC(\w*Trampoline)?(_\w+)?|\w*(_Baseline|Baseline)|Call(Function)?_\w+|StrictEqual|RecordWrite\w*)$/;
const isFunction = (frame) => / (node:|\/)\S+:\d+$/.test(frame);

function add(totals, name, count) {
  if (name) totals.set(name, (totals.get(name) ?? 0) + count);
}

function fromFolded(text) {
  const totals = new Map();
  for (const line of text.trim().split('\n')) {
    const [, stack, count] = line.match(/^(.*) (\d+)$/);
    // V8 gives the collector's time to no function, and does not see its own sampling.
    if (/Heap::CollectGarbage|__restore_rt|Sampler|signal/.test(stack) || stack.includes(LOADER)) continue;
    const frames = stack.split(';');
    const builtins = frames.slice(frames.findLastIndex(isFunction)).filter((frame) => frame.startsWith('Builtin:'));
    const isSkipped = builtins.length && builtins.every((frame) => FRAMELESS.test(frame));
    add(totals, frames.filter(isFunction).at(isSkipped ? -2 : -1), Number(count));
  }
  return totals;
}

function fromCpuProfile({ nodes, samples }) {
  const totals = new Map();
  const names = new Map();
  const loading = new Set();
  for (const { id, callFrame, children = [] } of nodes) {
    const { functionName, url, lineNumber } = callFrame;
    if (url && lineNumber >= 0) {
      names.set(id, `${functionName || '(anonymous)'} ${url.replace('file://', '')}:${lineNumber + 1}`);
    }
    for (const child of children) names.set(child, names.get(id));
    if (url.startsWith(LOADER) || loading.has(id)) [id, ...children].forEach((node) => loading.add(node));
  }
  for (const id of samples.filter((node) => !loading.has(node))) add(totals, names.get(id), 1);
  return totals;
}

function ranked(totals) {
  const all = [...totals.values()].reduce((sum, count) => sum + count);
  return [...totals].sort((a, b) => b[1] - a[1]).map(([name, count]) => ({ name, count, share: (100 * count) / all }));
}

const ours = ranked(fromFolded(fs.readFileSync(process.argv[2], 'utf8')));
const theirs = ranked(fromCpuProfile(JSON.parse(fs.readFileSync(process.argv[3]))));

// Each line: whose top ten, the rank and share there, the rank and share in the other, how many
// standard deviations of sampling noise it is short of the other's tenth, and the name.
for (const [label, one, other] of [['jitprof', ours, theirs], ['v8', theirs, ours]]) {
  one.slice(0, 10).forEach(({ name, share }, rank) => {
    const place = other.findIndex((entry) => entry.name === name);
    const there = other[place] ?? { count: 0, share: 0 };
    const shortfall = Math.max(0, other[9].count - there.count) / Math.sqrt(other[9].count + there.count);
    console.log(label, rank + 1, share.toFixed(2), place + 1 || 9999, there.share.toFixed(2), shortfall.toFixed(1), name);
  });
}
