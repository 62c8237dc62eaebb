// The judge for Java: the samples of the Flight Recorder, as "jfr print --json" gives them.
const fs = require('fs');

// A hidden class has an address in its name.
const HIDDEN_SUFFIX = /(\$\d+)?[./+]0x[0-9a-f]+([./]\d+)?/;

// The programs work in their main thread. The others belong to the JVM and to the judge.
const isHiddenFromJudge = (stack) => !stack.includes(';JavaMain');

function functionOf(name, kind) {
  return kind && kind !== 'k' && /^[\w$.]+\.[\w$<>]+$/.test(name) ? name : undefined;
}

function readSamples(run) {
  return JSON.parse(fs.readFileSync(`${run}.json`, 'utf8')).recording.events
    .filter(({ values }) => values.sampledThread?.javaName === 'main' && values.stackTrace)
    .map(({ values }) => {
      const { type, name } = values.stackTrace.frames[0].method;
      const holder = type.name.replace(HIDDEN_SUFFIX, '').replaceAll('/', '.');
      return { name: `${holder}.${name}`, time: Date.parse(values.startTime) / 1e3 };
    });
}

module.exports = { functionOf, isHiddenFromJudge, readSamples };
