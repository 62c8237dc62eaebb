// The words around the graph: the title, the quality line, the legend, and what the view lacks.
import { coloursOfKinds } from '../model/colours.mjs';
import { sortedRows } from '../model/functions.mjs';
import { isAsleep } from '../model/threads.mjs';
import { lengthOfTime, percent, titleOf } from '../model/words.mjs';
import { byId, element, refill, swatch } from './dom.mjs';
/** @import { Profile, Recording } from '../model/profile.mjs' */
/** @import { Model, Scene } from '../model/scene.mjs' */
/** @import { Mixes } from './dom.mjs' */

/** @param {Recording} recording */
const qualityOf = ({ quality, duration, total }) =>
  `${quality}${duration ? `, in ${lengthOfTime(duration)}` : ''}.${total && ` Total: ${total}.`}`;

/** @param {Model} model */
export function showTitle({ profile, threads }) {
  const [after, before] = profile.recordings.map(qualityOf);
  const title = titleOf(profile, threads);
  byId('title').textContent = title;
  document.title = `${title} \u2013 jitprof`;
  const [{ note }] = profile.recordings;
  byId('quality').textContent = (before ? `Before: ${before} After: ${after}` : after) + (note && ` ${note}.`);
}

/** @type {(profile: Profile, isDark: boolean) => void} */
export function showTheme({ kinds }, isDark) {
  const root = document.documentElement;
  root.classList.toggle('dark', isDark);
  coloursOfKinds(kinds, isDark).forEach((colour, kind) => root.style.setProperty(`--kind-${kind}`, colour));
}

/** @type {(profile: Profile, mixes: Mixes, scene: Scene) => void} */
export function showLegend({ names, labels, owners, times, timeline }, mixes, { sides, functions, undrawn, isMatch, chosen }) {
  const present = new Set(labels.map(({ kind }) => kind));
  /** @type {(colour: string, text: string) => HTMLElement} */
  const key = (colour, text) => element('span', { className: 'key' }, [swatch(colour), text]);
  const keys = mixes.order.filter((kind) => timeline || present.has(kind)).map((kind) => key(`kind-${kind}`, mixes.titles[kind]));
  if (sides.length > 1) keys.unshift(key('more', 'grew'), key('less', 'shrank'), element('span', { className: 'key faint' }, ['Tiers:']));
  if (times && owners.some(({ state }) => isAsleep(state))) keys.push(key('same', 'asleep'));
  if (times && (isMatch || chosen >= 0)) keys.push(key('mark', isMatch ? 'when a match ran' : 'when the function ran'));
  if (sides.length === 1 && labels.some(({ isInlined }) => isInlined)) {
    keys.push(element('span', { className: 'key faint' }, ['inlined frames are fainter']));
  }
  refill(byId('legend'), keys);

  const rows = sortedRows(functions.rows.filter(({ name }) => undrawn.includes(name)), 'self-after', names);
  byId('undrawn').textContent = rows.length ? `Not drawn: ${rows.map(({ name, self }) => `${names[name]} ${percent(self[0])}`).join(', ')}` : '';
}

/** @param {Scene} scene */
export function showNotice({ sides, missing }) {
  const shown = missing === 'before' ? 'after' : 'before';
  const oneSided = missing ? `This choice has no samples ${missing}, so there is nothing to compare. These are the ones ${shown}.` : '';
  byId('notice').textContent = sides[0].all ? oneSided : 'This choice has no samples.';
}
