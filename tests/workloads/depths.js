// Does the same work under a shallow stack and a deep one, in turns: node depths.js DEPTH ROUNDS
// It prints by how many percent the deep part took more CPU time.
const [depth, rounds] = process.argv.slice(2).map(Number);

function wl_leaf() {
  let hash = 1;
  for (let i = 0; i < 2e7; i++) hash = Math.imul(hash, 33) ^ i;
  return hash;
}

function wl_descend(frames) {
  return frames ? wl_descend(frames - 1) + 1 : wl_leaf();
}

function cpuTime() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

function wl_shallow() { return wl_descend(0) + 1; }

function wl_deep() { return wl_descend(depth) + 1; }

const times = [0, 0];
for (let i = 0; i < 3; i++) wl_leaf();
for (let round = 0; round < 2 * rounds; round++) {
  const start = cpuTime();
  globalThis.sink = [wl_shallow, wl_deep][round % 2]();
  times[round % 2] += cpuTime() - start;
}
console.log((100 * (times[1] / times[0] - 1)).toFixed(1));
