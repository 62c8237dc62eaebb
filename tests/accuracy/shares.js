// Self shares, as a Map from a function's name to its points out of 100.
const fs = require('fs');

const MARKERS = new Set(['[inlined]', '[jit]', '[unread]']);

// Takes pairs of a name and a count. Those without a name belong to none of the language's functions.
function toShares(counts) {
  const shares = new Map();
  const named = counts.filter(([name, count]) => name && count);
  const samples = named.reduce((sum, [, count]) => sum + count, 0);
  for (const [name, count] of named) shares.set(name, (shares.get(name) ?? 0) + (100 * count) / samples);
  return Object.assign(shares, { samples });
}

// A sample counts for its innermost function of the language, or for a marker below that.
function readFolded(run, runtime, adjust = (frames) => frames) {
  return toShares(fs.readFileSync(`${run}.folded`, 'utf8').trim().split('\n').map((line) => {
    const [, stack, count] = line.match(/^(.*) (\d+)$/);
    if (runtime.isHiddenFromJudge(stack)) return [];
    const names = adjust(stack.split(';')).map((frame) => {
      const [, name, kind] = frame.match(/^(.*?)(?:_\[(\w)\])?$/);
      return MARKERS.has(name) ? name : runtime.functionOf(name, kind);
    });
    return [names.findLast(Boolean), Number(count)];
  }));
}

// The judge runs from the program's start, so only its samples within jitprof's recording count.
function readJudge(run, runtime) {
  const [start, seconds] = fs.readFileSync(`${run}.window`, 'utf8').split(' ').map(Number);
  const samples = runtime.readSamples(run).filter(({ time }) => time >= start && time <= start + seconds);
  return toShares(samples.map(({ name, weight = 1 }) => [name, weight]));
}

function mean(one, other) {
  const names = new Set([...one.keys(), ...other.keys()]);
  const shares = new Map([...names].map((name) => [name, ((one.get(name) ?? 0) + (other.get(name) ?? 0)) / 2]));
  return Object.assign(shares, { samples: one.samples + other.samples });
}

// For each function, how many more points it has in the first; the largest difference first.
function differences(one, other) {
  return [...mean(one, other).keys()]
    .map((name) => ({ name, points: (one.get(name) ?? 0) - (other.get(name) ?? 0) }))
    .sort((a, b) => Math.abs(b.points) - Math.abs(a.points));
}

function distance(one, other) {
  return differences(one, other).reduce((sum, { points }) => sum + Math.abs(points), 0) / 2;
}

module.exports = { MARKERS, differences, distance, mean, readFolded, readJudge };
