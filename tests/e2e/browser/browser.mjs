// Drives a page in headless Chromium, over the DevTools protocol on a pipe.
import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const FLAGS = ['--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
  '--disable-component-update', '--disable-sync', '--remote-debugging-pipe'];
const SHIFT = 8;
const PATIENCE_MS = 60_000;

export class Browser {
  /** Exceptions, errors on the console, and requests for anything but the page. */
  problems = [];
  #waiting = new Map();
  #lastId = 0;

  static async start() {
    const browser = new Browser();
    const { targetId } = await browser.send('Target.createTarget', { url: 'about:blank' });
    browser.sessionId = (await browser.send('Target.attachToTarget', { targetId, flatten: true })).sessionId;
    for (const domain of ['Page', 'Runtime', 'Network', 'Log']) await browser.send(`${domain}.enable`);
    return browser;
  }

  constructor() {
    const profile = mkdtempSync(path.join(tmpdir(), 'chromium-'));
    const flags = [...FLAGS, `--user-data-dir=${profile}`, ...(process.getuid() === 0 ? ['--no-sandbox'] : [])];
    let unread = '';
    this.process = spawn('chromium', flags, { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
    this.process.on('close', () => rmSync(profile, { recursive: true, force: true, maxRetries: 5 }));
    this.process.stdio[4].setEncoding('utf8').on('data', (chunk) => {
      const messages = (unread + chunk).split('\0');
      unread = messages.pop();
      for (const message of messages) this.#receive(JSON.parse(message));
    });
  }

  #receive({ id, method, params, result, error }) {
    if (error) this.problems.push(error.message);
    if (method === 'Runtime.exceptionThrown') this.problems.push(params.exceptionDetails.exception?.description);
    if (method === 'Log.entryAdded' && params.entry.level === 'error') this.problems.push(params.entry.text);
    if (method === 'Network.requestWillBeSent' && params.type !== 'Document' && !params.request.url.startsWith('blob:')) {
      this.problems.push(params.request.url);
    }
    this.#waiting.get(id ?? method)?.(result);
  }

  #next(key) {
    return new Promise((resolve) => this.#waiting.set(key, resolve));
  }

  send(method, params = {}) {
    this.process.stdio[3].write(`${JSON.stringify({ id: ++this.#lastId, method, params, sessionId: this.sessionId })}\0`);
    return this.#next(this.#lastId);
  }

  /** Loads a file afresh. Its name may be followed by a "#" and a view. */
  async load(file, { width = 1280, height = 800, scheme = 'light' } = {}) {
    await this.send('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: width < 600 });
    await this.send('Emulation.setEmulatedMedia', { features: [{ name: 'prefers-color-scheme', value: scheme }] });
    for (const url of ['about:blank', `file://${path.resolve(file)}`]) {
      await Promise.all([this.#next('Page.loadEventFired'), this.send('Page.navigate', { url })]);
    }
  }

  /** Calls a function in the page, with arguments and a result that can be written as JSON. */
  async run(work, ...values) {
    const expression = `(${work})(...${JSON.stringify(values)})`;
    const { result, exceptionDetails } = await this.send('Runtime.evaluate', { expression, returnByValue: true, awaitPromise: true });
    if (exceptionDetails) throw new Error(`${exceptionDetails.exception.description} in ${expression}`);
    return result.value;
  }

  async until(holds, ...values) {
    for (const deadline = Date.now() + PATIENCE_MS; !(await this.run(holds, ...values)); await sleep(20)) {
      if (Date.now() > deadline || this.problems.length) throw new Error(`waited in vain for ${holds} ${this.problems}`);
    }
  }

  text(selector) {
    return this.run((wanted) => document.querySelector(wanted).textContent, selector);
  }

  type(text) {
    return this.send('Input.insertText', { text });
  }

  async press(key, { shift = false } = {}) {
    for (const type of ['keyDown', 'keyUp']) await this.send('Input.dispatchKeyEvent', { type, key, modifiers: shift * SHIFT });
  }

  /** Presses the mouse at one fraction of an element's width and releases it at another, `down` pixels from its top. */
  async drag(selector, from, to, { down = 8, shift = false } = {}) {
    const box = await this.run((wanted) => {
      document.querySelector(wanted).scrollIntoView({ block: 'nearest' });
      return document.querySelector(wanted).getBoundingClientRect().toJSON();
    }, selector);
    for (const [type, across] of [['mousePressed', from], ['mouseMoved', to], ['mouseReleased', to]]) {
      const place = { x: box.x + box.width * across, y: box.y + Math.min(down, box.height - 1) };
      await this.send('Input.dispatchMouseEvent', { type, ...place, button: 'left', clickCount: 1, modifiers: shift * SHIFT });
    }
  }

  click(selector, across = 0.5, down = 8) {
    return this.drag(selector, across, across, { down });
  }

  back() {
    return this.run(() => new Promise((resolve) => {
      addEventListener('popstate', () => resolve(), { once: true });
      history.back();
    }));
  }

  async screenshot(file) {
    writeFileSync(file, (await this.send('Page.captureScreenshot')).data, 'base64');
  }

  close() {
    this.process.kill();
  }
}
