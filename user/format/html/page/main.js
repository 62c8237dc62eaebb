// Joins the controls to the flame graph and the panels.
const threads = labels.map((label, number) => ({ ...label, number })).filter((label) => label.colour === 'process' && label.number);
const processKey = (thread) => `${names[thread.name]}${thread.pid ? ` (${thread.pid})` : ''}`;
const threadKey = (thread) => `${thread.thread} (${thread.tid})`;
const threadWeights = new Float64Array(labels.length);
const state = { isInverted: false };

const flame = new Flame(byId('flame'), byId('viewport'), (node) => {
  const { tree } = flame;
  const row = state.rows[tree.nameOf(node)];
  const mix = labels[tree.label[node]].colour === 'process' ? '' : ` \u00b7 ${describeMix(row)}`;
  byId('detail').textContent =
    `${percent(share(tree.total[node], tree.total[0]))}${isDiff ? ` (${signed(flame.changeOf(node))})` : ''}` +
    ` \u00b7 ${tree.total[node].toLocaleString('en')} ${data.unit} \u00b7 ${row.text}${mix}`;
});

const table = new FunctionTable((row) => {
  highlight(Uint8Array.from(names, (_, name) => name === row.name));
  if (data.code.length) showCode(names[row.name]);
});

function highlight(matches) {
  flame.matches = matches;
  flame.draw();
  byId('matched').textContent = matches ? `Matched: ${percent(share(state.tree.matchedWeight(matches), state.tree.total[0]))}` : '';
}

// Names are full of brackets and dots, so the text itself matches as well as its meaning as a pattern.
function search() {
  const text = byId('search').value;
  let pattern = null;
  try {
    pattern = new RegExp(text, 'i');
  } catch {
    // Then only the text counts.
  }
  const isMatch = (name) => name.includes(text) || pattern?.test(name);
  const isProcess = new Set([0, ...threads.map((thread) => thread.name)]);
  highlight(text ? Uint8Array.from(names, isMatch) : null);
  table.show(state.tree, state.rows.filter((row) => row.total + row.totalBefore && isMatch(row.text) && !isProcess.has(row.name)));
}

function showFlame() {
  byId('invert').ariaPressed = state.isInverted;
  flame.show(state.isInverted ? buildInvertedTree(state.isPicked) : state.tree);
  byId('viewport').scrollTop = 0;
  if (!state.isInverted) flame.scrollToFirstFork();
}

function fillPicker(picker, all, among, keyOf) {
  const weights = new Map();
  for (const thread of among) weights.set(keyOf(thread), (weights.get(keyOf(thread)) ?? 0) + threadWeights[thread.number]);
  picker.replaceChildren(new Option(all, ''));
  for (const [key, weight] of [...weights].sort((a, b) => b[1] - a[1])) {
    picker.append(new Option(`${key} ${percent(share(weight, source.total[0]))}`, key));
  }
}

const pickedProcesses = () => threads.filter((thread) => [processKey(thread), ''].includes(byId('process').value));

function pickThread() {
  state.isPicked = new Uint8Array(labels.length);
  for (const thread of pickedProcesses()) state.isPicked[thread.number] = [threadKey(thread), ''].includes(byId('thread').value);
  state.tree = buildTree(state.isPicked);
  state.rows = functionRows(state.tree, state.isPicked);
  showFlame();
  search();
}

function pickProcess() {
  fillPicker(byId('thread'), 'All threads', pickedProcesses().filter((thread) => thread.tid), threadKey);
  pickThread();
}

function invert() {
  state.isInverted = !state.isInverted;
  showFlame();
}

function onKey(event) {
  if (event.key === 'Escape') flame.zoom(0);
  if (event.target.matches('input, select') || event.ctrlKey || event.metaKey) return;
  if (event.key === 'i') invert();
  if (event.key === '/') {
    event.preventDefault();
    byId('search').focus();
  }
}

for (let node = 1; node < source.count; node++) threadWeights[source.thread[node]] += source.self[node];
document.documentElement.classList.toggle('dark', matchMedia('(prefers-color-scheme: dark)').matches);
byId('quality').textContent = isDiff ? `Before: ${data.before}. After: ${data.quality}.` : `${data.quality}${data.seconds ? `, in ${data.seconds} s` : ''}`;
if (data.total) byId('quality').append(`${isDiff ? '' : '.'} Total: ${data.total}`);
showLegend(
  byId('legend'),
  isDiff
    ? [{ colour: 'more', tier: 'a larger share than before' }, { colour: 'less', tier: 'a smaller share' }]
    : labels.filter((label) => label.colour !== 'process').map(({ colour, tier }) => ({ colour, tier: colour === 'marker' ? 'not seen' : tier })),
);
if (!isDiff && labels.some((label) => label.isInlined)) byId('legend').append('Inlined frames are fainter.');
showTimeline();
fillPicker(byId('process'), 'All processes', threads, processKey);
pickProcess();
byId('code-panel').hidden = !data.code.length;
if (data.code.length) showCode(data.code[0][0]);

byId('process').onchange = pickProcess;
byId('thread').onchange = pickThread;
byId('search').oninput = search;
byId('invert').onclick = invert;
byId('reset').onclick = () => flame.zoom(0);
byId('theme').onclick = () => {
  document.documentElement.classList.toggle('dark');
  flame.draw();
};
addEventListener('keydown', onKey);
addEventListener('resize', () => flame.zoom(flame.zoomed));
