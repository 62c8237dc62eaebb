// Calls from known lines for ever. Maglev inlines `small`, and cannot inline what is called.
const text = JSON.stringify(Array.from({ length: 30 }, (_, i) => i));

function small() {
  const first = 1;
  return JSON.parse(text).length + first;
}

function plain(list) {
  const sorted = list.toSorted();
  return JSON.stringify(sorted).length;
}

function inlining() {
  let sum = 0;
  sum += small();
  return sum + plain([3, 1, 2]);
}

for (;;) inlining();
