// Drives a page in headless Chromium, over the DevTools protocol on a pipe.
const { spawn } = require('child_process');
const { mkdtempSync } = require('fs');
const { tmpdir } = require('os');
const path = require('path');

const FLAGS = ['--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
  '--disable-component-update', '--disable-sync', '--remote-debugging-pipe', '--window-size=1400,1000'];

async function openPage(file) {
  const profile = mkdtempSync(path.join(tmpdir(), 'chromium-'));
  const flags = [...FLAGS, `--user-data-dir=${profile}`, ...(process.getuid() === 0 ? ['--no-sandbox'] : [])];
  const browser = spawn('chromium', flags, { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
  const waiting = new Map();
  const problems = [];
  let unread = '';
  let lastId = 0;
  let sessionId;

  browser.stdio[4].setEncoding('utf8').on('data', (chunk) => {
    const messages = (unread + chunk).split('\0');
    unread = messages.pop();
    for (const message of messages.map((text) => JSON.parse(text))) {
      if (message.method === 'Runtime.exceptionThrown') problems.push(JSON.stringify(message.params));
      if (message.method === 'Network.requestWillBeSent' && message.params.type !== 'Document') problems.push(message.params.request.url);
      waiting.get(message.id ?? message.method)?.(message.result);
    }
  });
  const next = (key) => new Promise((resolve) => waiting.set(key, resolve));
  const send = (method, params = {}) => {
    browser.stdio[3].write(`${JSON.stringify({ id: ++lastId, method, params, sessionId })}\0`);
    return next(lastId);
  };

  const { targetId } = await send('Target.createTarget', { url: 'about:blank' });
  ({ sessionId } = await send('Target.attachToTarget', { targetId, flatten: true }));
  for (const domain of ['Page', 'Runtime', 'Network']) await send(`${domain}.enable`);
  await Promise.all([next('Page.loadEventFired'), send('Page.navigate', { url: `file://${path.resolve(file)}` })]);

  const evaluate = async (expression) => (await send('Runtime.evaluate', { expression, returnByValue: true })).result.value;
  return {
    problems,
    evaluate,
    text: (id) => evaluate(`document.getElementById('${id}').textContent`),
    type: (text) => send('Input.insertText', { text }),
    async press(key) {
      for (const type of ['keyDown', 'keyUp']) await send('Input.dispatchKeyEvent', { type, key });
    },
    // At a fraction of the element's width, and a number of pixels from its top.
    async click(selector, across = 0.5, down = 8) {
      const box = await evaluate(`document.querySelector('${selector}').getBoundingClientRect().toJSON()`);
      for (const type of ['mousePressed', 'mouseReleased']) {
        await send('Input.dispatchMouseEvent', { type, x: box.x + box.width * across, y: box.y + down, button: 'left', clickCount: 1 });
      }
    },
    close: () => browser.kill(),
  };
}

module.exports = { openPage };
