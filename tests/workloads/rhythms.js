// rhythms.js MEGABYTES KIND...: after a line on standard input, allocates that much in each way.
const fs = require('fs');

class Small { constructor(i) { this.a = i; } } // 32 bytes
class Big { constructor(i) { this.a = this.b = this.c = this.d = this.e = this.f = this.g = this.h = i; } } // 88
class Left { constructor(i) { this.a = this.b = i; } } // 40
class Right { constructor(i) { this.a = this.b = i; } }
class Often { constructor(i) { this.a = this.b = this.c = this.d = this.e = i; } } // 64

const kept = [{}, {}];
let sum = 0;

function makeSmall(i) { kept[0] = new Small(i); }
function makeBig(i) { kept[1] = new Big(i); }
function makeLeft(i) { kept[0] = new Left(i); }
function makeRight(i) { kept[1] = new Right(i); }
function makeOften(i) { kept[0] = new Often(i); }
function makeArray() { kept[1] = new Array(8186); } // 64 KiB

// The inner loop keeps the compiler from folding the two allocations into one.
function steady() {
  for (let i = 0; i < 10000; i++) {
    makeSmall(i);
    for (let j = 0; j < 8; j++) sum = sum * 31 + j | 0;
    makeBig(i);
  }
  return 10000 * 120;
}

function folded() {
  for (let i = 0; i < 10000; i++) {
    makeLeft(i);
    makeRight(i);
  }
  return 10000 * 80;
}

function sizes() {
  for (let i = 0; i < 1024; i++) makeOften(i);
  makeArray();
  return 2 * 65536;
}

const wait = () => fs.readSync(0, Buffer.alloc(1));
let total = 0;

fs.writeSync(1, 'started\n');
wait();
for (const kind of process.argv.slice(3)) {
  for (const end = total + process.argv[2] * 2 ** 20; total < end;) total += { steady, folded, sizes }[kind]();
}
fs.writeSync(1, `allocated ${total}\n`);
wait();
