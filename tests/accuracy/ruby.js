// The judge for Ruby: what ruby_judge.c has written.
const fs = require('fs');

// The judge cannot see its own signal handler, nor the marking of the frames that it keeps.
const isHiddenFromJudge = (stack) => /;(take_sample|mark_frames)\b/.test(stack);

// Ruby counts a block, or a clause of rescue or ensure, for the method that it is in.
const withoutBlock = (name) => name.replace(/^((block|rescue|ensure)( \(\d+ levels\))? in )+/, '');

function functionOf(name) {
  const method = name.match(/^(.* (?:\/|<internal:|\(eval)[^;]*?)(:\d+)?$/)?.[1];
  return method && withoutBlock(method);
}

function readSamples(run) {
  return fs.readFileSync(`${run}.judge`, 'utf8').trim().split('\n').map((line) => {
    const [, time, name] = line.match(/^(\S+) (.*)$/);
    return { name: withoutBlock(name), time: Number(time) };
  });
}

module.exports = { functionOf, isHiddenFromJudge, readSamples };
