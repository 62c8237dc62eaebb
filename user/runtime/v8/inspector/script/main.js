// Runs once on the target's main thread: before the program in a Node that jitprof starts, and
// through the inspector's port in a running one. It starts the thread of worker.js.
'use strict';

/**
 * @typedef {object} Settings
 * @property {string} workerSource
 * @property {string | number} address jitprof's socket: a path, or a port on the loopback interface
 * @property {string} secret tells jitprof from a later owner of that port
 *
 * @typedef {object} WorkerData
 * @property {string | number} address
 * @property {string} secret
 * @property {boolean} ownsConsole no debugger of the user's can be interested in it
 * @property {Int32Array} started these three are counters that the worker raises
 * @property {Int32Array} progress
 * @property {Int32Array} ended
 */

const OLDEST_NODE = 18;
const MAX_SILENCE_MS = 15000;

/**
 * Gives jitprof a last look at the heap, for as long as it keeps reading.
 * @param {import('worker_threads').Worker} worker
 * @param {WorkerData} counters
 */
function waitForWorker(worker, { progress, ended }) {
  let seen;
  worker.postMessage('exiting');
  do {
    seen = Atomics.load(progress, 0);
  } while (Atomics.wait(ended, 0, 0, MAX_SILENCE_MS) === 'timed-out' && seen !== Atomics.load(progress, 0));
  // This wait takes the interrupt that drops the session. Node would announce one that is still open.
  Atomics.wait(ended, 0, 1, 1);
}

function newCounter() {
  return new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
}

/** @param {Settings} settings */
function startWorker({ workerSource, address, secret }) {
  const { Worker, isMainThread } = require('worker_threads');
  if (!isMainThread || parseInt(process.versions.node, 10) < OLDEST_NODE) return;
  // These read NODE_OPTIONS and claim a version of Node, but would wait for jitprof in vain.
  if (process.versions.deno || process.versions.bun) return;
  const ownsConsole = !require('inspector').url();
  /** @type {WorkerData} */
  const workerData = { address, secret, ownsConsole, started: newCounter(), progress: newCounter(), ended: newCounter() };
  // The worker gets none of the program's options, preloaded modules or streams.
  const worker = new Worker(workerSource, { eval: true, workerData, env: {}, execArgv: [], stdout: true, stderr: true });
  const onExit = () => waitForWorker(worker, workerData);

  worker.on('error', () => {}).on('exit', () => process.off('exit', onExit));
  worker.on('message', () => worker.postMessage('running'));
  worker.unref();
  process.on('exit', onExit);
  // A started program is sampled from its first line.
  if (typeof address === 'string') Atomics.wait(workerData.started, 0, 0, MAX_SILENCE_MS);
}

/** @param {Settings} settings */
module.exports = (settings) => {
  try {
    startWorker(settings);
  } catch {
    // The program must not notice. jitprof does, as the worker never connects.
  }
};
