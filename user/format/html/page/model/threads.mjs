// The threads and processes that can be chosen. Two recordings share no ids, so a diff goes by names alone.
/** @import { Profile } from './profile.mjs' */

/**
 * @typedef {object} Thread
 * @property {number} number
 * @property {string} key for the address
 * @property {string} name
 * @property {number} tid
 * @property {string} process the key of its process, which is also its title
 * @property {number} weight
 * @property {number} before
 * @property {number} awake the part of its weight in which it was not asleep
 * @property {boolean} hasRun
 *
 * @typedef {object} Threads
 * @property {Thread[]} list the busiest first
 * @property {Map<string, Thread[]>} byProcess
 * @property {Int32Array} ofLeaf
 */

/** @param {string} state */
export const isAsleep = (state) => state === 'sleeping';

/** @type {(profile: Profile) => Threads} */
export function threadsOf({ owners, leaves }) {
  /** @type {Map<string, Thread>} */
  const byKey = new Map();
  const ofOwner = owners.map((owner) => {
    const [pid, tid] = leaves.before ? [0, 0] : [owner.pid, owner.tid];
    const process = `${owner.process || '[unknown]'}${pid ? `-${pid}` : ''}`;
    const key = `${process}/${tid || owner.thread}`;
    const name = owner.thread || process;
    const thread = byKey.get(key) ?? { number: 0, key, name, tid, process, weight: 0, before: 0, awake: 0, hasRun: false };
    byKey.set(key, thread);
    return thread;
  });
  leaves.owner.forEach((owner, leaf) => {
    const before = leaves.before?.[leaf] ?? 0;
    ofOwner[owner].weight += leaves.weight[leaf];
    ofOwner[owner].before += before;
    ofOwner[owner].hasRun ||= !leaves.isIdle[leaf];
    if (!isAsleep(owners[owner].state)) ofOwner[owner].awake += leaves.weight[leaf] + before;
  });

  const list = [...byKey.values()].filter((thread) => thread.weight + thread.before)
    .sort((a, b) => b.awake - a.awake || +b.hasRun - +a.hasRun);
  const byProcess = new Map();
  list.forEach((thread, number) => {
    thread.number = number;
    if (!byProcess.has(thread.process)) byProcess.set(thread.process, []);
    byProcess.get(thread.process).push(thread);
  });
  return { list, byProcess, ofLeaf: leaves.owner.map((owner) => ofOwner[owner].number) };
}

/**
 * Tells for each thread whether the keys choose it. No keys choose the threads that ran, as the text view does.
 * @type {(threads: Threads, keys: string[]) => boolean[]}
 */
export function chosenThreads({ list }, keys) {
  const wanted = new Set(keys);
  if (!keys.length) return list.map((thread) => thread.hasRun);
  return list.map((thread) => wanted.has(thread.key) || wanted.has(thread.process));
}

/**
 * Gives the keys after some threads are ticked or unticked. A whole process has one key.
 * @type {(threads: Threads, keys: string[], changed: Thread[], isTicked: boolean) => string[]}
 */
export function keysAfterTick(threads, keys, changed, isTicked) {
  const isChosen = keys.length ? chosenThreads(threads, keys) : [];
  for (const thread of changed) isChosen[thread.number] = isTicked;
  return [...threads.byProcess].flatMap(([process, members]) => {
    const chosen = members.filter((thread) => isChosen[thread.number]);
    return chosen.length === members.length ? [process] : chosen.map((thread) => thread.key);
  });
}
