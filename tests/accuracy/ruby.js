// The judge for Ruby: what ruby_judge.c has written.
const fs = require('fs');

// The judge cannot see its own signal handler.
const isHiddenFromJudge = (stack) => stack.includes(';take_sample');

// Ruby counts a block, or a clause of rescue or ensure, for the method that it is in. That is so even in a
// template, which has another file. So a name that has a class is compared without its file.
function methodOf(name) {
  const inMethod = name.replace(/^((block|rescue|ensure)( \(\d+ levels\))? in )+/, '');
  return inMethod.match(/^[A-Z][\w:]*[#.]\S+/)?.[0] ?? inMethod;
}

function functionOf(name) {
  const withFile = name.match(/^(.* (?:\/|<internal:|\(eval).*?)(:\d+)?$/)?.[1];
  return withFile && methodOf(withFile);
}

function readSamples(run) {
  return fs.readFileSync(`${run}.judge`, 'utf8').trim().split('\n').map((line) => {
    const [, time, name] = line.match(/^(\S+) (.*)$/);
    return { name: methodOf(name), time: Number(time) };
  });
}

module.exports = { functionOf, isHiddenFromJudge, readSamples };
