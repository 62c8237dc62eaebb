// A colour for each kind of code. A tier's level gives its hue, from red for an interpreter to green for the best
// compiler, and tiers of one level get shades of their own.
/** @import { Kind } from './profile.mjs' */

/** @type {Record<string, [hue: number, chroma: number, boldness?: number]>} in the order of a legend */
const LEVELS = {
  interpreter: [35, 0.12],
  baseline: [78, 0.13],
  middle: [116, 0.14],
  optimized: [155, 0.13],
  jit: [90, 0.05],
  program: [62, 0.09],
  regexp: [350, 0.07],
  stub: [200, 0.08],
  native: [255, 0.05],
  kernel: [298, 0.09],
  class: [180, 0.09],
  marker: [20, 0.22, 0.12],
  process: [255, 0.01],
};
const HUE_SPREAD = 26;
const LIGHTNESS_SPREAD = 0.13;

/**
 * The numbers of the kinds, from the slowest tier up and then out to the kernel.
 * @param {Kind[]} kinds
 */
export function orderOfKinds(kinds) {
  const levels = Object.keys(LEVELS);
  /** @param {Kind} kind */
  const title = (kind) => `${kind.runtime} ${kind.name}`;
  return [...kinds.keys()].sort((a, b) =>
    levels.indexOf(kinds[a].level) - levels.indexOf(kinds[b].level) || title(kinds[a]).localeCompare(title(kinds[b])));
}

/** @type {(kinds: Kind[], isDark: boolean) => string[]} */
export function coloursOfKinds(kinds, isDark) {
  const order = orderOfKinds(kinds);
  return kinds.map(({ level }, number) => {
    const peers = order.filter((other) => kinds[other].level === level);
    const place = peers.length > 1 ? peers.indexOf(number) / (peers.length - 1) - 0.5 : 0;
    const [hue, chroma, boldness = 0] = LEVELS[level];
    const lightness = (isDark ? 0.5 + boldness : 0.81 - boldness) + place * LIGHTNESS_SPREAD;
    return `oklch(${lightness.toFixed(3)} ${chroma * (isDark ? 0.85 : 1)} ${hue + place * HUE_SPREAD})`;
  });
}

/**
 * A tier goes by its name, with its runtime if the profile has several.
 * @param {Kind[]} kinds
 */
export function titlesOfKinds(kinds) {
  const hasSeveral = new Set(kinds.map(({ runtime }) => runtime).filter((runtime) => runtime && runtime !== 'jit')).size > 1;
  return kinds.map(({ level, name, runtime }) => {
    if (level === 'marker') return 'not seen';
    return hasSeveral && runtime && runtime !== name ? `${runtime} ${name}` : name;
  });
}
