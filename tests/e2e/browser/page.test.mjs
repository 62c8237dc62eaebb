// The page in Chromium. page.test.sh has made the recordings, in the current directory.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { after, afterEach, test } from 'node:test';
import { jitprof, samplesOf, writePprof } from '../../page/profiles.mjs';
import { Browser } from './browser.mjs';

const ROW = 18;
const SMALL = samplesOf({ 'main;parse;scan#3': 50, 'main;parse': 10, 'main;render;scan#4': 20, 'main;render;write@native': 20 });
const PHONE = { width: 390, height: 800 };

const browser = await Browser.start();
after(() => browser.close());
afterEach(() => assert.deepEqual(browser.problems.splice(0), []));

async function load(address, screen) {
  await browser.load(address, screen);
  await browser.until(() => !document.getElementById('page').hidden);
}

function open(words, { view = '', ...screen } = {}) {
  jitprof(...words, '-o', 'page.html');
  return load(`page.html${view}`, screen);
}

const openSamples = (samples, options) => open(['report', writePprof('page.pb', samples)], options);
const address = () => browser.run(() => location.hash);
const field = async (name) => new URLSearchParams((await address()).slice(1)).get(name);
const chosen = () => browser.run(() => document.getElementById('chosen').title);
const scrollOfGraph = () => browser.run(() => document.getElementById('viewport').scrollTop);
const count = (selector) => browser.run((wanted) => document.querySelectorAll(wanted).length, selector);
const clickBox = async (depth, across) => browser.click('#flame', across, (depth + 0.5) * ROW - await scrollOfGraph());
const clickRow = (name) => browser.click(`#rows [title="${name}"]`, 0.05);

/** The rows of the table, or the parts of a list, as "share share name". */
const rows = (selector = '#rows tr') => browser.run((wanted) => [...document.querySelectorAll(wanted)].map((row) =>
  [...[...row.querySelectorAll('.share')].map((cell) => cell.textContent), row.querySelector('.name')?.title ?? row.lastChild.textContent].join(' ')), selector);

async function allRows() {
  await browser.run(() => {
    while (!document.getElementById('more').hidden) document.getElementById('more').click();
  });
  return rows();
}

/** The rows with so many shares in a text view, in the same form. */
const rowsOfText = (text, shares) =>
  [...text.matchAll(new RegExp(`^((?: +[-+]?[\\d.]+%){${shares}})  (?![\\d.]+%)(\\S.*)$`, 'gm'))].map(([, cells, name]) => `${cells.trim().replace(/ +/g, ' ')} ${name}`);

/** The text view leaves out the rows that round to nothing. */
async function assertRowsAre(words, shares = 2) {
  const shown = (row) => /[1-9]/.test(row.split(' ').slice(0, shares).join());
  const expected = rowsOfText(jitprof(...words), shares).filter(shown);
  assert.ok(expected.length);
  assert.deepEqual((await allRows()).filter(shown).sort(), expected.sort());
}

const samplesInFolded = (...words) =>
  jitprof('report', ...words, '-f', 'folded').split('\n').reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
const samplesInPage = async () => parseInt((await browser.text('#scope')).replaceAll(',', ''));

async function search(text) {
  await browser.run(() => document.getElementById('search').select());
  await browser.type(text);
  await browser.until(() => !document.getElementById('matched').textContent.startsWith('Searching'));
}

/** A canvas's colour at a fraction of its width and so many pixels down. */
const pixel = (id, across, down) => browser.run((wanted, x, y) => {
  const canvas = document.getElementById(wanted);
  return canvas.getContext('2d').getImageData(canvas.width * x, y, 1, 1).data.join();
}, id, across, down);

/** The legend's colours by their titles, and that of matches, as pixels. */
const colours = () => browser.run(() => {
  const context = new OffscreenCanvas(1, 1).getContext('2d');
  const paint = (colour) => {
    context.fillStyle = colour;
    context.fillRect(0, 0, 1, 1);
    return context.getImageData(0, 0, 1, 1).data.join();
  };
  const keys = [...document.querySelectorAll('#legend i')].map((key) => [key.parentNode.textContent, paint(getComputedStyle(key).backgroundColor)]);
  return { ...Object.fromEntries(keys), match: paint(getComputedStyle(document.body).getPropertyValue('--match')) };
});

/** All that the user sees of a view. */
const picture = () => browser.run(() => ({
  text: document.getElementById('page').innerText,
  inputs: [...document.querySelectorAll('input')].filter((input) => input.checkVisibility()).map((input) => [input.value, input.checked]),
  pressed: [...document.querySelectorAll('[aria-pressed="true"]')].map((button) => button.id),
  canvases: [...document.querySelectorAll('canvas')].map((canvas) => canvas.toDataURL()),
}));

/** Three seconds of three threads, each in a tier of its own. */
const THREADS = [0, 1, 2].flatMap((second) => [
  { stack: `serve;step${second}`, tid: 10, thread: 'main' },
  { stack: 'work@sparkplug', tid: 11, thread: 'worker' },
  { stack: 'flush@interpreter;write@native', tid: 12, thread: 'logger' },
].map((sample) => ({ ...sample, at: 1000 * second + 5, span: 990, count: 100 })));

test("a server's stall shows on opening, and one drag puts its function on top", async () => {
  await open(['report', 'stall.pb.gz']);
  const [since, until] = readFileSync('stalled', 'utf8').split(' ').map(Number);
  const [from, to] = await browser.run((times) => {
    const [{ start }] = JSON.parse(document.getElementById('recordings').textContent);
    return times.map((time) => (time - start / 1e6) / document.getElementById('until').valueAsNumber);
  }, [since, until]);
  assert.match(await browser.text('#bursts'), /ms stall/);

  await browser.drag('#tracks', from, to);
  assert.match((await rows())[0], /% stall /);
  const options = (await browser.text('#range-options')).split(' ');
  const [first, last] = (await field('range')).split('-');
  assert.equal(await samplesInPage(), samplesInFolded('stall.pb.gz', ...options));
  await assertRowsAre(['report', 'stall.pb.gz', '--own', '--since', `+${first}s`, '--until', `+${last}s`]);

  await browser.click('#clear-range');
  await browser.click('#bursts [title^="stall "]');
  assert.match((await rows())[0], /% stall /);
  assert.match(await chosen(), /^stall /);
});

test("the table has the text view's numbers, with and without the engine", async () => {
  await open(['report', 'stall.pb.gz']);
  assert.match(await browser.text('#quality'), /samples, .* whole/);
  assert.match(await browser.run(() => document.title), /^node.* . cpu . \d{4}-\d\d-\d\d \d\d:\d\d:\d\d . jitprof$/);
  await assertRowsAre(['report', 'stall.pb.gz', '--own']);

  // Without the suffixes, the text view has two rows for a name that the kernel and the C library share.
  const words = ['report', 'stall.pb.gz', '--split', 'kind'];
  await open(words);
  await browser.click('#engine');
  const engine = rowsOfText(jitprof(...words).split('\nFunctions of the engine')[1], 2);
  const shown = new Set(await allRows());
  assert.ok(engine.length > 10);
  assert.deepEqual(engine.filter((row) => !shown.has(row)), []);
});

test('a range of a wall profile has the samples of --since and --until', async () => {
  await open(['report', 'wall.pb.gz']);
  assert.ok((await browser.run(() => document.title)).includes('wall'));
  await browser.click('#threads-chosen');
  await browser.until(() => document.querySelector('.tick.process'));
  // A sample from before the exec has a process of its own.
  for (const key of await browser.run(() => [...document.querySelectorAll('.tick.process input')].map((box) => box.dataset.key))) {
    await browser.click(`#thread-list [data-key="${key}"]`);
  }
  await browser.press('Escape');
  await browser.drag('#tracks', 0.31, 0.77);
  assert.equal(await samplesInPage(), samplesInFolded('wall.pb.gz', ...(await browser.text('#range-options')).split(' ')));
});

test('a second range compares the two', async () => {
  await openSamples(THREADS, { view: '#thread=app-10/10' });
  await browser.drag('#tracks', 0.7, 0.95);
  await browser.drag('#tracks', 0.05, 0.3, { shift: true });
  assert.deepEqual((await rows()).slice(0, 2).sort(),
    ['+100.0% 0.0% 100.0% +100.0% 0.0% 100.0% step2', '-100.0% 100.0% 0.0% -100.0% 100.0% 0.0% step0']);
  await browser.click('#compare-rest');
  assert.equal((await rows()).length, 4);
  await browser.click('#compare');
  await browser.drag('#tracks', 0.6, 0.4);
  assert.match((await rows()).join(), /-100.0% 100.0% 0.0% step1/);
  await browser.click('#window');
  assert.equal(await field('window'), await field('range'));
  assert.match(await browser.text('#axis'), /^2\.\d+ s/);
});

test('several threads can be chosen, and the timeline follows them', async () => {
  await openSamples(THREADS);
  const { sparkplug, turbofan } = await colours();
  await browser.click('#track-names [data-key="app-10/11"]');
  assert.deepEqual([await pixel('tracks', 0.5, 4), await pixel('tracks', 0.5, 36)], [sparkplug, sparkplug]);
  await browser.click('#track-names [data-key="app-10/10"]');
  assert.deepEqual([await pixel('tracks', 0.5, 4), await pixel('tracks', 0.5, 36)], [turbofan, sparkplug]);
  assert.equal(await browser.text('#threads-chosen'), '2 of 3 threads');
  await assertRowsAre(['report', 'page.pb', '--own', '--thread', 'main|worker']);
});

test('it opens on the own code under the frames that all samples share, and a reset returns there', async () => {
  const trunk = ['start@native', ...Array.from({ length: 40 }, (_, depth) => `loader${depth}`)].join(';');
  const deep = Array.from({ length: 40 }, (_, depth) => `deep${depth}`).join(';');
  await openSamples(samplesOf({ [`${trunk};mine;${deep}`]: 6, [`${trunk};map@builtin;other`]: 4, 'idle@native': 10 }));
  assert.equal(await browser.text('#undrawn'), 'Not drawn: [engine] 50.0%');
  const opening = await scrollOfGraph();
  await browser.click('#flame', 0.8, 3.5 * ROW);
  assert.equal(await chosen(), 'other');
  await browser.press('e');
  assert.match(await browser.text('#pointed'), /^20.0% . 4 samples . other/);
  assert.deepEqual(await rows('#callers .part'), ['20.0% map']);
  // The second reset changes nothing but the scroll position.
  for (let round = 0; round < 2; round++) {
    await browser.run(() => document.getElementById('viewport').scrollTo(0, 9999));
    await browser.click('#reset');
    assert.deepEqual([await scrollOfGraph(), await address()], [opening, '']);
  }
});

test('a function shows its callers, callees and lines, from the graph or the table', async () => {
  await openSamples(SMALL);
  await clickBox(4, 0.2);
  const fromGraph = await browser.text('#details');
  assert.deepEqual(await rows('#callers .part'), ['50.0% parse', '20.0% render']);
  assert.deepEqual(await rows('#lines .part'), ['50.0% a.js:3 self 50.0%', '20.0% a.js:4 self 20.0%']);
  await browser.click('#callers [title="render"]', 0.02);
  assert.deepEqual([await rows('#callees .part'), await rows('#engine-work .part')], [['20.0% scan'], ['20.0% write']]);
  await clickRow('scan');
  assert.equal(await browser.text('#details'), fromGraph);
});

test("a recorded function has the text view's callers, and its lines and machine code", async () => {
  await open(['report', 'chain.pb.gz'], { view: '#search=wl_leaf' });
  await browser.click('#next');
  assert.match(await browser.text('#code'), /wl_leaf .*\[turbofan\].*(mul|shl)/s);
  assert.match((await rows('#lines .part'))[0], /% chain.js:\d/);
  const callers = jitprof('report', 'chain.pb.gz', '--own', '--callers', '^wl_leaf').split('Called by')[1].split('Calls')[0];
  assert.deepEqual(await rows('#callers .part'), rowsOfText(callers, 1));
  await browser.click('#reset');
  await browser.click('#rows [title^="wl_leaf"]', 0.05);
  assert.match(await browser.text('#code'), /wl_leaf .*\[turbofan\]/);
});

test('Back undoes each step with its controls, and a link opens the view again', async () => {
  await openSamples(THREADS);
  const steps = [
    () => browser.drag('#tracks', 0.4, 0.9),
    () => browser.click('#track-names [data-key="app-10/10"]'),
    () => search('st'),
    () => clickRow('step1'),
    () => clickBox(2, 0.5),
    () => browser.click('#invert'),
    () => browser.click('#engine'),
    () => browser.click('#headings [data-key="name"]'),
    () => browser.click('#compare-rest'),
    () => browser.click('#theme'),
  ];
  const pictures = [];
  const settled = async () => {
    await browser.click('#title');
    return picture();
  };
  for (const step of steps) {
    pictures.push(await settled());
    await step();
  }
  const [link, last] = [await address(), await settled()];
  for (const earlier of pictures.reverse()) {
    await browser.back();
    assert.deepEqual(await picture(), earlier);
  }
  await load(`page.html${link}`);
  assert.deepEqual(await picture(), last);
});

test('the keys move and zoom, and inverting keeps the zoom', async () => {
  await openSamples(SMALL);
  await clickBox(3, 0.2);
  await browser.press('ArrowDown');
  assert.match(await browser.text('#pointed'), /^50.0% . 50 samples . scan . turbofan 100%/);
  await browser.press('i');
  assert.match(await browser.text('#pointed'), /^60.0% . 60 samples . all in parse/);
  await browser.press('ArrowDown');
  assert.match(await browser.text('#pointed'), /^50.0% . 50 samples . scan/);
  await browser.press('i');
  assert.match(await browser.text('#pointed'), /^60.0% . 60 samples . parse/);
  await browser.press('ArrowUp');
  await browser.press('Enter');
  assert.equal(await browser.text('#unzoom'), '\u00d7 Zoom: main');
  await browser.press('Escape');
  assert.match(await browser.text('#pointed'), /^100.0% . 100 samples . all$/);
});

test('search steps through its matches, also inside merged boxes, and the table leaves its share alone', async () => {
  const thin = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`main;thin${index};${index < 50 ? 'needle' : 'hay'}`, 10]));
  await openSamples(samplesOf({ 'main;needle': 2000, 'main;big': 7000, ...thin }));
  await browser.press('/');
  await browser.type('nee');
  await browser.type('dle');
  assert.equal(await browser.text('#matched'), 'Matched: 25.0% \u00b7 51 places');
  const { match } = await colours();
  const drawn = await Promise.all([0.3, 0.8, 0.92, 0.98].map((across) => pixel('flame', across, 3 * ROW + 2)));
  assert.deepEqual(drawn.map((colour) => colour === match), [false, true, true, false]);
  await browser.press('Enter');
  assert.match(await browser.text('#pointed'), /^20.0% .* needle/);
  await browser.click('#next');
  assert.match(await browser.text('#pointed'), /^0.1% . 10 samples . needle/);
  for (const place of [1, 51]) {
    await browser.click('#previous');
    assert.equal(await browser.text('#matched'), `Matched: 25.0% \u00b7 ${place} of 51`);
  }
  await search('needle|big');
  await clickRow('big');
  assert.match(await browser.text('#matched'), /^Matched: 95.0%/);
});

test('search reports a bad pattern, and a slow one leaves the page usable', async () => {
  await openSamples(samplesOf({ 'com.sun.tools.javac.main.JavaCompiler.compileEverythingThatIsInTheQueue;get(int;futex@native': 1 }));
  await search('get(');
  assert.match(await browser.text('#search-problem'), /^Bad pattern \(unterminated group\)/);
  assert.match(await browser.text('#matched'), /^Matched: 100.0%/);
  await search('futex');
  assert.match(await browser.text('#matched'), /some among the engine frames/);
  await browser.run(() => document.getElementById('search').select());
  await browser.type('(\\w+\\.?)+Attr');
  await browser.click('#invert');
  assert.equal(await field('from'), 'leaves');
  await browser.until(() => document.getElementById('search-problem').textContent.includes('takes too long'));
  await search('^com.*Queue$');
  assert.deepEqual([await browser.text('#search-problem'), (await rows()).length], ['', 1]);
});

test('a diff leads with the largest fall, and a choice of threads keeps both sides', async () => {
  const risen = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`main;risen${index}`, 2]));
  const idle = { stack: 'wait', count: 200, thread: 'timer' };
  writePprof('before.pb', [...samplesOf({ 'main;fell@sparkplug': 700, 'main;same': 100 }, { pid: 1 }), { ...idle, pid: 1, tid: 2 }]);
  writePprof('after.pb', [...samplesOf({ 'main;fell': 100, 'main;same': 100, ...risen }, { pid: 7 }), { ...idle, pid: 7, tid: 8 },
    { stack: 'new', count: 250, process: 'tool', pid: 9 }]);
  await open(['diff', 'before.pb', 'after.pb']);
  assert.equal((await rows())[0], '-62.0% 70.0% 8.0% -62.0% 70.0% 8.0% fell');
  assert.equal(await browser.text('#tiers'), 'Before: sparkplug 100%. After: turbofan 100%.');
  assert.equal(await count('#rows tr:first-child .mix'), 2);
  await assertRowsAre(['diff', 'before.pb', 'after.pb', '--own'], 6);

  await browser.click('#threads-chosen');
  await browser.until(() => document.querySelector('.tick.process'));
  await browser.click('#thread-list [data-key="app/main"]');
  await assertRowsAre(['diff', 'before.pb', 'after.pb', '--own', '--thread', '^main$', '--ignore', '^new$'], 6);
  await browser.click('#thread-list [data-key="app"]');
  assert.ok((await allRows()).includes('+0.0% 10.0% 10.0% +0.0% 10.0% 10.0% same'));
  await load('page.html#thread=tool');
  assert.match(await browser.text('#notice'), /no samples before, so there is nothing to compare/);
  assert.deepEqual(await rows(), ['100.0% 100.0% new']);
});

test("a diff of two recordings has the text view's numbers", async () => {
  await open(['diff', 'chain.pb.gz', 'stall.pb.gz']);
  await assertRowsAre(['diff', 'chain.pb.gz', 'stall.pb.gz', '--own'], 6);
});

test('a box has the colour of the tier with the largest sum, and no two tiers share one', async () => {
  const tiers = ['wasm', 'liftoff', 'maglev', 'interpreter', 'hotspot:c1', 'hotspot:c2', 'hotspot:interpreter', 'hotspot:jni', 'hotspot:stub'];
  const others = Object.fromEntries(tiers.map((tier) => [`g@${tier}`, 1]));
  for (const scheme of ['light', 'dark']) {
    await openSamples(samplesOf({ 'f@sparkplug#1': 40, 'f#1': 30, 'f#2': 30, ...others }), { scheme });
    const legend = await colours();
    assert.equal(await pixel('flame', 0.5, 2.5 * ROW), legend['v8 turbofan']);
    assert.ok(Object.keys(legend).length > tiers.length);
    assert.equal(new Set(Object.values(legend)).size, Object.keys(legend).length);
    assert.equal(await browser.run(() => getComputedStyle(document.body).colorScheme), scheme);
  }
});

test('the table keeps the method at 1280 and 390 pixels, also in a diff', async () => {
  const name = 'com.sun.tools.javac.comp.DeferredAttr$DeferredAttrContext.addDeferredAttrNode';
  writePprof('long.pb', [{ stack: name, at: 0 }, { stack: name, at: 5, tid: 11 }]);
  for (const words of [['report', 'long.pb'], ['diff', 'long.pb', 'long.pb']]) {
    for (const screen of [{ width: 1280 }, PHONE]) {
      await open(words, screen);
      assert.deepEqual(await browser.run((width) => {
        const [main, cell] = ['#rows .main', '#rows .function'].map((selector) => document.querySelector(selector));
        const [inner, outer] = [main, cell].map((part) => part.getBoundingClientRect());
        return [main.textContent, inner.width > 150, inner.right <= outer.right, main.scrollWidth <= main.clientWidth,
          document.documentElement.scrollWidth <= width];
      }, screen.width), [name.replace('com.sun.tools.javac.comp.', ''), true, true, true, true]);
    }
  }
});

test('files without times have a page too', async () => {
  await open(['report', 'version-1.pb.gz'], { view: '#range=0-1' });
  assert.match(await browser.text('#range-hint'), /no time for each sample/);
  assert.equal(await samplesInPage(), samplesInFolded('version-1.pb.gz'));
  assert.ok((await Promise.all([2, 20, 38].map((down) => pixel('tracks', 0.5, down)))).includes((await colours()).turbofan));
  await assertRowsAre(['report', 'version-1.pb.gz', '--own']);

  writeFileSync('inlined.folded', 'app;main;get;[inlined] 60\napp;main;put;[inlined] 30\napp;main;get 10\n');
  await open(['report', 'inlined.folded']);
  assert.equal(await count('#time[hidden]'), 1);
  assert.deepEqual((await rows()).slice(0, 2), ['60.0% 60.0% [inlined] in get', '30.0% 30.0% [inlined] in put']);
});

test('names stay text', async () => {
  const name = '</script><script>window.ran=1</script><img src=x onerror="window.ran=1"> ]]> <!-- \\ \' $& #?';
  const samples = Array.from({ length: 200 }, (_, index) => (
    { stack: index >= 100 && index < 120 ? name : 'usual', at: 10 * index, process: name, thread: name }));
  await openSamples([...samples, { stack: name, at: 0, tid: 11, process: name }]);
  await browser.click('#bursts button');
  await browser.click('#track-names input');
  await browser.click('#threads-chosen');
  await load(`page.html${await address()}`);
  assert.deepEqual([await rows(), await chosen()], [[`100.0% 100.0% ${name}`], name]);
  assert.ok((await browser.run(() => document.title)).startsWith(name));
  assert.deepEqual(await browser.run(() => [window.ran ?? 0, document.images.length]), [0, 0]);
});

test('a heap has live bytes over time, the survivors of a range, lifetimes and retainers', async () => {
  const cells = (selector) => browser.run((wanted) =>
    [...document.querySelectorAll(wanted)].map((row) => [...row.children].map((cell) => cell.textContent).join(' ').trim()), selector);
  await open(['report', 'version-1-heap.pb.gz']);
  assert.match(await browser.text('#heap-summary'), /^Alive: about 220.0 KiB/);
  // The leak is the lowest layer, and is this high only late. Nothing reaches the top early.
  assert.notDeepEqual(await pixel('live', 0.3, 100), await pixel('live', 0.3, 130));
  assert.deepEqual(await pixel('live', 0.9, 100), await pixel('live', 0.3, 130));
  assert.notDeepEqual(await pixel('live', 0.1, 40), await pixel('live', 0.9, 40));
  await browser.drag('#live', 0.2, 0.45);
  assert.deepEqual(await rows(), ['100.0% 100.0% leak', '0.0% 100.0% main']);
  await load('page.html#range=2-6');
  await assertRowsAre(['report', 'version-1-heap.pb.gz', '--own', '--since', '+2s', '--until', '+6s']);
  assert.equal((await cells('#sites tbody tr'))[0], '100.0 KiB +50.0 KiB 100.0 KiB 0.0% - - - Entry in leak');
  assert.deepEqual((await cells('#retainers tbody tr')).slice(-3), ['45.5% 100.0 KiB 400 Cache.KEPT', '\u2192 Object[] element', '\u2192 Entry in leak']);
  await open(['report', 'version-1-heap.pb.gz', '--since', '+10.01s']);
  assert.match(await browser.text('#heap-summary'), /nothing can be told/);
});

test('100,000 stacks open in a small page', async (context) => {
  const lines = Array.from({ length: 100_000 }, (_, index) => {
    const path = (index * 7919) % 100_000;
    const frames = Array.from({ length: 20 }, (__, depth) => `function_${depth}_${depth < 9 ? (path >> (2 * depth)) % 4 : (index + depth) % 500}`);
    return `app;main;${frames.join(';')} 1\n`;
  });
  writeFileSync('large.folded', lines.join(''));
  await open(['report', 'large.folded']);
  context.diagnostic(`opened in ${Math.round(await browser.run(() => performance.now()))} ms`);
  assert.ok(readFileSync('page.html').length < 1e6);
  await browser.press('i');
  assert.match(await browser.text('#pointed'), /100,000 samples/);
});
