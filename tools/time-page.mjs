// Measures a page in headless Chromium, in medians of five: node tools/time-page.mjs PAGE
import { statSync } from 'node:fs';
import { Browser } from '../tests/e2e/browser/browser.mjs';

const ROUNDS = 5;
const VIEWS = {
  'a tenth of the time': (end) => `range=${0.5 * end}-${0.6 * end}`,
  'nine tenths': (end) => `range=${0.05 * end}-${0.95 * end}`,
  'one half against the rest': (end) => `range=0-${0.5 * end}&before=rest`,
  'nine tenths, inverted': (end) => `range=${0.05 * end}-${0.95 * end}&from=leaves`,
  'nine tenths, with the engine': (end) => `range=${0.05 * end}-${0.95 * end}&frames=all`,
  'nine tenths, with a search': (end) => `range=${0.05 * end}-${0.95 * end}&search=get`,
};

/** In the page: goes to a view if one is given, and gives the milliseconds until it is painted. */
async function timeToPaint(view) {
  const start = view ? performance.now() : 0;
  if (view) location.hash = view;
  do await new Promise(requestAnimationFrame);
  while (document.getElementById('page').hidden);
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - start;
}

/** The CPU time of the page's thread, which a busy machine changes less than it does the clock's. */
async function cpuMilliseconds() {
  const { metrics } = await browser.send('Performance.getMetrics');
  return 1000 * metrics.find(({ name }) => name === 'ThreadTime').value;
}

async function report(title, measure, startsProcess = false) {
  const [clock, cpu] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    const before = startsProcess ? 0 : await cpuMilliseconds();
    clock.push(await measure(round));
    cpu.push(await cpuMilliseconds() - before);
  }
  const summary = (times) => `${Math.round(times.sort((a, b) => a - b)[ROUNDS >> 1])} ms (at most ${Math.round(times.at(-1))})`;
  console.log(`${title}: ${summary(clock)}, with ${summary(cpu)} of CPU`);
}

const [file] = process.argv.slice(2);
const browser = await Browser.start();
try {
  await browser.send('Performance.enable');
  console.log(`size: ${(statSync(file).size / 1e6).toFixed(2)} MB`);
  await report('opening', async () => {
    await browser.load(file);
    return browser.run(timeToPaint);
  }, true);
  const end = await browser.run(() => document.getElementById('until').valueAsNumber);
  for (const [title, view] of Object.entries(VIEWS)) await report(title, (round) => browser.run(timeToPaint, view(end * (1 - round / 100))));
} finally {
  browser.close();
}
