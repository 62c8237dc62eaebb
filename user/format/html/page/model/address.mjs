// The view is all that the user has chosen. It is kept in the address, after the "#", and nowhere else.
import { ORDERS } from './functions.mjs';
/** @import { Range } from './times.mjs' */

/**
 * @typedef {object} View
 * @property {Range | null} range
 * @property {Range | 'rest' | null} baseline what the range is compared with
 * @property {Range | null} window the times that the tracks show
 * @property {string[]} threads keys of threads and processes
 * @property {boolean} hasEngine
 * @property {boolean} isInverted
 * @property {boolean} hasEarlierShape in a comparison, the graph has the widths of before
 * @property {number[]} zoom a path of names from the root
 * @property {number[]} invertedZoom a path of names from the leaves
 * @property {string} search
 * @property {string} chosen a function's name
 * @property {string} order of the table
 * @property {string} theme "light", "dark", or empty for the system's
 */

/** @type {(text: string | null) => Range | null} */
function parseRange(text) {
  const [since, until] = /^(\d{1,10}(?:\.\d+)?)-(\d{1,10}(?:\.\d+)?)$/.exec(text ?? '')?.slice(1)
    .map((seconds) => Math.round(Number(seconds) * 1e6)) ?? [0, 0];
  return since < until ? { since, until } : null;
}

/** @param {Range | 'rest' | null} range */
const formatRange = (range) => (range && range !== 'rest' ? `${range.since / 1e6}-${range.until / 1e6}` : range);

/** @param {string | null} text */
const parsePath = (text) => text?.split('.').map((name) => parseInt(name, 36)) ?? [];

/** @param {number[]} path */
const formatPath = (path) => path.map((name) => name.toString(36)).join('.');

/** @type {(text: string | null, choices: string[]) => string} */
const oneOf = (text, choices) => choices.find((choice) => choice === text) ?? choices[0];

/**
 * What makes no sense in an address is left at its default.
 * @type {(hash: string) => View}
 */
export function parseAddress(hash) {
  const fields = new URLSearchParams(hash.replace(/^#/, ''));
  const range = parseRange(fields.get('range'));
  return {
    range,
    baseline: range && (fields.get('before') === 'rest' ? 'rest' : parseRange(fields.get('before'))),
    window: parseRange(fields.get('window')),
    threads: fields.getAll('thread'),
    hasEngine: fields.get('frames') === 'all',
    isInverted: fields.get('from') === 'leaves',
    hasEarlierShape: fields.get('shape') === 'before',
    zoom: parsePath(fields.get('zoom')),
    invertedZoom: parsePath(fields.get('leaf-zoom')),
    search: fields.get('search') ?? '',
    chosen: fields.get('function') ?? '',
    order: oneOf(fields.get('sort'), ORDERS),
    theme: oneOf(fields.get('theme'), ['', 'light', 'dark']),
  };
}

/** @param {View} view */
export function formatAddress(view) {
  const fields = [
    ['range', formatRange(view.range)],
    ['before', view.range && formatRange(view.baseline)],
    ['window', formatRange(view.window)],
    ...view.threads.map((key) => ['thread', key]),
    ['frames', view.hasEngine && 'all'],
    ['from', view.isInverted && 'leaves'],
    ['shape', view.hasEarlierShape && 'before'],
    ['search', view.search],
    ['function', view.chosen],
    ['sort', view.order !== ORDERS[0] && view.order],
    ['theme', view.theme],
    ['zoom', formatPath(view.zoom)],
    ['leaf-zoom', formatPath(view.invertedZoom)],
  ];
  return `#${new URLSearchParams(/** @type {string[][]} */ (fields.filter(([, value]) => value)))}`;
}
