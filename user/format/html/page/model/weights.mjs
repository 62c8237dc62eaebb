// The weights of the samples that a view chooses.
/** @import { Tree } from './tree.mjs' */

/**
 * @typedef {object} Weights
 * @property {Float64Array} ofLeaf
 * @property {Float64Array} total of each node, with all that is under it
 * @property {number} all
 *
 * @typedef {[after: Weights] | [after: Weights, before: Weights]} Sides a comparison has two
 */

/** @type {(tree: Tree, ofLeaf: Float64Array) => Weights} */
export function weigh(tree, ofLeaf) {
  const { caller } = tree;
  const total = new Float64Array(tree.count);
  for (let leaf = 0; leaf < ofLeaf.length; leaf++) total[tree.ofLeaf[leaf]] += ofLeaf[leaf];
  for (let node = tree.count - 1; node > 0; node--) total[caller[node]] += total[node];
  return { ofLeaf, total, all: total[0] };
}

/** @type {(tree: Tree, sides: Sides, isKept: (leaf: number) => boolean) => Sides} */
export const partOfSides = (tree, sides, isKept) =>
  /** @type {Sides} */ (sides.map((side) => weigh(tree, side.ofLeaf.map((weight, leaf) => weight * +isKept(leaf)))));

/** @type {(part: number, whole: number) => number} */
export const share = (part, whole) => (whole ? (100 * part) / whole : 0);

/**
 * The weight of the samples that are charged to some nodes.
 * @type {(tree: Tree, weights: Weights, isCounted: Uint8Array) => number}
 */
export const weightOfNodes = (tree, weights, isCounted) =>
  weights.ofLeaf.reduce((sum, weight, leaf) => sum + weight * isCounted[tree.ofLeaf[leaf]], 0);
