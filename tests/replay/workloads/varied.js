// Runs for ever, in several tiers and in native code. The functions get hot one after another.
const text = JSON.stringify(Array.from({ length: 60 }, (_, id) => ({ id, name: `item ${id * 7919 % 61}` })));
const kept = new Array(1024).fill(null);

class Point {
  constructor(x) { this.x = x; this.y = x + 1; }
}

function wl_leaf(round) {
  let sum = 0;
  for (let i = 0; i < 4000; i++) sum = (sum * 31 + i + round) | 0;
  return sum;
}

function wl_compare(left, right) {
  return left.name < right.name ? -1 : 1;
}

function wl_sort() {
  return JSON.parse(text).sort(wl_compare).length;
}

function wl_recurse(depth) {
  return depth ? wl_recurse(depth - 1) + 1 : text.replace(/item (\d+)/g, '$1').length;
}

function wl_allocate() {
  for (let i = 0; i < kept.length; i++) kept[i] = new Point(i);
}

function wl_middle(round) {
  return wl_leaf(round) + 1;
}

function wl_outer(round) {
  return wl_middle(round) + wl_middle(round + 1);
}

const wl_wasm = require('./wasm_module.js')((x) => x, 'wl_wasm');

function wl_main() {
  for (let round = 0; ; round++) {
    for (let i = 0; i < 4; i++) wl_outer(round);
    wl_sort();
    wl_recurse(round % 4);
    wl_allocate();
    wl_wasm(10000);
  }
}

require('fs').writeSync(1, 'started\n');
wl_main();
