// Lays out the flame graph. Frames are merged by name a row at a time, and only while their box is wide enough to see.
import { partOfSides, weigh } from './weights.mjs';
/** @import { Profile } from './profile.mjs' */
/** @import { Tree } from './tree.mjs' */
/** @import { Sides } from './weights.mjs' */

/**
 * @typedef {object} Walk a way through the stacks, whose entries are nodes from the root down, or leaves on their way up
 * @property {Float64Array[]} weights of each entry, for each side
 * @property {(entry: number) => number} nodeOf
 * @property {(entries: number[] | null) => number[]} next goes one frame on, or from null to the first frames
 * @property {(entries: number[]) => (leaf: number) => boolean} hasLeaf
 * @property {(entry: number) => number} matched how much of the entry has a match in its frame or further on
 *
 * @typedef {{ name: number, entries: number[], weight: number }} Group
 *
 * @typedef {object} Box
 * @property {number} name MERGED for the frames that are too narrow to be drawn apart
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number} x this and the width are fractions of the graph's width
 * @property {number} width
 * @property {number[]} weights for each side
 * @property {number[]} mix the weight in each kind of code
 * @property {number} kind the one with the most weight
 * @property {boolean} isInlined
 * @property {number} node the heaviest in it
 * @property {number} matched the fraction of a merged box that has a match in it
 *
 * @typedef {object} Subject what a graph is made of
 * @property {Profile} profile
 * @property {Tree} tree
 * @property {Sides} sides
 * @property {number} shape the side whose weights are the widths
 * @property {boolean} isInverted
 * @property {Uint8Array | null} isUnderMatch for each node
 */

/** No name has this number, and no search for one gives it. */
export const MERGED = -2;
const MAX_MATCHES_FOLLOWED = 300;
const TRUNK_FRACTION = 0.8;

/** @type {(subject: Subject) => Walk} */
function walkDown({ tree, sides, shape, isUnderMatch }) {
  const weights = sides.map((side) => side.total);
  const [after, before = after] = weights;
  const matched = isUnderMatch && weigh(tree, sides[shape].ofLeaf.map((weight, leaf) => weight * isUnderMatch[tree.ofLeaf[leaf]]));
  return {
    weights,
    nodeOf: (entry) => entry,
    matched: (entry) => matched?.total[entry] ?? 0,
    next(entries) {
      const callees = [];
      for (const node of entries ?? [0]) {
        for (let callee = node + 1; callee < tree.end[node]; callee = tree.end[callee]) {
          if (after[callee] || before[callee]) callees.push(callee);
        }
      }
      return callees;
    },
    hasLeaf(entries) {
      const isUnder = new Uint8Array(tree.count);
      for (const node of entries) isUnder.fill(1, node, tree.end[node]);
      return (leaf) => isUnder[tree.ofLeaf[leaf]] === 1;
    },
  };
}

/** @type {(subject: Subject) => Walk} */
function walkUp({ tree, sides, shape, isUnderMatch }) {
  const weights = sides.map((side) => side.ofLeaf);
  const [after, before = after] = weights;
  const reached = tree.ofLeaf.slice();
  return {
    weights,
    nodeOf: (leaf) => reached[leaf],
    matched: (leaf) => (isUnderMatch?.[reached[leaf]] ? weights[shape][leaf] : 0),
    next: (leaves) => leaves?.filter((leaf) => (reached[leaf] = tree.caller[reached[leaf]]))
      ?? [...reached.keys()].filter((leaf) => after[leaf] || before[leaf]),
    hasLeaf(leaves) {
      const members = new Set(leaves);
      return (leaf) => members.has(leaf);
    },
  };
}

/** @param {Subject} subject */
const walkOf = (subject) => (subject.isInverted ? walkUp(subject) : walkDown(subject));

/**
 * Goes one frame on, and gives the groups of one name there, the heaviest first.
 * @type {(subject: Subject, walk: Walk, entries: number[] | null) => Group[]}
 */
function nextGroups({ tree, shape }, walk, entries) {
  const weights = walk.weights[shape];
  /** @type {Map<number, Group>} */
  const groups = new Map();
  /** @type {Group | undefined} */
  let group;
  for (const entry of walk.next(entries)) {
    const name = tree.name[walk.nodeOf(entry)];
    if (group?.name !== name) group = groups.get(name);
    if (!group) groups.set(name, (group = { name, entries: [], weight: 0 }));
    group.entries.push(entry);
    group.weight += weights[entry];
  }
  return [...groups.values()].filter(({ weight }) => weight).sort((a, b) => b.weight - a.weight || a.name - b.name);
}

/**
 * Follows a path as far as it has samples, and yields each group before the walk leaves it.
 * @param {Subject} subject
 * @param {Walk} walk
 * @param {number[]} path
 */
function* groupsOnPath(subject, walk, path) {
  /** @type {Group | undefined} */
  let group;
  for (const name of path) {
    group = nextGroups(subject, walk, group?.entries ?? null).find((next) => next.name === name);
    if (!group) return;
    yield group;
  }
}

/**
 * The part of a path that has samples. A walk up cannot step back, so it must not try the rest.
 * @type {(subject: Subject, path: number[]) => number[]}
 */
const livePath = (subject, path) =>
  (path.length ? [...groupsOnPath(subject, walkOf(subject), path)].map(({ name }) => name) : []);

/**
 * Keeps the samples of a zoom that was made in the other direction, so that inverting keeps the zoom. The result has the
 * part of the path that has samples, and a node at its end.
 * @type {(subject: Subject, path: number[]) => { subject: Subject, path: number[], node: number }}
 */
export function withinOtherZoom(subject, path) {
  if (!path.length) return { subject, path, node: 0 };
  const other = { ...subject, isInverted: !subject.isInverted, isUnderMatch: null };
  const walk = walkOf(other);
  const groups = [...groupsOnPath(other, walk, path)];
  if (!groups.length) return { subject, path: [], node: 0 };
  const { entries } = groups[groups.length - 1];
  const isKept = walk.hasLeaf(entries);
  const sides = partOfSides(subject.tree, subject.sides, isKept);
  return { subject: { ...subject, sides }, path: groups.map(({ name }) => name), node: walk.nodeOf(entries[0]) };
}

/** @type {(parent: Box | null, name: number, x: number, width: number) => Box} */
function emptyBox(parent, name, x, width) {
  const depth = parent ? parent.depth + 1 : 0;
  return { name, parent, depth, x, width, weights: [], mix: [], kind: 0, isInlined: false, node: 0, matched: 0 };
}

/** @type {(weights: Float64Array, entries: number[]) => number} */
const sumOver = (weights, entries) => entries.reduce((sum, entry) => sum + weights[entry], 0);

/** @type {(subject: Subject, walk: Walk, group: Group, box: Box) => Box} */
function filledBox({ profile, tree, shape }, walk, { entries, weight }, box) {
  const weights = walk.weights[shape];
  const mix = profile.kinds.map(() => 0);
  let inlined = 0;
  let heaviest = entries[0];
  for (const entry of entries) {
    const label = profile.labels[tree.label[walk.nodeOf(entry)]];
    mix[label.kind] += weights[entry];
    if (label.isInlined) inlined += weights[entry];
    if (weights[entry] > weights[heaviest]) heaviest = entry;
  }
  box.weights = walk.weights.map((side) => (side === weights ? weight : sumOver(side, entries)));
  box.mix = mix;
  box.kind = mix.indexOf(Math.max(...mix));
  box.isInlined = inlined > weight / 2;
  box.node = walk.nodeOf(heaviest);
  return box;
}

/** @type {(walk: Walk, groups: Group[], box: Box, whole: number) => Box} */
function mergedBox(walk, groups, box, whole) {
  const weight = groups.reduce((sum, group) => sum + group.weight, 0);
  const entries = groups.flatMap((group) => group.entries);
  box.width = weight / whole;
  box.weights = walk.weights.map((side) => sumOver(side, entries));
  box.matched = entries.reduce((sum, entry) => sum + walk.matched(entry), 0) / weight;
  return box;
}

/**
 * Gives the rows of boxes. Those down to the zoomed one have the full width.
 * @type {(subject: Subject, zoom: number[], minWidth: number) => { rows: Box[][], zoomed: Box }}
 */
export function layOut(subject, zoom, minWidth) {
  const { profile, tree, sides, shape } = subject;
  const walk = walkOf(subject);
  let zoomed = { ...emptyBox(null, tree.name[0], 0, 1), weights: sides.map(({ all }) => all), kind: profile.labels[0].kind };
  /** @type {{ box: Box, entries: number[] | null }[]} */
  let open = [{ box: zoomed, entries: null }];
  const rows = [[zoomed]];
  for (const group of groupsOnPath(subject, walk, livePath({ ...subject, isUnderMatch: null }, zoom))) {
    zoomed = filledBox(subject, walk, group, emptyBox(zoomed, group.name, 0, 1));
    open = [{ box: zoomed, entries: group.entries }];
    rows.push([zoomed]);
  }

  const whole = zoomed.weights[shape];
  while (open.length) {
    /** @type {Box[]} */
    const row = [];
    open = open.flatMap(({ box: parent, entries }) => {
      const groups = nextGroups(subject, walk, entries);
      const wide = groups.filter((group) => group.weight >= minWidth * whole);
      let { x } = parent;
      const opened = wide.map((group) => {
        const box = filledBox(subject, walk, group, emptyBox(parent, group.name, x, group.weight / whole));
        x += box.width;
        row.push(box);
        return { box, entries: group.entries };
      });
      if (wide.length < groups.length) row.push(mergedBox(walk, groups.slice(wide.length), emptyBox(parent, MERGED, x, 0), whole));
      return opened;
    });
    if (row.length) rows.push(row);
  }
  return { rows, zoomed };
}

/** @param {Box} box */
export function pathOfBox(box) {
  const path = [];
  for (; box.parent; box = box.parent) path.push(box.name);
  return path.reverse();
}

/**
 * Programs start with dozens of frames that nearly all their samples share. This gives the depth of the last.
 * @type {(profile: Profile, rows: Box[][]) => number}
 */
export function endOfTrunk(profile, rows) {
  let last = rows[0][0];
  let trunkWidth = 0;
  for (const row of rows.slice(1)) {
    const next = row.find((box) => box.parent === last && box.name !== MERGED);
    if (!next || next.width < TRUNK_FRACTION * trunkWidth) break;
    if (next.name < profile.firstProcessName) trunkWidth ||= next.width;
    last = next;
  }
  return last.depth;
}

/**
 * The paths at which stacks first reach a match, the heaviest first, whether or not their boxes are wide enough to see.
 * @type {(subject: Subject, isMatch: Uint8Array) => { paths: number[][], hasMore: boolean }}
 */
export function pathsToMatches(subject, isMatch) {
  /** @typedef {{ name: number, entries: number[] | null, matched: number, above: Step | null }} Step */
  const walk = walkOf(subject);
  /** @type {Step[]} */
  const found = [];
  /** @type {Step[]} */
  let open = [{ name: 0, entries: null, matched: 0, above: null }];
  let hasMore = false;
  /** @type {(steps: Step[]) => Step[]} */
  const heaviest = (steps) => {
    hasMore ||= steps.length > MAX_MATCHES_FOLLOWED;
    return steps.sort((a, b) => b.matched - a.matched).slice(0, MAX_MATCHES_FOLLOWED);
  };
  while (open.length) {
    const steps = open.flatMap((above) => nextGroups(subject, walk, above.entries).map(({ name, entries }) => {
      const leading = entries.filter(walk.matched);
      return { name, entries: leading, matched: leading.reduce((sum, entry) => sum + walk.matched(entry), 0), above };
    })).filter((step) => step.matched);
    for (const step of steps) if (isMatch[step.name]) found.push(step);
    open = heaviest(steps.filter((step) => !isMatch[step.name]));
  }
  const paths = heaviest(found).map((step) => {
    const path = [];
    for (; step.above; step = step.above) path.push(step.name);
    return path.reverse();
  });
  return { paths, hasMore };
}
