// Names and numbers as the page shows them.
/** @import { Profile } from './profile.mjs' */
/** @import { Threads } from './threads.mjs' */

const MAX_SHOWN_NAME = 400;
const SHOWN_DIRECTORIES = 2;
const INLINED_PREFIX = '[inlined] in ';
const MAX_PROCESSES_IN_TITLE = 3;

/** @param {string} name */
function withoutTemplateArguments(name) {
  let depth = 0;
  const short = name.replace(/[<>]|[^<>]+/g, (part) => {
    if (part === '<') return depth++ ? '' : '<\u2026';
    if (part === '>') return --depth ? '' : '>';
    return depth ? '' : part;
  });
  return depth ? name : short;
}

/** @param {string} directory with a slash at its end */
function endOfDirectory(directory) {
  const parts = directory.split('/').slice(0, -1);
  return parts.length > SHOWN_DIRECTORIES + 1 ? `\u2026/${parts.slice(-SHOWN_DIRECTORIES).join('/')}` : parts.join('/') || '/';
}

/**
 * Splits a name into what tells it from its neighbours, and the directory, package or namespace that they share.
 * @type {(name: string) => { main: string, place: string }}
 */
export function partsOfName(name) {
  if (name.startsWith(INLINED_PREFIX)) {
    const { main, place } = partsOfName(name.slice(INLINED_PREFIX.length, MAX_SHOWN_NAME));
    return { main: INLINED_PREFIX + main, place };
  }
  const text = name.slice(0, MAX_SHOWN_NAME);
  const inFile = /^(.+) ((?:\S*\/)?)([^\s/]+:\d+(?: \[.*\])?)$/.exec(text);
  if (inFile) return { main: inFile[1], place: inFile[3] + (inFile[2] && ` in ${endOfDirectory(inFile[2])}`) };
  const inPackage = /^((?:[a-z]\w*\.)+)([A-Z].*\..*)$/.exec(text) ?? /^((?:[\w.-]+\/)+)([^/]*\..*)$/.exec(text);
  if (inPackage) return { main: inPackage[2], place: inPackage[1].slice(0, -1) };
  if (!text.includes('::')) return { main: text, place: '' };
  const [, place, main] = /^((?:(?:[a-z_]\w*|\(anonymous namespace\))::)*)(.*)$/.exec(withoutTemplateArguments(text)) ?? [];
  // Instances of one template differ only in what was left out.
  return { main, place: main.includes('<\u2026>') ? text : place.slice(0, -2) };
}

/**
 * What a box may say, the longest first.
 * @param {string} name
 */
export function captionsOf(name) {
  const { main, place } = partsOfName(name);
  const file = /^\S+:\d+(?: \[.*\])?/.exec(place)?.[0];
  if (file) return [`${main} ${file}`, main === '(anonymous)' ? file : main];
  return [main, main.replace(/^[\w$.]+\.(?=[^.<]+$)|^\w+::|^Builtin:/, '')];
}

/**
 * Rounds as printf does, which takes an exact half to the even digit, so that the text view has the same figures.
 * @param {number} value
 */
export function percent(value) {
  const isHalfAboveEven = Math.abs(value % 1) === 0.25;
  return `${(isHalfAboveEven ? value - Math.sign(value) / 20 : value).toFixed(1)}%`;
}

/** @param {number} value */
export const signedPercent = (value) => `${value >= 0 ? '+' : ''}${percent(value)}`;

/** @param {number} microseconds */
export function lengthOfTime(microseconds) {
  const seconds = microseconds / 1e6;
  if (seconds < 0.9995) return `${+(seconds * 1000).toPrecision(3)} ms`;
  return seconds < 120 ? `${+seconds.toPrecision(3)} s` : `${+(seconds / 60).toFixed(1)} min`;
}

/** @type {(weight: number, unit: string) => string} */
export function amount(weight, unit) {
  if (unit.startsWith('nanoseconds ')) return lengthOfTime(weight / 1000) + unit.slice('nanoseconds'.length);
  return `${weight.toLocaleString('en')} ${unit}`;
}

/**
 * A time on the local clock, such as "2030-01-02 14:30:05". Some files count from a boot instead, and get "".
 * @param {number} microseconds since the epoch
 */
export const clockTime = (microseconds) =>
  (microseconds / 1000 < Date.UTC(2000) ? '' : new Date(microseconds / 1000).toLocaleString('sv'));

/** @param {number} microseconds since the epoch */
export const unixTime = (microseconds) => `${Math.floor(microseconds / 1e6)}.${String(microseconds % 1e6).padStart(6, '0')}`;

/** @type {(profile: Profile, threads: Threads) => string} */
export function titleOf({ recordings, owners }, threads) {
  const names = new Map(owners.map(({ process, pid }) => [`${process}-${pid}`, process]));
  const processes = [...new Set([...threads.byProcess.keys()].map((key) => names.get(key) ?? key))];
  const more = processes.length - MAX_PROCESSES_IN_TITLE;
  const [{ type, start }] = recordings;
  return [
    processes.slice(0, MAX_PROCESSES_IN_TITLE).join(', ') + (more > 0 ? ` and ${more} more` : ''),
    recordings.length > 1 ? `${type} diff` : type,
    clockTime(start),
  ].filter(Boolean).join(' \u00b7 ');
}

/**
 * Round times for an axis, with at most `count` of them.
 * @type {(since: number, until: number, count: number) => { time: number, text: string }[]}
 */
export function ticksBetween(since, until, count) {
  const least = (until - since) / count;
  const [unit, word] = least > 30e6 ? [60e6, 'min'] : [1e6, 's'];
  const power = 10 ** Math.floor(Math.log10(least / unit));
  const step = unit * power * ([1, 2, 5].find((factor) => factor * power * unit >= least) ?? 10);
  const first = Math.ceil(since / step);
  return Array.from({ length: Math.ceil(until / step) - first }, (_, index) => (first + index) * step)
    .map((time) => ({ time, text: `${+(time / unit).toFixed(6)} ${word}` }));
}
