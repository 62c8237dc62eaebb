// The table of functions.
import { sortedRows } from '../model/functions.mjs';
import { Memo } from '../model/scene.mjs';
import { amount } from '../model/words.mjs';
import { byId, element, nameElement, refill, shareCells } from './dom.mjs';
/** @import { Row } from '../model/functions.mjs' */
/** @import { Profile } from '../model/profile.mjs' */
/** @import { Scene } from '../model/scene.mjs' */
/** @import { Go, Mixes } from './dom.mjs' */

const FIRST_ROWS = 50;
const MORE_ROWS = 500;
const PLAIN_COLUMNS = { self: 'Self', total: 'Total' };
const COMPARING_COLUMNS = {
  self: 'Self \u00b1', 'self-before': 'Before', 'self-after': 'After',
  total: 'Total \u00b1', 'total-before': 'Before', 'total-after': 'After',
};

export class FunctionTable {
  memo = new Memo();
  /** @type {Row[]} */
  rows = [];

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

  /** @type {(columns: Record<string, string>, sortedBy: string) => void} */
  showHeadings(columns, sortedBy) {
    const cells = Object.entries({ ...columns, name: 'Function' }).map(([order, title]) => {
      const button = element('button', { className: 'plain', onclick: () => this.go({ order }) }, [title]);
      const direction = order === 'name' ? 'ascending' : 'descending';
      button.dataset.key = order;
      return element('th', { className: order === 'name' ? 'function' : 'share', ariaSort: order === sortedBy ? direction : null }, [button]);
    });
    refill(byId('headings'), [element('tr', {}, [...cells, element('th', { className: 'tiers' }, ['Tiers'])])]);
  }

  /** @type {(scene: Scene, row: Row) => HTMLElement} */
  rowElement({ functions, chosen }, { name, self, total }) {
    const text = this.profile.names[name];
    const [after, before] = functions.mixesOf(name);
    const bars = before ? [this.mixes.bar(before, 'Before: '), this.mixes.bar(after, 'After: ')] : [this.mixes.bar(after, '')];
    const choose = () => {
      this.go({ chosen: text });
      if (getComputedStyle(byId('details')).position !== 'sticky') byId('details').scrollIntoView();
    };
    return element('tr', { ariaCurrent: String(name === chosen), onclick: choose }, [
      ...shareCells('td', self),
      ...shareCells('td', total),
      // The button's click is the row's.
      element('td', { className: 'function' }, [nameElement(text, () => {})]),
      element('td', { className: 'tiers' }, bars),
    ]);
  }

  /** @type {(scene: Scene, count: number) => void} */
  showRows(scene, count) {
    const left = this.rows.length - count;
    refill(byId('rows'), this.rows.slice(0, count).map((row) => this.rowElement(scene, row)));
    Object.assign(byId('more'), {
      hidden: left <= 0,
      textContent: left > MORE_ROWS ? `Show ${MORE_ROWS} more of ${left.toLocaleString('en')}` : `Show the other ${left}`,
      onclick: () => this.showRows(scene, count + MORE_ROWS),
    });
  }

  /** @param {Scene} scene */
  scope({ view, sides, missing }) {
    const { recordings } = this.profile;
    const [after, before] = sides.map(({ all }, side) => amount(all, recordings[side || missing === 'after' ? recordings.length - 1 : 0].unit));
    const among = before ? `${before} before, ${after} after` : after;
    return view.hasEngine ? among : `${among}; Self includes the engine's work for them`;
  }

  /** @param {Scene} scene */
  show(scene) {
    const { view, functions, isMatch, sides } = scene;
    const columns = sides.length > 1 ? COMPARING_COLUMNS : PLAIN_COLUMNS;
    const order = view.order === 'name' || view.order in columns ? view.order : view.order.split('-')[0];
    const rows = this.memo.get('rows', [functions, isMatch, order], () =>
      sortedRows(isMatch ? functions.rows.filter(({ name }) => isMatch[name]) : functions.rows, order, this.profile.names));
    const count = rows === this.rows ? byId('rows').childElementCount : FIRST_ROWS;
    this.rows = rows;
    byId('columns').classList.toggle('compares', sides.length > 1);
    byId('scope').textContent = this.scope(scene);
    this.showHeadings(columns, order);
    this.showRows(scene, count);
  }
}
