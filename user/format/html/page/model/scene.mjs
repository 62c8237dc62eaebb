// All that follows from a view. Each part is worked out again only when what it depends on has changed.
import { findBursts } from './bursts.mjs';
import { functionsOf } from './functions.mjs';
import { withinOtherZoom } from './graph.mjs';
import { chosenThreads, threadsOf } from './threads.mjs';
import { weightsBetween } from './times.mjs';
import { nodesUnder, treeOf } from './tree.mjs';
import { partOfSides, weigh } from './weights.mjs';
/** @import { View } from './address.mjs' */
/** @import { Profile } from './profile.mjs' */
/** @import { Tree } from './tree.mjs' */
/** @import { Sides } from './weights.mjs' */

/** @typedef {ReturnType<Model['sceneOf']>} Scene */

const INTERPRETED_NAME = '[interpreted]';

export class Memo {
  /** @type {Map<string, { inputs: unknown[], result: unknown }>} */
  latest = new Map();

  /**
   * Gives the last result under a name if its inputs were the same ones.
   * @template Result
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {() => Result} work
   */
  get(name, inputs, work) {
    let known = this.latest.get(name);
    if (!known?.inputs.every((input, index) => input === inputs[index])) {
      this.latest.set(name, (known = { inputs, result: work() }));
    }
    return /** @type {Result} */ (known.result);
  }
}

export class Model {
  memo = new Memo();

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.threads = threadsOf(profile);
  }

  /** @param {boolean} hasEngine */
  tree(hasEngine) {
    return this.memo.get(`tree ${hasEngine}`, [], () => treeOf(this.profile, hasEngine));
  }

  /** @param {boolean} hasEngine */
  bursts(hasEngine) {
    return this.memo.get(`bursts ${hasEngine}`, [], () => findBursts(this.profile, this.tree(hasEngine), this.threads));
  }

  /**
   * The leaves' weights in all threads, for one side or two.
   * @type {(view: View) => Float64Array[]}
   */
  weightsInTime({ range, baseline }) {
    const { leaves, times } = this.profile;
    if (leaves.before) return [leaves.weight, leaves.before];
    if (!times || !range) return [leaves.weight];
    const within = weightsBetween(times, leaves.node.length, range);
    if (baseline === 'rest') return [within, leaves.weight.map((weight, leaf) => weight - within[leaf])];
    return baseline ? [within, weightsBetween(times, leaves.node.length, baseline)] : [within];
  }

  /**
   * A side without samples has no shares, so it is left out, and `missing` names it.
   * @type {(view: View, isChosen: boolean[]) => { sides: Sides, missing: 'before' | 'after' | null }}
   */
  sidesOf(view, isChosen) {
    const tree = this.tree(view.hasEngine);
    const [after, before] = this.weightsInTime(view).map((weights) =>
      weigh(tree, weights.map((weight, leaf) => (isChosen[this.threads.ofLeaf[leaf]] ? weight : 0))));
    if (!before) return { sides: [after], missing: null };
    if (!before.all) return { sides: [after], missing: 'before' };
    return after.all ? { sides: [after, before], missing: null } : { sides: [before], missing: 'after' };
  }

  /**
   * A runtime's own threads can take most of the time, and without the engine each is one flat box. So the graph leaves
   * out the stacks that are only a marker, unless there are no others. `undrawn` has those markers' names.
   * @type {(tree: Tree, sides: Sides) => { drawn: Sides, undrawn: number[] }}
   */
  drawnPart(tree, sides) {
    const { markerNames, names } = this.profile;
    const undrawn = new Set();
    const isKept = Array.from(tree.ofLeaf, (node, leaf) => {
      const name = tree.name[node];
      const isLone = !tree.caller[tree.caller[node]] && markerNames.has(name) && names[name] !== INTERPRETED_NAME;
      if (isLone && sides.some((side) => side.ofLeaf[leaf])) undrawn.add(name);
      return !isLone;
    });
    const drawn = undrawn.size ? partOfSides(tree, sides, (leaf) => isKept[leaf]) : sides;
    return drawn.every(({ all }) => all) ? { drawn, undrawn: [...undrawn] } : { drawn: sides, undrawn: [] };
  }

  /**
   * @param {View} view
   * @param {Uint8Array | null} isMatch for each name, whether the search finds it
   */
  sceneOf(view, isMatch) {
    const { profile, threads, memo } = this;
    const { isInverted } = view;
    const tree = this.tree(view.hasEngine);
    const isChosen = memo.get('chosen', [JSON.stringify(view.threads)], () => chosenThreads(threads, view.threads));
    const times = JSON.stringify([view.range, view.baseline]);
    const { sides, missing } = memo.get('sides', [tree, isChosen, times], () => this.sidesOf(view, isChosen));
    const functions = memo.get('functions', [sides], () => functionsOf(profile, tree, sides));
    const isUnderMatch = memo.get('matches', [tree, isMatch], () => isMatch && nodesUnder(tree, isMatch));
    const shape = view.hasEarlierShape ? sides.length - 1 : 0;
    const [zoom, otherZoom] = isInverted ? [view.invertedZoom, view.zoom] : [view.zoom, view.invertedZoom];
    const { drawn, undrawn } = memo.get('drawn', [sides], () => this.drawnPart(tree, sides));
    const graph = memo.get('graph', [sides, shape, isInverted, isUnderMatch, otherZoom.join()], () =>
      withinOtherZoom({ profile, tree, sides: drawn, shape, isInverted, isUnderMatch }, otherZoom));
    const bursts = this.bursts(view.hasEngine);
    const chosen = view.chosen ? profile.names.indexOf(view.chosen) : -1;
    return { view, tree, isChosen, sides, missing, functions, isMatch, isUnderMatch, zoom, graph, undrawn, bursts, chosen };
  }
}
