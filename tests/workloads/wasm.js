// Calls two WebAssembly modules for ever, one with names and one without, and is called back.
const instantiate = require('./wasm_module.js');

function back(x) {
  for (let i = 0; i < 2000; i++) x = (x * 31 + i) | 0;
  return x;
}

const named = instantiate(back, 'wasm');
const unnamed = instantiate(back);

function call_named() { return named(5000) + 1; }
function call_unnamed() { return unnamed(5000) + 1; }

for (;;) {
  call_named();
  call_unnamed();
}
