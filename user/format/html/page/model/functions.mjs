// Each function's shares, and one function's callers, callees and lines. A sample counts once in each row, however
// often its stack recurses.
import { share } from './weights.mjs';
/** @import { Profile } from './profile.mjs' */
/** @import { Tree } from './tree.mjs' */
/** @import { Sides, Weights } from './weights.mjs' */

/**
 * @typedef {object} Row each array has a share for each side
 * @property {number} name
 * @property {number[]} self
 * @property {number[]} total
 *
 * @typedef {{ key: number, shares: number[] }} Part
 */

/** @type {(profile: Profile, tree: Tree, weights: Weights) => Record<'self' | 'total' | 'mix', Float64Array>} */
function functionWeights({ names, labels, kinds }, tree, weights) {
  const self = new Float64Array(names.length);
  const total = new Float64Array(names.length);
  const ofLabel = new Float64Array(labels.length);
  const countedUpTo = new Int32Array(names.length);
  weights.ofLeaf.forEach((weight, leaf) => (self[tree.name[tree.selfOfLeaf[leaf]]] += weight));
  for (let node = 1; node < tree.count; node = weights.total[node] ? node + 1 : tree.end[node]) {
    const name = tree.name[node];
    ofLabel[tree.label[node]] += weights.total[node];
    if (node < countedUpTo[name]) continue;
    total[name] += weights.total[node];
    countedUpTo[name] = tree.end[node];
  }
  const mix = new Float64Array(names.length * kinds.length);
  labels.forEach((label, number) => (mix[label.name * kinds.length + label.kind] += ofLabel[number]));
  return { self, total, mix };
}

/**
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {Sides} sides
 */
export function functionsOf(profile, tree, sides) {
  const weights = sides.map((side) => functionWeights(profile, tree, side));
  const kindCount = profile.kinds.length;
  /** @type {Row[]} */
  const rows = [];
  for (let name = 0; name < profile.firstProcessName; name++) {
    if (!weights.some(({ total }) => total[name])) continue;
    const self = weights.map((side, index) => share(side.self[name], sides[index].all));
    rows.push({ name, self, total: weights.map((side, index) => share(side.total[name], sides[index].all)) });
  }
  /** @param {number} name gives, for each side, the weight of the function's frames in each kind of code */
  const mixesOf = (name) => weights.map(({ mix }) => mix.subarray(name * kindCount, (name + 1) * kindCount));
  return { rows, mixesOf };
}

/** @param {number[]} shares gives the share, or in a comparison the size of its change */
const size = (shares) => Math.abs(shares[0] - (shares[1] ?? 0));

/** @type {Record<string, (row: Row) => number>} */
const MEASURES = {
  self: (row) => size(row.self),
  total: (row) => size(row.total),
  'self-after': (row) => row.self[0],
  'total-after': (row) => row.total[0],
  'self-before': (row) => row.self[1] ?? 0,
  'total-before': (row) => row.total[1] ?? 0,
};
export const ORDERS = [...Object.keys(MEASURES), 'name'];

/** @type {(rows: Row[], order: string, names: string[]) => Row[]} */
export function sortedRows(rows, order, names) {
  if (order === 'name') return rows.toSorted((a, b) => (names[a.name] < names[b.name] ? -1 : 1));
  const measure = MEASURES[order];
  return rows.toSorted((a, b) => measure(b) - measure(a) || size(b.total) - size(a.total));
}

// Sums weights by a key, for each side.
class Tally {
  /** @type {Map<number, { weights: number[], countedUpTo: number }>} */
  parts = new Map();

  /**
   * @param {Tree} tree
   * @param {Sides} sides
   */
  constructor(tree, sides) {
    this.tree = tree;
    this.sides = sides;
  }

  /** @param {number} key */
  partOf(key) {
    let part = this.parts.get(key);
    if (!part) this.parts.set(key, (part = { weights: this.sides.map(() => 0), countedUpTo: 0 }));
    return part;
  }

  /** @type {(key: number, node: number) => void} */
  addNode(key, node) {
    const part = this.partOf(key);
    if (node < part.countedUpTo) return;
    part.countedUpTo = this.tree.end[node];
    this.sides.forEach((side, index) => (part.weights[index] += side.total[node]));
  }

  /** @type {(key: number, leaf: number) => void} */
  addLeaf(key, leaf) {
    const part = this.partOf(key);
    this.sides.forEach((side, index) => (part.weights[index] += side.ofLeaf[leaf]));
  }

  /** @returns {Part[]} */
  largestFirst() {
    return [...this.parts]
      .map(([key, { weights }]) => ({ key, shares: weights.map((weight, index) => share(weight, this.sides[index].all)) }))
      .filter(({ shares }) => shares.some(Boolean))
      .sort((a, b) => size(b.shares) - size(a.shares));
  }
}

/**
 * The keys of the parts are names, but those of `lines` and `selfLines` are line numbers. `hosts` are the functions
 * whose machine code it ran in, and `engine` has the hidden frames that were charged to it.
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {Sides} sides
 * @param {number} name
 */
export function detailsOf({ labels, leaves, nodes }, tree, sides, name) {
  const [callers, callees, lines, selfLines, hosts, engine] = [0, 1, 2, 3, 4, 5].map(() => new Tally(tree, sides));
  const [after, before = after] = sides.map((side) => side.total);
  /** @param {number} node */
  const labelOf = (node) => labels[tree.label[node]];
  let file = -1;
  for (let node = 1; node < tree.count; node++) {
    if (!after[node] && !before[node]) {
      node = tree.end[node] - 1;
      continue;
    }
    if (tree.name[tree.caller[node]] === name) callees.addNode(tree.name[node], node);
    if (tree.name[node] !== name) continue;
    callers.addNode(tree.name[tree.caller[node]], node);
    lines.addNode(labelOf(node).line, node);
    if (labelOf(node).line) file = labelOf(node).file;
    let host = node;
    while (labelOf(host).isInlined) host = tree.caller[host];
    hosts.addNode(labelOf(host).function, node);
  }
  tree.selfOfLeaf.forEach((node, leaf) => {
    if (tree.name[node] !== name) return;
    selfLines.addLeaf(labelOf(node).line, leaf);
    if (tree.source[node] !== leaves.node[leaf]) engine.addLeaf(labels[nodes.label[leaves.node[leaf]]].name, leaf);
  });
  return {
    file,
    callers: callers.largestFirst(),
    callees: callees.largestFirst(),
    lines: lines.largestFirst().filter(({ key }) => key),
    selfLines: selfLines.largestFirst(),
    hosts: hosts.largestFirst(),
    engine: engine.largestFirst(),
  };
}
