// One function's callers, callees, hot lines and machine code.
import { detailsOf } from '../model/functions.mjs';
import { Memo } from '../model/scene.mjs';
import { partsOfName } from '../model/words.mjs';
import { byId, element, nameElement, refill, shareCells, sharesText } from './dom.mjs';
/** @import { Part, Row } from '../model/functions.mjs' */
/** @import { Profile } from '../model/profile.mjs' */
/** @import { Scene } from '../model/scene.mjs' */
/** @import { Go, Mixes } from './dom.mjs' */

/** @typedef {ReturnType<typeof detailsOf>} Details */

const FIRST_PARTS = 5;
const MAX_PARTS = 200;
const SHARE_COLUMNS_OF_LISTING = 7;

/** @type {(id: string, title: string, note: string, parts: Part[], describe: (part: Part) => HTMLElement) => HTMLElement[]} */
function partList(id, title, note, parts, describe) {
  const rows = parts.slice(0, MAX_PARTS).map((part) => {
    const [cell] = shareCells('span', part.shares);
    cell.title = sharesText(part.shares);
    return element('div', { className: 'part' }, [cell, describe(part)]);
  });
  const rest = rows.splice(FIRST_PARTS);
  const heading = element('h3', {}, [title, ' ', element('span', { className: 'faint' }, [note])]);
  const more = parts.length > MAX_PARTS ? `the next ${rest.length} of ${parts.length}` : `${rest.length} more`;
  if (rest.length) rows.push(element('div', {}, [element('details', {}, [element('summary', { className: 'faint' }, [more]), ...rest])]));
  return rows.length ? [element('div', { id }, [heading, ...rows])] : [];
}

/** @param {string} line */
const heatOfLine = (line) => parseFloat(line.slice(0, SHARE_COLUMNS_OF_LISTING)) || 0;

/**
 * A listing can have tens of thousands of lines, so those between two hot ones are one piece of text.
 * @param {string[]} listing
 */
function listingElement([title, ...lines]) {
  const made = element('div', {}, [element('div', { className: 'title' }, [title])]);
  let plain = '';
  for (const line of lines) {
    const heat = heatOfLine(line);
    if (!heat && !/^ +;/.test(line)) {
      plain += `${line}\n`;
      continue;
    }
    const row = element('div', { className: heat ? '' : 'note' }, [line]);
    if (heat) row.style.background = `color-mix(in srgb, var(--more) ${Math.min(60, 8 + heat * 1.5)}%, transparent)`;
    row.dataset.heat = String(heat);
    made.append(plain, row);
    plain = '';
  }
  made.append(plain);
  return made;
}

/** Shares are of each version's own samples, and the hottest version is the first. */
function scrollToHottestLine() {
  const code = document.getElementById('code');
  const lines = /** @type {HTMLElement[]} */ ([...code?.querySelectorAll(':scope > :first-child > [data-heat]') ?? []]);
  const [hottest] = lines.sort((a, b) => Number(b.dataset.heat) - Number(a.dataset.heat));
  if (code && hottest) code.scrollTop = hottest.offsetTop - code.clientHeight / 2;
}

export class FunctionDetails {
  memo = new Memo();

  /**
   * @param {Profile} profile
   * @param {Mixes} mixes
   * @param {Go} go
   */
  constructor(profile, mixes, go) {
    this.profile = profile;
    this.mixes = mixes;
    this.go = go;
  }

  /** @type {(text: string, isChosen: boolean) => HTMLElement[]} */
  heading(text, isChosen) {
    const { main } = partsOfName(text);
    const close = element('button', { className: 'plain faint', onclick: () => this.go({ chosen: '' }) }, ['Close']);
    return [
      element('h2', { id: 'chosen', title: text }, [element('span', {}, [main]), isChosen ? close : '']),
      element('p', { className: 'faint' }, [main === text ? '' : text]),
    ];
  }

  /** @type {(scene: Scene, row: Row) => HTMLElement[]} */
  summary({ functions }, { name, self, total }) {
    const [after, before] = functions.mixesOf(name).map((mix) => this.mixes.text(mix) || 'none');
    return [
      element('p', {}, [`Self ${sharesText(self)} \u00b7 Total ${sharesText(total)}`]),
      element('p', { id: 'tiers', className: 'faint' }, [before ? `Before: ${before}. After: ${after}.` : after]),
    ];
  }

  /** @param {Details} details */
  lines({ lines, selfLines, file }) {
    const fileName = this.profile.names[file]?.split('/').at(-1);
    const selfOf = new Map(selfLines.map(({ key, shares }) => [key, shares]));
    return partList('lines', 'Hot lines', 'with what they call', lines, ({ key }) => {
      const self = selfOf.get(key);
      return element('span', {}, [`${fileName}:${key} `, element('span', { className: 'faint' }, [self ? `self ${sharesText(self)}` : ''])]);
    });
  }

  /** @type {(details: Details, name: number) => HTMLElement[]} */
  code({ hosts }, name) {
    const { names, listings, labels } = this.profile;
    const own = names[labels.find((label) => label.name === name)?.function ?? name];
    const host = [own, ...hosts.map(({ key }) => names[key])].find((candidate) => listings.has(candidate));
    const inlined = host && host !== own ? `inlined into ${partsOfName(host).main}; ` : '';
    const note = host ? `${inlined}shares are of the whole recording` : 'none was kept for this function';
    const heading = element('h3', {}, ['Machine code ', element('span', { className: 'faint' }, [note])]);
    if (!host) return listings.size ? [heading] : [];
    return [heading, element('pre', { id: 'code', tabIndex: 0 }, listings.get(host)?.map(listingElement))];
  }

  /** @type {(scene: Scene, row: Row) => HTMLElement[]} */
  body(scene, row) {
    const { names, firstProcessName } = this.profile;
    const details = detailsOf(this.profile, scene.tree, scene.sides, row.name);
    /** @type {(hasEngine: boolean) => (part: Part) => HTMLElement} */
    const link = (hasEngine) => ({ key }) =>
      nameElement(names[key], key < firstProcessName ? () => this.go({ chosen: names[key], hasEngine }) : null);
    return [
      ...this.summary(scene, row),
      ...partList('callers', 'Callers', '', details.callers, link(scene.view.hasEngine)),
      ...partList('callees', 'Callees', '', details.callees, link(scene.view.hasEngine)),
      ...this.lines(details),
      ...partList('engine-work', 'Engine and kernel', 'within its Self', details.engine, link(true)),
      ...this.code(details, row.name),
    ];
  }

  /**
   * Until a function is chosen, this shows the first one in the table's rows.
   * @type {(scene: Scene, rows: Row[]) => void}
   */
  show(scene, rows) {
    const { view, functions, chosen } = scene;
    const first = rows.find(({ name }) => !this.profile.markerNames.has(name)) ?? rows.at(0);
    const row = view.chosen ? functions.rows.find(({ name }) => name === chosen) : first;
    this.memo.get('panel', [functions, view.chosen, row], () => {
      const text = row ? this.profile.names[row.name] : view.chosen;
      const body = row ? this.body(scene, row) : [element('p', {}, ['This view has no samples of it.'])];
      byId('details').classList.toggle('is-chosen', Boolean(view.chosen));
      refill(byId('details'), text ? [...this.heading(text, Boolean(view.chosen)), ...body] : []);
      byId('details').scrollTop = 0;
      scrollToHottestLine();
    });
  }
}
