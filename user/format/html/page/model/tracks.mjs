// What ran when: the weight of each kind of code in each column of time.
import { NATIVE_KIND } from './profile.mjs';
import { isAsleep } from './threads.mjs';
/** @import { Profile, Times } from './profile.mjs' */
/** @import { Range } from './times.mjs' */

/**
 * @typedef {object} Track
 * @property {Float64Array[]} layers the columns of each kind of code, and last those of sleep
 * @property {Float64Array} marked the columns of the samples that are searched for
 */

/**
 * Gives each leaf its layer: the tier of its nearest JIT frame, as in the tiers view. A stub through which code called
 * the engine is passed over.
 * @param {Profile} profile
 */
export function layersOfLeaves({ nodes, leaves, labels, kinds, owners }) {
  return leaves.node.map((last, leaf) => {
    if (isAsleep(owners[leaves.owner[leaf]].state)) return kinds.length;
    let untiered = NATIVE_KIND;
    let hasCalledOut = false;
    for (let node = last; node; node = nodes.caller[node]) {
      const { kind } = labels[nodes.label[node]];
      const { level, runtime } = kinds[kind];
      if (runtime && (level !== 'stub' || !hasCalledOut)) return kind;
      hasCalledOut ||= level === 'native' || level === 'program';
      if (level === 'program') untiered = kind;
    }
    return untiered;
  });
}

/** @type {(profile: Profile, columnCount: number) => Track} */
export function emptyTrack(profile, columnCount) {
  const layers = Array.from({ length: profile.kinds.length + 1 }, () => new Float64Array(columnCount));
  return { layers, marked: new Float64Array(columnCount) };
}

/** @type {(columns: Float64Array, from: number, to: number, weight: number) => void} */
function spread(columns, from, to, weight) {
  const end = Math.min(columns.length, Math.ceil(to));
  for (let column = Math.max(0, Math.floor(from)); column < end; column++) {
    columns[column] += (weight * (Math.min(to, column + 1) - Math.max(from, column))) / (to - from);
  }
}

/**
 * Adds each sample to its tracks. It is spread over its period, so that a busy thread is level at any scale.
 * @param {Times} times
 * @param {number} period
 * @param {Range} window
 * @param {{ layer: Int32Array, isMarked: (leaf: number) => boolean, tracks: (leaf: number) => Track[] }} ofLeaf
 */
export function fillTracks(times, period, window, ofLeaf) {
  const margin = Math.max(period, 1) / 2;
  const length = window.until - window.since;
  for (let entry = 0; entry < times.time.length && times.time[entry] - margin < window.until; entry++) {
    const from = (times.time[entry] - margin - window.since) / length;
    const to = from + (times.span[entry] + 2 * margin) / length;
    const leaf = times.leaf[entry];
    if (to <= 0) continue;
    for (const { layers, marked } of ofLeaf.tracks(leaf)) {
      spread(layers[ofLeaf.layer[leaf]], from * marked.length, to * marked.length, times.weight[entry]);
      if (ofLeaf.isMarked(leaf)) spread(marked, from * marked.length, to * marked.length, times.weight[entry]);
    }
  }
}

/**
 * The one track of a file that has only the tiers' weights over time.
 * @type {(profile: Profile, entries: [number, number, number][]) => Track}
 */
export function trackOfTimeline(profile, entries) {
  const track = emptyTrack(profile, entries.reduce((count, [column]) => Math.max(count, column + 1), 0));
  for (const [column, kind, weight] of entries) track.layers[kind][column] += weight;
  return track;
}

/** @param {Track} track */
export const heightsOf = ({ layers, marked }) =>
  marked.map((_, column) => layers.reduce((sum, layer) => sum + layer[column], 0));
