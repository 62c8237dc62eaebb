// For tools/bench: works for ever, and writes a byte after each round.
const fs = require('fs');

const records = Array.from({ length: 200 }, (_, i) => ({ id: i, name: `record ${i}`, tags: [i, i + 1] }));

function wl_leaf(round) {
  let sum = 0;
  for (let i = 0; i < 100000; i++) sum = (sum * 31 + i + round) | 0;
  return sum + JSON.parse(JSON.stringify(records)).length;
}

function wl_middle(round) { return wl_leaf(round) + 1; }

function wl_outer(round) { return wl_middle(round) + 1; }

for (let round = 0; ; round++) {
  globalThis.sink = wl_outer(round);
  if (round % 8 === 0) fs.writeSync(1, '.');
}
