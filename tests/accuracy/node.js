// The judge for Node: the profile of --cpu-prof.
const fs = require('fs');

// V8 gives the collector's time to no function, and does not see its own signal handler.
const isHiddenFromJudge = (stack) => /Heap::CollectGarbage|Heap::PerformGarbageCollection|SignalHandler::/.test(stack);

const functionOf = (name) => name.match(/^(.* (?:node:|\/)\S+?:\d+)(:\d+)?$/)?.[1];

function readSamples(run) {
  const { nodes, samples, startTime, timeDeltas } = JSON.parse(fs.readFileSync(`${run}.cpuprofile`, 'utf8'));
  const names = new Map();
  for (const { id, callFrame, children = [] } of nodes) {
    const { functionName, url, lineNumber } = callFrame;
    if (url && lineNumber >= 0) {
      names.set(id, `${functionName || '(anonymous)'} ${url.replace('file://', '')}:${lineNumber + 1}`);
    }
    for (const child of children) names.set(child, names.get(id));
  }
  // The profile's clock is the monotonic one, in microseconds.
  let time = Date.now() / 1e3 - Number(process.hrtime.bigint()) / 1e9 + startTime / 1e6;
  return samples.map((id, index) => ({ name: names.get(id), time: (time += timeDeltas[index] / 1e6) }));
}

module.exports = { functionOf, isHiddenFromJudge, readSamples };
