// The profile as html.c, tables.c and numbers.c wrote it. All times are in microseconds.
import { inflate, VarintReader } from './unpack.mjs';

/**
 * @typedef {object} Recording
 * @property {string} quality
 * @property {string} type
 * @property {string} unit
 * @property {string} total empty if the weights are counts of samples
 * @property {string} note what options such as --focus left out
 * @property {number} start since the epoch; the page's other times count from it
 * @property {number} duration
 * @property {number} timeStep how coarse the times are, or 0 if they are exact
 * @property {number} period how long a sample lasts, or 0 if it is an event
 *
 * @typedef {object} Tables
 * @property {string[]} strings
 * @property {[level: string, name: string, runtime: string][]} kinds
 * @property {[text: number, toFunction: number, file: number, line: number, kind: number, flags: number][]} labels
 * @property {[label: number, pid: number, tid: number, process: string, thread: string, state: string][]} owners
 * @property {number[]} markers the names of what stands for the end of a stack without the engine, such as [compiler]
 * @property {string[][]} [code] for each compiled version, its function and then the lines of its listing
 * @property {[column: number, kind: number, weight: number][]} [timeline] for a file without samples' times
 * @property {number} [timelineStep]
 *
 * @typedef {{ level: string, name: string, runtime: string }} Kind a tier, or a kind of code that has none
 *
 * @typedef {object} Label a function at one line and in one tier, or a thread in one state
 * @property {number} name this and the next two are indexes into the profile's names
 * @property {number} function the name without what --split adds
 * @property {number} file
 * @property {number} line
 * @property {number} kind
 * @property {boolean} isInlined
 * @property {boolean} isOwn whether --own keeps it
 * @property {boolean} isWayToWait whether every wait of some kind passes through it, as through a lock's method
 *
 * @typedef {{ label: number, pid: number, tid: number, process: string, thread: string, state: string }} Owner
 *
 * @typedef {{ caller: Int32Array, label: Int32Array }} Nodes in depth-first order, from the root and its owners
 *
 * @typedef {object} Leaves the nodes that samples end in
 * @property {Int32Array} node
 * @property {Int32Array} owner
 * @property {Float64Array} weight
 * @property {Float64Array | null} before the weight in the earlier profile of a diff
 * @property {Int32Array} marker from 1, or 0 for none
 * @property {Int32Array} isIdle whether its thread never ran
 *
 * @typedef {object} Times each entry is `repeats` samples, spread evenly from `time` to `time + span`
 * @property {Float64Array} time in rising order
 * @property {Int32Array} leaf
 * @property {Float64Array} span
 * @property {Float64Array} repeats
 * @property {Float64Array} weight
 * @property {number} end just after the last sample; durations do not tell it, as those of merged files are summed
 *
 * @typedef {ReturnType<typeof profileFrom>} Profile
 */

export const NATIVE_KIND = 0;
const IS_INLINED = 1;
const IS_OWN = 2;
const IS_WAY_TO_WAIT = 4;

/** @type {(reader: VarintReader, labelCount: number) => Nodes} */
function readNodes(reader, labelCount) {
  const count = reader.next();
  const caller = new Int32Array(count);
  const label = new Int32Array(count);
  const callees = Array.from({ length: labelCount }, () => /** @type {number[]} */ ([]));
  for (let node = 1; node < count; node++) {
    let above = node - 1;
    for (let returns = reader.next(); returns; returns--) above = caller[above];
    caller[node] = above;
  }
  reader.fill(label.subarray(1));
  for (let node = 1; node < count; node++) {
    const known = callees[label[caller[node]]];
    const rank = label[node] || known.push(reader.next());
    label[node] = known[rank - 1];
  }
  return { caller, label };
}

/** @type {(reader: VarintReader, nodes: Nodes, owners: Owner[], isDiff: boolean) => Leaves} */
function readLeaves(reader, nodes, owners, isDiff) {
  const node = reader.fillWithSums(new Int32Array(reader.next()));
  const owner = new Int32Array(node.length);
  const weight = new Float64Array(node.length);
  const before = isDiff ? new Float64Array(node.length) : null;
  const ownerOfLabel = new Map(owners.map(({ label }, number) => [label, number]));
  for (let leaf = 0, passed = 1, current = 0; leaf < node.length; leaf++) {
    for (; passed <= node[leaf]; passed++) {
      if (!nodes.caller[passed]) current = ownerOfLabel.get(nodes.label[passed]) ?? 0;
    }
    owner[leaf] = current;
    weight[leaf] = reader.next();
    if (before) before[leaf] = reader.next();
  }
  const [marker, isIdle] = [0, 1].map(() => reader.fill(new Int32Array(node.length)));
  return { node, owner, weight, before, marker, isIdle };
}

/** @type {(reader: VarintReader) => Times | null} */
function readTimes(reader) {
  const count = reader.next();
  if (!count) return null;
  const time = reader.fillWithSums(new Float64Array(count));
  const leaf = reader.fill(new Int32Array(count));
  const [span, repeats, weight] = [0, 1, 2].map(() => reader.fill(new Float64Array(count)));
  let end = 0;
  for (let i = 0; i < count; i++) end = Math.max(end, time[i] + span[i] + 1);
  return { time, leaf, span, repeats, weight, end };
}

/**
 * A process may be called the same as a function, so it gets a name of its own, after all the others.
 * @type {(names: string[], labels: Label[], kinds: Kind[]) => void}
 */
function renameProcesses(names, labels, kinds) {
  const renamed = new Map();
  for (const label of labels.filter(({ kind }) => kinds[kind].level === 'process')) {
    if (!renamed.has(label.name)) renamed.set(label.name, names.push(names[label.name]) - 1);
    label.name = renamed.get(label.name);
  }
}

/** @param {string[][]} code */
function listingsByFunction(code) {
  /** @type {Map<string, string[][]>} */
  const listings = new Map();
  for (const [name, ...lines] of code) listings.set(name, [...(listings.get(name) ?? []), lines]);
  return listings;
}

/**
 * @param {Recording[]} recordings in a diff, the later one first
 * @param {Tables} tables
 * @param {VarintReader} reader
 */
function profileFrom(recordings, tables, reader) {
  const names = tables.strings;
  const kinds = tables.kinds.map(([level, name, runtime]) => ({ level, name, runtime }));
  const owners = tables.owners.map(([label, pid, tid, process, thread, state]) => (
    { label, pid, tid, process, thread, state }));
  /** @type {Label[]} */
  const labels = tables.labels.map(([name, toFunction, file, line, kind, flags]) => (
    { name, function: name + toFunction, file, line, kind,
      isInlined: !!(flags & IS_INLINED), isOwn: !!(flags & IS_OWN), isWayToWait: !!(flags & IS_WAY_TO_WAIT) }));
  const markerLabels = tables.markers.map((name) => labels.push({ ...labels[0], name, function: name, kind: NATIVE_KIND }) - 1);
  const markerNames = new Set(tables.markers);
  const firstProcessName = names.length;
  renameProcesses(names, labels, kinds);

  const nodes = readNodes(reader, labels.length);
  const leaves = readLeaves(reader, nodes, owners, recordings.length > 1);
  const times = readTimes(reader);
  const timeline = tables.timeline?.length ? { step: tables.timelineStep ?? 0, entries: tables.timeline } : null;
  const listings = listingsByFunction(tables.code ?? []);
  return {
    recordings, names, firstProcessName, markerNames, kinds, labels, markerLabels, owners, nodes, leaves, times, timeline, listings,
  };
}

/** @param {(id: string) => string} textOf gives the text of one of the page's script elements */
export async function readProfile(textOf) {
  const [tables, numbers] = await Promise.all([inflate(textOf('tables')), inflate(textOf('numbers'))]);
  const parsed = JSON.parse(new TextDecoder().decode(tables));
  return profileFrom(JSON.parse(textOf('recordings')), parsed, new VarintReader(numbers));
}
