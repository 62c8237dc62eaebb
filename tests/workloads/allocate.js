// allocate.js MEGABYTES [kinds]: after a line on standard input, allocates and prints V8's own count.
const fs = require('fs');
const v8 = require('v8');

class Shape {}
class Point extends Shape { // 48 bytes
  constructor(i) { super(); this.x = i; this.y = i; this.z = i; }
}

const kept = new Array(4096).fill(null);

function often(n) { for (let i = 0; i < 3 * n; i++) kept[i] = new Point(i); }
function seldom(n) { for (let i = 0; i < n; i++) kept[i] = new Point(i); }
function strings() { for (let i = 0; i < 256; i++) kept[i] = texts[i % 2].toUpperCase(); }
function arrays() { for (let i = 0; i < 256; i++) kept[i] = new Array(24).fill(i); }
function closures() { for (let i = 0; i < 1024; i++) kept[i] = () => 1; }
function dates() { for (let i = 0; i < 1024; i++) kept[i] = new Date(i); }
function survivors(round) { for (let i = 0; i < 2048; i++) old[(round * 2048 + i) % old.length] = { i }; }
function huge() { kept[0] = new Array(1 << 17).fill(0); }

const texts = ['abcdefgh'.repeat(24), 'ijklmnop'.repeat(24)];
const old = new Array(1 << 19).fill(null);
const wait = () => fs.readSync(0, Buffer.alloc(1));
const used = () => v8.getHeapStatistics().used_heap_size;

fs.writeSync(1, 'started\n');
wait();

const collections = new v8.GCProfiler();
let allocated = -used();

collections.start();
for (let round = 0; round < process.argv[2] * 5; round++) {
  const n = 700 + round * 389 % 661; // or a round could keep step with the buffers

  often(n);
  seldom(n);
  if (process.argv[3]) {
    strings();
    arrays();
    closures();
    dates();
    survivors(round);
    if (round % 16 === 0) huge();
  }
}
allocated += used();
for (const { beforeGC, afterGC } of collections.stop().statistics)
  allocated += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
fs.writeSync(1, `allocated ${allocated}\n`);
wait();
