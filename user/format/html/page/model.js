// The profile as trees of function names. Nodes are indexes into typed arrays, and a caller's index
// is always below its callees'.
const data = JSON.parse(document.getElementById('data').textContent);
const isDiff = 'before' in data;
const STRIDE = isDiff ? 4 : 3;

// A function has one name however many tiers it ran in, and so several labels.
const names = [];
const nameNumbers = new Map();
const labels = data.labels.map(([text, colour, ...rest]) => {
  const key = `${colour === '' ? 'p' : 'f'}${text}`;
  if (!nameNumbers.has(key)) nameNumbers.set(key, names.push(text) - 1);
  const name = nameNumbers.get(key);
  return colour === ''
    ? { name, colour: 'process', tier: 'process', pid: rest[0], tid: rest[1], thread: rest[2] }
    : { name, colour, tier: rest[0], isInlined: rest[1] === 1 };
});
const labelNames = Int32Array.from(labels, (label) => label.name);

const source = (() => {
  const count = data.nodes.length / STRIDE;
  const [caller, label, thread] = [0, 1, 2].map(() => new Int32Array(count));
  const [self, before, total] = [0, 1, 2].map(() => new Float64Array(count));
  for (let node = 1; node < count; node++) {
    caller[node] = node - data.nodes[node * STRIDE];
    label[node] = data.nodes[node * STRIDE + 1];
    self[node] = data.nodes[node * STRIDE + 2];
    before[node] = isDiff ? data.nodes[node * STRIDE + 3] : 0;
    thread[node] = caller[node] ? thread[caller[node]] : label[node];
  }
  for (let node = count - 1; node > 0; node--) total[caller[node]] += total[node] += self[node];
  return { count, caller, label, thread, self, before, total };
})();

class Tree {
  constructor(capacity) {
    this.count = 1;
    this.allocate(capacity);
  }

  allocate(capacity) {
    const grow = (Type, old) => {
      const array = new Type(capacity);
      if (old) array.set(old);
      return array;
    };
    for (const key of ['caller', 'label', 'firstCallee', 'nextSibling']) this[key] = grow(Int32Array, this[key]);
    for (const key of ['self', 'total', 'selfBefore', 'totalBefore', 'heaviest']) this[key] = grow(Float64Array, this[key]);
    this.slots = new Int32Array(2 ** Math.ceil(Math.log2(capacity * 2)));
    for (let node = 1; node < this.count; node++) this.slots[this.slotOf(this.caller[node], this.nameOf(node))] = node;
  }

  nameOf(node) {
    return labelNames[this.label[node]];
  }

  slotOf(caller, name) {
    const hash = Math.imul(Math.imul(caller, 0x9e3779b1) + name, 0x85ebca6b);
    for (let slot = hash ^ (hash >>> 15); ; slot++) {
      const node = this.slots[(slot &= this.slots.length - 1)];
      if (!node || (this.caller[node] === caller && this.nameOf(node) === name)) return slot;
    }
  }

  // A node takes the colour of the tier that weighs the most in it.
  callee(caller, label, weight) {
    if (this.count === this.caller.length) this.allocate(this.count * 2);
    const slot = this.slotOf(caller, labelNames[label]);
    let node = this.slots[slot];
    if (!node) {
      node = this.slots[slot] = this.count++;
      this.caller[node] = caller;
      this.nextSibling[node] = this.firstCallee[caller];
      this.firstCallee[caller] = node;
    }
    if (weight >= this.heaviest[node]) {
      this.heaviest[node] = weight;
      this.label[node] = label;
    }
    return node;
  }

  addWeights(node, from) {
    this.self[node] += source.self[from];
    this.selfBefore[node] += source.before[from];
  }

  sumUp() {
    for (let node = this.count - 1; node > 0; node--) {
      this.total[this.caller[node]] += this.total[node] += this.self[node];
      this.totalBefore[this.caller[node]] += this.totalBefore[node] += this.selfBefore[node];
    }
    return this;
  }

  callees(node) {
    const found = [];
    for (let callee = this.firstCallee[node]; callee; callee = this.nextSibling[callee]) {
      if (this.total[callee]) found.push(callee);
    }
    return found.sort((a, b) => this.total[b] - this.total[a]);
  }

  // The weight of the stacks that have a matching name anywhere in them.
  matchedWeight(matches) {
    const isUnderMatch = new Uint8Array(this.count);
    let weight = 0;
    for (let node = 1; node < this.count; node++) {
      isUnderMatch[node] = isUnderMatch[this.caller[node]] | matches[this.nameOf(node)];
      if (isUnderMatch[node]) weight += this.self[node];
    }
    return weight;
  }
}

function buildTree(isPicked) {
  const tree = new Tree(source.count + 1);
  const merged = new Int32Array(source.count);
  for (let node = 1; node < source.count; node++) {
    if (!isPicked[source.thread[node]]) continue;
    merged[node] = tree.callee(merged[source.caller[node]], source.label[node], source.total[node]);
    tree.addWeights(merged[node], node);
  }
  return tree.sumUp();
}

function buildInvertedTree(isPicked) {
  const tree = new Tree(source.count + 1);
  for (let leaf = 1; leaf < source.count; leaf++) {
    if (!isPicked[source.thread[leaf]] || !(source.self[leaf] + source.before[leaf])) continue;
    let node = 0;
    for (let frame = leaf; frame; frame = source.caller[frame]) {
      node = tree.callee(node, source.label[frame], source.self[leaf]);
    }
    tree.addWeights(node, leaf);
  }
  return tree.sumUp();
}

// Gives each node the number of its row in the table, which is that of its name. An [inlined] frame has a row
// for each caller, and those rows come after the others.
function rowNumbers({ count, caller, label }) {
  const isMarker = names.map((name) => name.startsWith('[inlined]'));
  const numbers = new Int32Array(count);
  for (let node = 1; node < count; node++) {
    const name = labelNames[label[node]];
    const callerName = labelNames[label[caller[node]]];
    if (!isMarker[name] || !caller[caller[node]]) numbers[node] = name;
    else numbers[node] = isMarker[callerName] ? numbers[caller[node]] : names.length + callerName;
  }
  return numbers;
}

const sourceRows = rowNumbers(source);
const newRow = (name, text) => ({ name, text, self: 0, total: 0, selfBefore: 0, totalBefore: 0, mix: new Map() });

// A recursive function counts once in each stack, so the walk keeps track of the rows that are open.
function functionRows(tree, isPicked) {
  const rows = names.map((text, name) => newRow(name, text));
  const rowAt = (number) => (rows[number] ??= newRow(number - names.length, `[inlined] in ${names[number - names.length]}`));
  const numbers = rowNumbers(tree);
  const open = new Int32Array(2 * names.length);
  for (let node = tree.firstCallee[0]; node; ) {
    const row = rowAt(numbers[node]);
    row.self += tree.self[node];
    row.selfBefore += tree.selfBefore[node];
    if (!open[numbers[node]]++) {
      row.total += tree.total[node];
      row.totalBefore += tree.totalBefore[node];
    }
    let next = tree.firstCallee[node];
    for (; !next && node; node = tree.caller[node]) {
      open[numbers[node]]--;
      next = tree.nextSibling[node];
    }
    node = next;
  }
  const byLabel = new Float64Array(labels.length);
  for (let node = 1; node < source.count; node++) {
    if (!isPicked[source.thread[node]] || !source.total[node]) continue;
    byLabel[source.label[node]] += source.total[node];
    if (sourceRows[node] < names.length) continue;
    const { mix } = rowAt(sourceRows[node]);
    const label = labels[source.label[node]];
    mix.set(label, (mix.get(label) ?? 0) + source.total[node]);
  }
  labels.forEach((label, number) => byLabel[number] && rows[label.name].mix.set(label, byLabel[number]));
  return rows;
}

const share = (part, whole) => (whole ? (100 * part) / whole : 0);
const percent = (value) => `${value.toFixed(1)}%`;
const signed = (value) => `${value > 0 ? '+' : ''}${percent(value)}`;
