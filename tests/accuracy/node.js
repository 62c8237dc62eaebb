// The judge for Node: the profile of --cpu-prof.
const fs = require('fs');
const { SourceMap } = require('module');
const path = require('path');

const shippedMaps = new Map();

// V8 gives the collector's time to no function, and does not see its own signal handler.
const isHiddenFromJudge = (stack) => /Heap::CollectGarbage|Heap::PerformGarbageCollection|SignalHandler::/.test(stack);

const functionOf = (name) => name.match(/^(.* (?:node:|\/)\S+?:\d+)(:\d+)?$/)?.[1];

// These builtins build no frame of their own.
const FRAMELESS = /^Builtin:(\w*IC(\w*Trampoline)?(_\w+)?|\w*Baseline\w*|Call(Function)?_\w+|StrictEqual|RecordWrite\w*)_\[j\]$/;

// V8 names the pc by its code alone, and expands inlined calls only at the return addresses that it finds through rbp
// (Symbolizer::SymbolizeTickSample). So it misses inlined leaves, and the function that called a builtin with no frame.
function asJudgeSees(stack) {
  const frames = stack.filter((frame) => !frame.endsWith('_[k]'));
  const isInFrameless = FRAMELESS.test(frames.at(-1)) && !frames.at(-2).startsWith('Builtin:');
  if (isInFrameless) frames.pop();
  while (frames.at(-1).endsWith('_[i]')) frames.pop();
  if (isInFrameless) frames.pop();
  return frames;
}

// Some packages ship source maps, which jitprof applies.
function placeOf(file, line, column) {
  const mapFile = `${file}.map`;
  if (!shippedMaps.has(file)) shippedMaps.set(file, fs.existsSync(mapFile) && new SourceMap(JSON.parse(fs.readFileSync(mapFile, 'utf8'))));
  const { originalSource, originalLine } = shippedMaps.get(file) ? shippedMaps.get(file).findEntry(line, column) : {};
  return originalSource ? `${path.resolve(path.dirname(file), originalSource)}:${originalLine + 1}` : `${file}:${line + 1}`;
}

function plainName({ functionName, url, lineNumber, columnNumber }) {
  if (!url || lineNumber < 0) return undefined;
  return `${functionName || '(anonymous)'} ${placeOf(url.replace('file://', ''), lineNumber, columnNumber)}`;
}

// V8 also adds a sample at each deoptimisation. Only a node's hitCount leaves those out.
function tickShares(nodes, samples) {
  const counts = new Map();
  for (const id of samples) counts.set(id, (counts.get(id) ?? 0) + 1);
  return new Map(nodes.map(({ id, hitCount }) => [id, Math.min(1, hitCount / counts.get(id))]));
}

function readSamples(run, nameOf = plainName) {
  const { nodes, samples, startTime, timeDeltas } = JSON.parse(fs.readFileSync(`${run}.cpuprofile`, 'utf8'));
  const names = new Map();
  const weights = tickShares(nodes, samples);
  for (const { id, callFrame, children = [] } of nodes) {
    names.set(id, nameOf(callFrame) ?? names.get(id));
    for (const child of children) names.set(child, names.get(id));
  }
  // The profile's clock is the monotonic one, in microseconds.
  let time = Date.now() / 1e3 - Number(process.hrtime.bigint()) / 1e9 + startTime / 1e6;
  return samples.map((id, index) => ({ name: names.get(id), weight: weights.get(id), time: (time += timeDeltas[index] / 1e6) }));
}

module.exports = { asJudgeSees, functionOf, isHiddenFromJudge, readSamples };
