// What the parts of the page share. Names only ever go in as text.
import { orderOfKinds, titlesOfKinds } from '../model/colours.mjs';
import { share } from '../model/weights.mjs';
import { partsOfName, percent, signedPercent } from '../model/words.mjs';
/** @import { View } from '../model/address.mjs' */
/** @import { Kind } from '../model/profile.mjs' */

/** @typedef {(change: Partial<View>, replacesStep?: boolean) => void} Go changes the view, as a step that Back undoes */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

/**
 * Replaces the children, and gives the focus to the new element that has the old one's `data-key`.
 * @type {(parent: HTMLElement, children: Node[]) => void}
 */
export function refill(parent, children) {
  const key = parent.contains(document.activeElement) && document.activeElement?.getAttribute('data-key');
  parent.replaceChildren();
  for (const child of children) parent.append(child);
  const heir = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/**
 * Gives a canvas a size in CSS pixels, and clears it.
 * @type {(canvas: HTMLCanvasElement, width: number, height: number) => CanvasRenderingContext2D}
 */
export function clearedContext(canvas, width, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** Gives a function that looks up the colours of page.css, and `kind-N`. */
export function palette() {
  const style = getComputedStyle(document.documentElement);
  /** @type {Record<string, string>} */
  const known = {};
  return (/** @type {string} */ name) => (known[name] ??= style.getPropertyValue(`--${name}`));
}

/** @param {string} colour */
export function swatch(colour) {
  const made = element('i', {});
  made.style.background = `var(--${colour})`;
  return made;
}

/**
 * A name that keeps its method where there is no room for its package.
 * @type {(name: string, onclick: (() => void) | null) => HTMLElement}
 */
export function nameElement(name, onclick) {
  const { main, place } = partsOfName(name);
  const made = element(onclick ? 'button' : 'span', { className: 'name plain', title: name, onclick }, [
    element('span', { className: 'main' }, [main]),
    element('span', { className: 'place faint' }, [place]),
  ]);
  made.dataset.key = name;
  return made;
}

/**
 * The share, or in a comparison the change and then the shares before and after.
 * @type {(tag: 'td' | 'span', shares: number[]) => HTMLElement[]}
 */
export function shareCells(tag, [after, before]) {
  if (before === undefined) return [element(tag, { className: 'share' }, [percent(after)])];
  const change = after - before;
  const direction = Math.abs(change) < 0.05 ? '' : change > 0 ? 'rise' : 'fall';
  return [
    element(tag, { className: `share ${direction}` }, [signedPercent(change)]),
    ...[before, after].map((value) => element(tag, { className: 'share faint' }, [percent(value)])),
  ];
}

/** @param {number[]} shares */
export const sharesText = ([after, before]) =>
  (before === undefined ? percent(after) : `${percent(before)} \u2192 ${percent(after)} (${signedPercent(after - before)})`);

// Shows how a weight is divided among the kinds of code.
export class Mixes {
  /** @param {Kind[]} kinds */
  constructor(kinds) {
    this.order = orderOfKinds(kinds).filter((kind) => kinds[kind].level !== 'process');
    this.titles = titlesOfKinds(kinds);
  }

  /** @param {ArrayLike<number>} mix */
  parts(mix) {
    const present = this.order.filter((kind) => mix[kind]);
    const all = present.reduce((sum, kind) => sum + mix[kind], 0);
    return present.map((kind) => ({ kind, part: share(mix[kind], all) }));
  }

  /** @param {ArrayLike<number>} mix */
  text(mix) {
    return this.parts(mix).map(({ kind, part }) => `${this.titles[kind]} ${part < 1 ? '<1' : Math.round(part)}%`).join(', ');
  }

  /** @type {(mix: ArrayLike<number>, heading: string) => HTMLElement} */
  bar(mix, heading) {
    const parts = this.parts(mix).map(({ kind, part }) => {
      const made = swatch(`kind-${kind}`);
      made.style.flexGrow = String(part);
      return made;
    });
    return element('span', { className: 'mix', title: heading + (this.text(mix) || 'none') }, parts);
  }
}
