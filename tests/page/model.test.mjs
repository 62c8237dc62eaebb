// The page's model, without a DOM. It writes files in the current directory.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { formatAddress, parseAddress } from '../../user/format/html/page/model/address.mjs';
import { leadingBursts } from '../../user/format/html/page/model/bursts.mjs';
import { coloursOfKinds } from '../../user/format/html/page/model/colours.mjs';
import { detailsOf, sortedRows } from '../../user/format/html/page/model/functions.mjs';
import { layOut, MERGED, pathsToMatches } from '../../user/format/html/page/model/graph.mjs';
import { keysAfterTick } from '../../user/format/html/page/model/threads.mjs';
import { emptyTrack, fillTracks, heightsOf, layersOfLeaves, trackOfTimeline } from '../../user/format/html/page/model/tracks.mjs';
import { captionsOf, partsOfName, percent, ticksBetween, titleOf } from '../../user/format/html/page/model/words.mjs';
import { jitprof, modelOf, samplesOf, writePprof } from './profiles.mjs';

const modelOfSamples = (samples, options) => modelOf('report', writePprof('model.pb', samples, options));

const sharesByName = ({ names }, { functions }) =>
  Object.fromEntries(functions.rows.map(({ name, self, total }) => [names[name], [...self, ...total]]));

const boxesOf = ({ names }, { graph, zoom }, minWidth = 0) =>
  layOut(graph.subject, zoom, minWidth).rows.map((row) => row.map((box) => `${names[box.name] ?? '...'} ${box.weights}`).join(', '));

test('a recursive function counts once in a stack, and a process may have its name', async () => {
  const { profile, sceneAt } = await modelOfSamples(samplesOf({ 'app;walk;walk;visit;walk': 3, 'app;visit': 1 }));
  assert.deepEqual(sharesByName(profile, sceneAt('')), { app: [0, 100], walk: [75, 75], visit: [25, 100] });
});

test('without the engine, a sample goes to its nearest own frame or to a marker', async () => {
  const { profile, sceneAt } = await modelOfSamples(samplesOf({
    'start@native;main;map@builtin;each;malloc@native': 5, 'start@native;main;write@native;sys_write@kernel': 3, 'start@native': 2,
  }));
  assert.deepEqual(sharesByName(profile, sceneAt('')), { main: [30, 80], each: [50, 50], '[engine]': [20, 20] });
  assert.deepEqual(boxesOf(profile, sceneAt('')), ['all 8', 'app 8', 'main 8', 'each 5']);
  assert.deepEqual(sceneAt('').undrawn.map((name) => profile.names[name]), ['[engine]']);
  assert.deepEqual(sharesByName(profile, sceneAt('#frames=all')).main, [0, 80]);
});

test('a wait in a lock counts for its caller, as in the text view', async () => {
  const stack = 'Bank.transfer;sun.misc.Unsafe.park;futex@kernel';
  const { profile, sceneAt } = await modelOfSamples([{ stack, count: 3, state: 'sleeping' }, { stack, count: 1, state: 'running' }]);
  assert.deepEqual(sharesByName(profile, sceneAt('')), { 'Bank.transfer': [75, 100], 'sun.misc.Unsafe.park': [25, 100] });
  assert.deepEqual(sharesByName(profile, sceneAt('#frames=all')).futex, [100, 100]);
});

test('a page that was narrowed keeps its markers, and says what it lacks', async () => {
  writePprof('model.pb', samplesOf({ main: 2, 'schedule@kernel': 2, dropped: 4 }));
  const { profile, sceneAt } = await modelOf('report', 'model.pb', '--own', '--ignore', 'dropped');
  assert.deepEqual(sharesByName(profile, sceneAt('')), { main: [50, 50], '[kernel]': [50, 50] });
  assert.match(profile.recordings[0].note, /kept 50.0%/);
});

test('a box has the tier with the largest sum, in either direction', async () => {
  const { profile, sceneAt } = await modelOfSamples(samplesOf({ 'f@sparkplug#1': 4, 'f#1': 3, 'f#2': 3 }));
  for (const [address, depth] of [['', 2], ['#from=leaves', 1]]) {
    const [box] = layOut(sceneAt(address).graph.subject, [], 0).rows[depth];
    assert.equal(profile.kinds[box.kind].name, 'turbofan');
    assert.equal(box.mix[box.kind], 6);
  }
});

test('a zoom holds in the other direction, and stops where it has no samples', async () => {
  const { profile, sceneAt, numbersOf } = await modelOfSamples(samplesOf({ 'main;parse;scan': 5, 'main;parse': 1, 'main;draw;scan': 4 }));
  const path = (...names) => numbersOf(...names).map((name) => name.toString(36)).join('.');
  assert.equal(boxesOf(profile, sceneAt(`#from=leaves&zoom=${path('app', 'main', 'parse')}`))[1], 'scan 5, parse 1');
  assert.equal(boxesOf(profile, sceneAt(`#leaf-zoom=${path('scan')}`))[3], 'parse 5, draw 4');
  assert.deepEqual(boxesOf(profile, sceneAt(`#from=leaves&leaf-zoom=${path('scan', 'main')}`)).slice(1, 3), ['scan 9', 'parse 5, draw 4']);
  assert.deepEqual(boxesOf(profile, sceneAt('#zoom=zzz.-1.!')), boxesOf(profile, sceneAt('')));
});

test('matches inside a merged box show in it, and can be reached', async () => {
  const { sceneAt, numbersOf } = await modelOfSamples(samplesOf({ 'main;big': 996, 'main;a;needle;needle': 2, 'main;b;needle': 1, 'main;c': 1 }));
  const { graph: { subject }, isMatch } = sceneAt('', /needle/);
  const merged = layOut(subject, [], 0.01).rows[3].at(-1);
  assert.deepEqual([merged.name, merged.weights, merged.matched], [MERGED, [4], 0.75]);
  assert.deepEqual(pathsToMatches(subject, isMatch).paths, ['a', 'b'].map((name) => numbersOf('app', 'main', name, 'needle')));
  assert.deepEqual(pathsToMatches(sceneAt('#from=leaves', /needle/).graph.subject, isMatch).paths, [numbersOf('needle')]);
});

test("a function's callers, callees and lines count a sample once", async () => {
  const { profile, sceneAt, numbersOf } = await modelOfSamples(samplesOf({ 'main;f#7;f#7;f#9': 5, 'main;g;f#9;h': 3, 'main;f#9;read@native': 2 }));
  const { tree, sides } = sceneAt('');
  const details = detailsOf(profile, tree, sides, numbersOf('f')[0]);
  const named = (parts) => parts.map(({ key, shares }) => `${profile.names[key]} ${shares}`);
  assert.deepEqual([details.callers, details.callees, details.engine].map(named), [['main 70', 'f 50', 'g 30'], ['f 50', 'h 30'], ['read 20']]);
  assert.deepEqual(details.lines, [{ key: 9, shares: [100] }, { key: 7, shares: [50] }]);
  assert.deepEqual(details.selfLines, [{ key: 9, shares: [70] }]);
});

test('a range cuts a span at the same sample as --since and --until', async () => {
  const { sceneAt } = await modelOfSamples([{ stack: 'sleep', at: 100, span: 997.003, count: 101 }, { stack: 'work', at: 500 }]);
  for (const [since, until] of [[0, 0.1], [0.1, 0.100001], [0.10997, 0.5], [0.109971, 0.500001], [0.5, 1.097003], [1.097003, 2]]) {
    const counted = since ? jitprof('report', 'model.pb', '--since', `+${since}s`, '--until', `+${until}s`, '-f', 'folded') : '';
    const all = counted.split('\n').reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    assert.equal(sceneAt(`#range=${since}-${until}`).sides[0].all, all, `from ${since} to ${until}`);
  }
});

test('a range is compared with another or with the rest, but not with nothing', async () => {
  const { profile, sceneAt } = await modelOfSamples(['a', 'a', 'b', 'b'].map((stack, index) => ({ stack, at: 1000 * index })));
  assert.deepEqual(sharesByName(profile, sceneAt('#range=1-3&before=0-1')).a, [50, 100, 50, 100]);
  assert.deepEqual(sharesByName(profile, sceneAt('#range=0-2&before=rest')).b, [0, 100, 0, 100]);
  assert.equal(sceneAt('#range=1-3&before=7-8').missing, 'before');
});

test('a diff puts the largest change first, and matches threads by name', async () => {
  writePprof('before.pb', [...samplesOf({ gone: 6, kept: 4 }, { pid: 1 }), { stack: 'other', thread: 'old', pid: 1, tid: 2, count: 10 }]);
  writePprof('after.pb', samplesOf({ added: 2, kept: 8 }, { pid: 7 }));
  const { profile, sceneAt } = await modelOf('diff', 'before.pb', 'after.pb');
  const { functions } = sceneAt('#thread=app/main');
  assert.deepEqual(sortedRows(functions.rows, 'self', profile.names).map(({ name, self }) => [profile.names[name], ...self]),
    [['gone', 0, 60], ['kept', 80, 40], ['added', 20, 0]]);
  assert.equal(sceneAt('#thread=app/old').missing, 'after');
  assert.equal(boxesOf(profile, sceneAt('#thread=app/main&shape=before'))[2], 'gone 0,6, kept 8,4');
});

test('threads that never ran are left out until they are chosen', async () => {
  const { threads, sceneAt } = await modelOfSamples([
    { stack: 'park', at: 0, span: 990, count: 100, tid: 11, state: 'sleeping' },
    { stack: 'poll', at: 0, span: 490, count: 50, state: 'sleeping' },
    { stack: 'work', at: 500, span: 490, count: 50, state: 'running' },
  ], { seconds: 1 });
  assert.deepEqual(threads.list.map(({ key, hasRun }) => [key, hasRun]), [['app-10/10', true], ['app-10/11', false]]);
  assert.deepEqual(['', '#thread=app-10'].map((address) => sceneAt(address).sides[0].all), [100, 200]);
  assert.deepEqual(keysAfterTick(threads, [], [threads.list[1]], true), ['app-10/11']);
  assert.deepEqual(keysAfterTick(threads, ['app-10/11'], [threads.list[0]], true), ['app-10']);
  assert.deepEqual(keysAfterTick(threads, ['app-10'], [threads.list[1]], false), ['app-10/10']);
});

test('a track has all the weight of its window, by the nearest tier', async () => {
  const { profile } = await modelOfSamples([
    { stack: 'f@sparkplug;enter@builtin;read@native', at: 5, span: 490, count: 50 }, { stack: 'f', at: 505, span: 490, count: 50 },
  ]);
  const track = emptyTrack(profile, 4);
  const ofLeaf = { layer: layersOfLeaves(profile), isMarked: () => false, tracks: () => [track] };
  fillTracks(profile.times, 10_000, { since: 0, until: 1e6 }, ofLeaf);
  assert.deepEqual([...heightsOf(track)], [25, 25, 25, 25]);
  assert.deepEqual([...track.layers[profile.kinds.findIndex(({ name }) => name === 'sparkplug')]], [25, 25, 0, 0]);
});

test('a stall is the only burst in a thread that is always busy', async () => {
  let seed = 1;
  const usual = () => `loop;${['parse', 'parse', 'route', 'render', 'render', 'render', 'log'][(seed = (seed * 48271) % 2147483647) % 7]}`;
  const stackAt = (index) => (index >= 600 && index < 615 ? `loop;timer;rebuild;${index % 2 ? 'hash' : 'copy'}` : usual());
  const { profile, sceneAt } = await modelOfSamples(Array.from({ length: 1000 }, (_, index) => ({ stack: stackAt(index), at: 10 * index })));
  const bursts = leadingBursts(sceneAt('').bursts, { since: 0, until: 10e6 }, [true], 4);
  assert.deepEqual(bursts.map(({ name, since, until }) => [profile.names[name], since, until]), [['rebuild', 6_000_000, 6_140_001]]);
});

test('samples weigh their values, also in a range', async () => {
  const { profile, sceneAt } = await modelOfSamples([{ stack: 'slow', at: 0, span: 800, count: 9, value: 90 }, { stack: 'burst', at: 900, value: 910 }]);
  assert.deepEqual(sharesByName(profile, sceneAt('')), { slow: [9, 9], burst: [91, 91] });
  assert.equal(sceneAt('#range=0.45-1').sides[0].all, 950);
});

test('a long timeline without times gets wider columns', async () => {
  const steps = [...Array(24_000).keys()];
  const { profile } = await modelOfSamples([{ stack: 'f' }], { extras: `timeline { step: [${steps}] count: [${steps.map(() => 1)}] }` });
  assert.deepEqual([...heightsOf(trackOfTimeline(profile, profile.timeline.entries))], Array(240).fill(100));
  assert.equal(profile.timeline.step, 10e6);
});

test('weights past 32 bits and a profile without samples are read', async () => {
  writeFileSync('model.folded', 'app;big 9000000000000\napp;small 1\n');
  assert.equal((await modelOf('report', 'model.folded')).sceneAt('').sides[0].all, 9_000_000_000_001);
  const { profile, threads, sceneAt } = await modelOf('report', 'model.folded', '--focus', 'nothing');
  assert.deepEqual(boxesOf(profile, sceneAt('')), ['all 0']);
  assert.equal(titleOf(profile, threads), 'samples');
});

test('a view survives its address, and nonsense gives the opening view', () => {
  const view = {
    range: { since: 1_234_567, until: 2_000_000 }, baseline: 'rest', window: { since: 1, until: 3e9 }, threads: ['a&b=c/1', '#%'],
    hasEngine: true, isInverted: true, hasEarlierShape: true, zoom: [0, 36, 99999], invertedZoom: [0],
    search: '(a+ b)', chosen: '</script> \u00e9', order: 'total', theme: 'dark',
  };
  assert.deepEqual(parseAddress(formatAddress(view)), view);
  assert.deepEqual(parseAddress('#range=2-1&window=x&before=rest&sort=constructor&theme=%'), parseAddress(''));
  assert.equal(formatAddress(parseAddress('')), '#');
});

test('a name keeps what tells it from its neighbours', () => {
  for (const [name, main, place] of [
    ['com.sun.tools.javac.comp.Attr.attribTree', 'Attr.attribTree', 'com.sun.tools.javac.comp'],
    ['[inlined] in java.util.HashMap.get', '[inlined] in HashMap.get', 'java.util'],
    ['send /srv/node_modules/express/lib/response.js:123', 'send', 'response.js:123 in \u2026/express/lib'],
    ['v8::internal::Table<v8::Key<int>>::Find', 'Table<\u2026>::Find', 'v8::internal::Table<v8::Key<int>>::Find'],
    ['std::operator<<', 'operator<<', 'std'],
    ['net/http.(*conn).serve', 'http.(*conn).serve', 'net'],
    ['memcpy', 'memcpy', ''],
  ]) assert.deepEqual(partsOfName(name), { main, place });
  assert.deepEqual(captionsOf('java.util.HashMap.get'), ['HashMap.get', 'get']);
  assert.deepEqual(captionsOf('(anonymous) /app/a.js:5'), ['(anonymous) a.js:5', 'a.js:5']);
});

test('shares are rounded as printf rounds them, and ticks are round', () => {
  assert.deepEqual([6.25, -6.25, 18.75, 0.25, 1.26].map(percent), ['6.2%', '-6.2%', '18.8%', '0.2%', '1.3%']);
  assert.deepEqual(ticksBetween(5_930_000, 6_080_000, 4).map(({ text }) => text), ['5.95 s', '6 s', '6.05 s']);
  assert.deepEqual(ticksBetween(0, 3600e6, 3).map(({ text }) => text), ['0 min', '20 min', '40 min']);
});

test('tiers of one level have colours of their own', () => {
  const kinds = ['c2', 'turbofan', 'wasm', 'tier1'].map((name) => ({ level: 'optimized', name, runtime: 'any' }));
  for (const isDark of [false, true]) assert.equal(new Set(coloursOfKinds(kinds, isDark)).size, kinds.length);
});
