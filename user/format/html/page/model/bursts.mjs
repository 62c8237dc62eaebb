// A stall does not show in a busy thread's load, which is full before and after. What shows is a burst: a function that
// is rare in the thread is on its stack in sample after sample. If a function has the share p, a run of n such samples
// has the chance p^n, and the least likely runs are the bursts.
/** @import { Profile, Times } from './profile.mjs' */
/** @import { Threads } from './threads.mjs' */
/** @import { Range } from './times.mjs' */
/** @import { Tree } from './tree.mjs' */

/**
 * @typedef {object} Burst
 * @property {number} thread
 * @property {number} name
 * @property {number} since
 * @property {number} until
 * @property {number} samples
 * @property {number} height how many frames were under the function in the first sample
 * @property {number} surprise minus the logarithm of its chance
 */

const MIN_BURST_LENGTH = 30_000;
const MIN_BURST_SAMPLES = 4;
const MIN_PAUSE = 50_000;
const PERIODS_OF_PAUSE = 5;
/** A burst's chance is under that of one in the thread's samples, raised to this power. */
const RARITY = 2;
const MAX_SHARE_OF_THREAD = 0.5;
const MAX_PART_OF_WINDOW = 1 / 3;
const ALIKE_FRACTION = 0.8;

// Follows the current run of every function, through one thread's samples after another's.
class RunFinder {
  /** @type {Burst[]} */
  runs = [];
  /** @type {number[]} */
  names = [];
  /** Goes up by one for each entry, and by more where runs must break. */
  step = 1;

  /**
   * @param {number} nameCount
   * @param {Tree} tree
   * @param {Times} times
   */
  constructor(nameCount, tree, times) {
    this.tree = tree;
    this.times = times;
    this.lastStep = new Int32Array(nameCount);
    this.height = new Int32Array(nameCount);
    this.since = new Float64Array(nameCount);
    this.until = new Float64Array(nameCount);
    this.samples = new Float64Array(nameCount);
    this.inThread = new Float64Array(nameCount);
  }

  /** @param {number} name */
  endRun(name) {
    const { since, until, samples, height } = this;
    if (samples[name] >= MIN_BURST_SAMPLES && until[name] - since[name] >= MIN_BURST_LENGTH) {
      this.runs.push({
        thread: 0, name, since: since[name], until: until[name], samples: samples[name], height: height[name], surprise: 0,
      });
    }
    samples[name] = 0;
  }

  /** @param {number} entry */
  add(entry) {
    const { tree, times, lastStep } = this;
    const step = ++this.step;
    for (let node = tree.ofLeaf[times.leaf[entry]], height = 0; tree.caller[node]; node = tree.caller[node], height++) {
      const name = tree.name[node];
      if (lastStep[name] === step) continue;
      if (lastStep[name] !== step - 1) {
        this.endRun(name);
        this.since[name] = times.time[entry];
        this.height[name] = height;
      }
      if (!this.inThread[name]) this.names.push(name);
      lastStep[name] = step;
      this.until[name] = times.time[entry] + times.span[entry] + 1;
      this.samples[name] += times.repeats[entry];
      this.inThread[name] += times.repeats[entry];
    }
  }

  /** @type {(thread: number, entries: number[], pause: number) => Burst[]} */
  burstsOf(thread, entries, pause) {
    const { times } = this;
    let last = -Infinity;
    let all = 0;
    for (const entry of entries) {
      if (times.time[entry] - last > pause) this.step++;
      this.add(entry);
      last = times.time[entry] + times.span[entry];
      all += times.repeats[entry];
    }
    for (const name of this.names) this.endRun(name);
    const runs = this.runs.splice(0).filter(({ name }) => this.inThread[name] <= MAX_SHARE_OF_THREAD * all);
    for (const run of runs) Object.assign(run, { thread, surprise: run.samples * Math.log(all / this.inThread[run.name]) });
    for (const name of this.names.splice(0)) this.inThread[name] = 0;
    return runs.filter((run) => run.surprise > RARITY * Math.log(all));
  }
}

/**
 * Gives all bursts, the least likely first. They need samples of time whose order is known.
 * @type {(profile: Profile, tree: Tree, threads: Threads) => Burst[]}
 */
export function findBursts({ times, names, recordings: [{ period, timeStep }] }, tree, threads) {
  if (!times || !period || timeStep > period) return [];
  const entries = threads.list.map(() => /** @type {number[]} */ ([]));
  times.leaf.forEach((leaf, entry) => entries[threads.ofLeaf[leaf]].push(entry));
  const finder = new RunFinder(names.length, tree, times);
  const pause = Math.max(MIN_PAUSE, PERIODS_OF_PAUSE * period);
  return entries.flatMap((own, thread) => finder.burstsOf(thread, own, pause)).sort((a, b) => b.surprise - a.surprise);
}

/** @type {(a: Burst, b: Burst) => boolean} */
const overlap = (a, b) => a.thread === b.thread && a.since < b.until && b.since < a.until;

/**
 * The bursts to point out in a window. A function's callers burst with it, so each takes the innermost one's name.
 * @type {(bursts: Burst[], window: Range, isChosen: boolean[], count: number) => Burst[]}
 */
export function leadingBursts(bursts, window, isChosen, count) {
  const longest = MAX_PART_OF_WINDOW * (window.until - window.since);
  let left = bursts.filter(({ thread, since, until }) =>
    isChosen[thread] && since >= window.since && until <= window.until && until - since <= longest);
  const leading = [];
  while (left.length && leading.length < count) {
    const [first] = left;
    const alike = left.filter((other) => overlap(other, first) && other.surprise >= ALIKE_FRACTION * first.surprise);
    const { name } = alike.reduce((best, other) => (other.height < best.height ? other : best));
    leading.push({ ...first, name });
    left = left.filter((other) => !overlap(other, first));
  }
  return leading;
}
