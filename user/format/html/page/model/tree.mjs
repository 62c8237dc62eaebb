// The frames that are shown: all of them, or the program's own. Nodes are numbered depth first, so those under a node
// are the ones from it up to its `end`. Nodes of one name are not merged here: that is left to what is in sight.
/** @import { Label, Profile } from './profile.mjs' */

/**
 * @typedef {object} Tree
 * @property {number} count
 * @property {Int32Array} caller
 * @property {Int32Array} end
 * @property {Int32Array} label
 * @property {Int32Array} name
 * @property {Int32Array} source each node's number in the profile
 * @property {Int32Array} nearest for each node of the profile, the shown one that it is charged to
 * @property {Int32Array} ofLeaf the node that each leaf's samples are charged to
 * @property {Int32Array} selfOfLeaf the same for self shares, in which a lock's method gives its waits to its caller
 */

/** @type {(profile: Profile, label: Label) => boolean} */
export const isEngineFrame = (profile, label) => !label.isOwn && label.name < profile.firstProcessName;

/** @type {(caller: Int32Array, count: number) => Int32Array} */
function endsOf(caller, count) {
  const end = new Int32Array(count);
  for (let node = count - 1; node >= 0; node--) {
    end[node] ||= node + 1;
    end[caller[node]] ||= end[node];
  }
  return end;
}

/** @type {(profile: Profile, tree: Pick<Tree, 'count' | 'caller' | 'label' | 'ofLeaf'>) => Int32Array} */
function withWaitsAtCallers({ labels, leaves, owners }, { count, caller, label, ofLeaf }) {
  const waiter = new Int32Array(count);
  for (let node = 1; node < count; node++) {
    const hasCaller = caller[caller[node]] !== 0;
    waiter[node] = hasCaller && labels[label[node]].isWayToWait ? waiter[caller[node]] : node;
  }
  const isBlocked = owners.map(({ state }) => state === 'sleeping' || state === 'io');
  return ofLeaf.map((node, leaf) => (isBlocked[leaves.owner[leaf]] ? waiter[node] : node));
}

/**
 * Without the engine, a sample is charged to its nearest own frame or to a marker, as with --own.
 * @type {(profile: Profile, hasEngine: boolean) => Tree}
 */
export function treeOf(profile, hasEngine) {
  const { nodes, labels, leaves } = profile;
  const isShown = Uint8Array.from(labels, (label) => +(hasEngine || !isEngineFrame(profile, label)));
  const nameOfLabel = Int32Array.from(labels, (label) => label.name);
  const room = nodes.label.length + leaves.node.length;
  const [caller, label, name, source, nearest] = [0, 1, 2, 3, 4].map(() => new Int32Array(room));
  const ofLeaf = new Int32Array(leaves.node.length);
  let count = 0;

  /** @type {(above: number, itsLabel: number, from: number) => number} */
  const add = (above, itsLabel, from) => {
    caller[count] = above;
    label[count] = itsLabel;
    name[count] = nameOfLabel[itsLabel];
    source[count] = from;
    return count++;
  };
  for (let node = 0, leaf = 0; node < nodes.label.length; node++) {
    const above = nearest[nodes.caller[node]];
    nearest[node] = isShown[nodes.label[node]] ? add(above, nodes.label[node], node) : above;
    if (node !== leaves.node[leaf]) continue;
    const marker = hasEngine ? 0 : leaves.marker[leaf];
    ofLeaf[leaf++] = marker ? add(nearest[node], profile.markerLabels[marker - 1], nodes.caller[node]) : nearest[node];
  }
  const selfOfLeaf = hasEngine ? ofLeaf : withWaitsAtCallers(profile, { count, caller, label, ofLeaf });
  return { count, caller, end: endsOf(caller, count), label, name, source, nearest, ofLeaf, selfOfLeaf };
}

/** @param {Tree} tree */
export function depthOf({ caller, count }) {
  const depths = new Int32Array(count);
  let deepest = 0;
  for (let node = 1; node < count; node++) deepest = Math.max(deepest, (depths[node] = depths[caller[node]] + 1));
  return deepest;
}

/**
 * The names from the root's callee down to the node.
 * @type {(tree: Tree, node: number) => number[]}
 */
export function pathOfNode(tree, node) {
  const path = [];
  for (; node; node = tree.caller[node]) path.push(tree.name[node]);
  return path.reverse();
}

/**
 * Tells for each node whether it or one of its callers has a wanted name.
 * @type {(tree: Tree, isWanted: Uint8Array) => Uint8Array}
 */
export function nodesUnder(tree, isWanted) {
  const isUnder = new Uint8Array(tree.count);
  for (let node = 1; node < tree.count; ) {
    if (isWanted[tree.name[node]]) isUnder.fill(1, node, (node = tree.end[node]));
    else node++;
  }
  return isUnder;
}
