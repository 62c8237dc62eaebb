// A known call chain whose leaf is libc's memset: node chain.js SECONDS
const buffer = new Uint8Array(4 << 20);

function wl_leaf(round) {
  let sum = 0;
  for (let i = 0; i < 20000; i++) sum = (sum * 31 + i + round) | 0;
  return sum;
}

function wl_native(round) {
  return buffer.fill(round)[round & 255];
}

function wl_middle(round) {
  return wl_leaf(round) + wl_native(round);
}

function wl_outer(round) {
  return wl_middle(round) + 1;
}

function wl_main(seconds) {
  let sum = 0;
  for (const end = Date.now() + seconds * 1000; Date.now() < end; ) {
    for (let round = 0; round < 20; round++) sum += wl_outer(round);
  }
  return sum;
}

wl_main(Number(process.argv.at(-1)));
