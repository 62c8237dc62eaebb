// The judge for CPython: py-spy, which stops the process for each sample and runs for as long as jitprof does.
const fs = require('fs');

const isHiddenFromJudge = () => false;

// py-spy has a function's name without its class.
function functionOf(name, kind) {
  const [, qualified, file] = name.match(/^(\S+) (\S.*)$/) ?? [];
  return kind === 'j' && file && !name.startsWith('[') ? `${qualified.split('.').at(-1)} ${file}` : undefined;
}

function readSamples(run) {
  const time = Number(fs.readFileSync(`${run}.window`, 'utf8').split(' ')[0]);
  return fs.readFileSync(`${run}.judge`, 'utf8').trim().split('\n').flatMap((line) => {
    const [, name, file, count] = line.match(/([^;]+) \(([^;]*)\) (\d+)$/) ?? [];
    return name ? Array(Number(count)).fill({ name: `${name} ${file}`, time }) : [];
  });
}

module.exports = { functionOf, isHiddenFromJudge, readSamples };
