// The sites and the retainers of a heap profile. They are of the whole recording, whatever the view is.
import { sizeText } from '../model/heap.mjs';
import { share } from '../model/weights.mjs';
import { percent } from '../model/words.mjs';
import { byId, element, refill, swatch } from './dom.mjs';
import { colourOfLayer } from './live_plot.mjs';
/** @import { Heap, RetainerRow, Site } from '../model/heap.mjs' */
/** @import { Go } from './dom.mjs' */

const RETAINER_INDENT = 16;

/** @type {(tag: 'th' | 'td', texts: string[]) => HTMLElement[]} */
const figureCells = (tag, texts) => texts.map((text) => element(tag, { className: 'figure' }, [text]));

/** @type {(heap: Heap, site: Site, go: Go) => HTMLElement} */
function siteRow(heap, site, go) {
  const colour = colourOfLayer(heap, heap.plotted.findIndex(({ name }) => name === site.name));
  const name = element('button', { className: 'key plain', onclick: () => go({ chosen: site.function }) }, [swatch(colour), site.name]);
  return element('tr', { className: site.grows ? 'grows' : '' }, [...figureCells('td', site.cells), element('td', { className: 'function' }, [name])]);
}

/** @type {(heap: Heap, row: RetainerRow) => HTMLElement} */
function retainerRow({ retained }, { text, bytes, objects, indent, continues, isObject }) {
  const figures = [percent(share(bytes, retained)), sizeText(bytes), objects.toLocaleString('en')];
  const path = element('td', { className: 'function' }, [continues ? '\u2192 ' : '', isObject ? element('b', {}, [text]) : text]);
  path.style.paddingLeft = `${indent * RETAINER_INDENT}px`;
  return element('tr', { className: continues ? 'continues' : '' }, [...figureCells('td', continues ? ['', '', ''] : figures), path]);
}

/** @type {(id: string, headings: string[], last: string, rows: HTMLElement[]) => void} */
function fillTable(id, headings, last, rows) {
  const head = element('tr', {}, [...figureCells('th', headings), element('th', { className: 'function' }, [last])]);
  refill(byId(id), [element('thead', {}, [head]), element('tbody', {}, rows)]);
  byId(id).hidden = !rows.length;
}

/** @type {(heap: Heap, go: Go) => void} */
export function showHeapTables(heap, go) {
  byId('heap-tables').hidden = byId('heap-summary').hidden = false;
  byId('heap-summary').textContent = heap.summary;
  byId('sites-legend').textContent = (heap.unlistedSites ? `Smaller sites that are not listed: ${heap.unlistedSites}. ` : '') + heap.legend;
  byId('retainers-summary').textContent = heap.retainersSummary;
  fillTable('sites', heap.headings, 'Site', heap.sites.map((site) => siteRow(heap, site, go)));
  fillTable('retainers', ['Share', 'Bytes', 'Objects'], 'Path from a root to the objects', heap.retainers.map((row) => retainerRow(heap, row)));
}
