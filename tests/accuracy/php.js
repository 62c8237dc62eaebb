// The judge for PHP: what php_judge.c has been told by PHP itself.
const fs = require('fs');

const isHiddenFromJudge = (stack) => /;take_sample|;__restore_rt/.test(stack);

// PHP calls all closures the same, and all code outside functions "main".
function plainName(name) {
  if (name.includes('{closure')) return '{closure}';
  return name.startsWith('/') ? 'main' : name;
}

const functionOf = (name, kind) => (kind === 'j' && name !== 'execute_ex' ? plainName(name) : undefined);

function readSamples(run) {
  return fs.readFileSync(`${run}.judge`, 'utf8').trim().split('\n').map((line) => {
    const [, time, name] = line.match(/^(\S+) (.*)$/);
    return { name: plainName(name), time: Number(time) };
  });
}

module.exports = { functionOf, isHiddenFromJudge, readSamples };
