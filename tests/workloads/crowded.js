// Allocates without pause, below a chain whose names end in the argument. So a frame that comes
// from another process's sample shows.
const fs = require('fs');
const vm = require('vm');

const tag = process.argv[2];
// Each process numbers its functions differently.
const padding = 'function unused() {}\n'.repeat(tag.charCodeAt(0) % 8);

const outer = vm.runInThisContext(`${padding}
let kept;
function inner_${tag}() { for (let i = 0; i < 2000; i++) kept = new Array(300); }
function middle_${tag}(depth) { if (depth) middle_${tag}(depth - 1); else inner_${tag}(); }
(function outer_${tag}() { middle_${tag}(30); })`, { filename: 'crowd' });

outer();
fs.writeFileSync(`ready-${tag}`, '');
for (;;) outer();
