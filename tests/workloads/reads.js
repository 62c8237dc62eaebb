// Reads standard input synchronously, and makes garbage and new closures in between.
const fs = require('fs');

function readByte() { return fs.readSync(0, Buffer.alloc(1)); }

function serve() {
  const step = () => readByte();
  globalThis.garbage = Array.from({ length: 20000 }, (_, i) => ({ i }));
  return step();
}

fs.writeSync(1, 'started\n');
while (serve());
