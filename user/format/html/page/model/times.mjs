// Cuts samples by their times, to the same sample as timed_sample_between does for --since and --until.
/** @import { Times } from './profile.mjs' */

/** @typedef {{ since: number, until: number }} Range from `since` up to but not including `until` */

/** @type {(times: Times, entry: number, time: number) => number} */
function weightBefore(times, entry, time) {
  const passed = time - times.time[entry];
  if (passed <= 0) return 0;
  if (passed > times.span[entry]) return times.weight[entry];
  // The products can be too large for a double to hold exactly.
  const [span, repeats, weight] = [times.span, times.repeats, times.weight].map((column) => BigInt(column[entry]));
  const count = (BigInt(passed) * (repeats - 1n) + span - 1n) / span;
  return Number((weight * count) / repeats);
}

/**
 * Gives each leaf's weight within the range.
 * @type {(times: Times, leafCount: number, range: Range) => Float64Array}
 */
export function weightsBetween(times, leafCount, { since, until }) {
  const weights = new Float64Array(leafCount);
  for (let entry = 0; entry < times.time.length && times.time[entry] < until; entry++) {
    weights[times.leaf[entry]] += weightBefore(times, entry, until) - weightBefore(times, entry, since);
  }
  return weights;
}

/**
 * The whole milliseconds that cover two times, in either order.
 * @type {(first: number, second: number) => Range}
 */
export function rangeAround(first, second) {
  const since = Math.max(0, Math.floor(Math.min(first, second) / 1000) * 1000);
  return { since, until: Math.max(since + 1000, Math.ceil(Math.max(first, second) / 1000) * 1000) };
}
