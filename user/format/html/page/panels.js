// The legend, the function table, the timeline and the machine code. Names only ever go in as text.
const MAX_TABLE_ROWS = 200;
const COLOUR_ORDER = ['interpreter', 'baseline', 'middle', 'optimized', 'regexp', 'stub', 'jit', 'native', 'kernel', 'marker'];
const byId = (id) => document.getElementById(id);
const byColour = (a, b) => COLOUR_ORDER.indexOf(a.colour) - COLOUR_ORDER.indexOf(b.colour);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function swatch(colour) {
  const made = element('i');
  made.style.background = `var(--${colour})`;
  return made;
}

function showLegend(target, entries) {
  const distinct = new Map(entries.toSorted(byColour).map((entry) => [entry.tier, entry.colour]));
  target.replaceChildren(...[...distinct].map(([text, colour]) => element('span', { className: 'key' }, swatch(colour), text)));
}

function describeMix(row) {
  const all = [...row.mix.values()].reduce((sum, weight) => sum + weight, 0);
  return [...row.mix]
    .sort(([a], [b]) => byColour(a, b))
    .map(([label, weight]) => `${label.isInlined ? 'inlined in ' : ''}${label.tier} ${Math.round(share(weight, all))}%`)
    .join(', ');
}

function mixBar(row) {
  const parts = [...row.mix].sort(([a], [b]) => byColour(a, b)).map(([label, weight]) => {
    const part = swatch(label.colour);
    part.style.flexGrow = weight;
    return part;
  });
  return element('span', { className: 'mix', title: describeMix(row) }, ...parts);
}

const listings = new Map();
for (const [name, ...lines] of data.code) listings.set(name, [...(listings.get(name) ?? []), lines]);

function showCode(name) {
  const versions = listings.get(name) ?? [['No code was kept for this function. If it was inlined, see its caller.']];
  const lines = versions.flatMap((listing) =>
    listing.map((text, index) => {
      const line = element('div', { className: index ? (/^ +;/.test(text) ? 'note' : '') : 'title' }, text);
      line.heat = index ? parseFloat(text.slice(0, 7)) || 0 : 0;
      if (line.heat) line.style.background = `color-mix(in srgb, var(--more) ${Math.min(60, 8 + line.heat * 1.5)}%, transparent)`;
      return line;
    }),
  );
  const listing = document.createDocumentFragment();
  for (const line of lines) listing.append(line);
  byId('code').replaceChildren(listing);
  // Shares are of each version's own samples, and the hottest version is the first.
  byId('code').scrollTop = lines.slice(0, versions[0].length).reduce((a, b) => (b.heat > a.heat ? b : a)).offsetTop - 160;
}

class FunctionTable {
  constructor(onChoose) {
    const self = (row) => share(row.self, this.tree.total[0]);
    const total = (row) => share(row.total, this.tree.total[0]);
    this.onChoose = onChoose;
    this.columns = [
      { title: 'Self', value: self, text: percent },
      { title: 'Total', value: total, text: percent },
      ...(isDiff ? [
        { title: 'Self \u00b1', value: (row) => self(row) - share(row.selfBefore, this.tree.totalBefore[0]), text: signed },
        { title: 'Total \u00b1', value: (row) => total(row) - share(row.totalBefore, this.tree.totalBefore[0]), text: signed },
      ] : []),
      { title: 'Function', value: (row) => row.text },
    ];
    this.sortColumn = this.columns[isDiff ? 2 : 0];
    this.direction = -1;
    for (const column of this.columns) {
      column.heading = element('th', { className: column.text ? 'share' : '' }, element('button', { onclick: () => this.sortBy(column) }, column.title));
    }
    byId('headings').append(...this.columns.map((column) => column.heading), element('th', { className: 'tiers' }, 'Tiers'));
  }

  sortBy(column) {
    this.direction = column === this.sortColumn ? -this.direction : column.text ? -1 : 1;
    this.sortColumn = column;
    this.show(this.tree, this.rows);
  }

  cell(column, row) {
    if (column.text) return element('td', { className: 'share' }, column.text(column.value(row)));
    const className = listings.has(names[row.name]) ? 'has-code' : '';
    return element('td', { title: row.text }, element('button', { className, onclick: () => this.onChoose(row) }, row.text));
  }

  show(tree, rows) {
    Object.assign(this, { tree, rows });
    const { value } = this.sortColumn;
    const shown = rows
      .toSorted((a, b) => (value(a) === value(b) ? b.total - a.total : value(a) < value(b) ? -this.direction : this.direction))
      .slice(0, MAX_TABLE_ROWS);
    for (const column of this.columns) {
      column.heading.ariaSort = column === this.sortColumn ? (this.direction < 0 ? 'descending' : 'ascending') : null;
    }
    byId('shown').textContent = shown.length < rows.length ? `${shown.length} of ${rows.length}; search to narrow` : '';
    byId('functions').replaceChildren(
      ...shown.map((row) => element('tr', {}, ...this.columns.map((column) => this.cell(column, row)), element('td', {}, mixBar(row)))),
    );
  }
}

function showTimeline() {
  const entries = data.timeline.map(([column, tier, colour, count]) => ({ column, tier, colour, count })).sort(byColour);
  const totals = [];
  const filled = [];
  for (const { column, count } of entries) totals[column] = (totals[column] ?? 0) + count;
  byId('over-time').hidden = totals.length < 2;
  byId('timeline').setAttribute('viewBox', `0 0 ${totals.length} 100`);
  byId('timeline-end').textContent = `${(totals.length * data.columnMs) / 1000} s`;
  showLegend(byId('tier-legend'), entries);
  for (const { column, tier, colour, count } of entries) {
    const [bar, tip] = ['rect', 'title'].map((tag) => document.createElementNS(byId('timeline').namespaceURI, tag));
    const height = share(count, totals[column]);
    filled[column] = (filled[column] ?? 0) + height;
    for (const [key, value] of Object.entries({ x: column, y: 100 - filled[column], width: 1, height })) bar.setAttribute(key, value);
    bar.style.fill = `var(--${colour})`;
    tip.textContent = `${(column * data.columnMs) / 1000} s: ${tier} ${percent(height)}`;
    bar.append(tip);
    byId('timeline').append(bar);
  }
}
