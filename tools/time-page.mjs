// Measures a page in headless Chromium: node tools/time-page.mjs PAGE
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

async function report(title, measure) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) times.push(Math.round(await measure(round)));
  times.sort((a, b) => a - b);
  console.log(`${title}: median ${times[ROUNDS >> 1]} ms, at most ${times.at(-1)} ms`);
}

const [file] = process.argv.slice(2);
const browser = await Browser.start();
try {
  console.log(`size: ${(statSync(file).size / 1e6).toFixed(2)} MB`);
  await report('opening', async () => {
    await browser.load(file);
    return browser.run(timeToPaint);
  });
  const end = await browser.run(() => document.getElementById('until').valueAsNumber);
  for (const [title, view] of Object.entries(VIEWS)) await report(title, (round) => browser.run(timeToPaint, view(end * (1 - round / 100))));
} finally {
  browser.close();
}
