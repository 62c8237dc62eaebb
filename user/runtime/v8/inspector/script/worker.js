// Runs in a thread of its own in the target. V8 interrupts the main thread for each request from
// here, so a program that never returns to its event loop is followed too. The session owns V8's
// sampler, and lasts only as long as the connection to jitprof. messages.h describes what is sent.
'use strict';

const { Session } = require('inspector');
const { connect } = require('net');
const { createInterface } = require('readline');
const { BroadcastChannel, parentPort, workerData } = require('worker_threads');

/** @typedef {{ result: any, error: Error | null, time: bigint }} Answer */

const WAKE_UP_MS = 5;

/** @type {import('./main.js').WorkerData} */
const { address, secret, ownsConsole, started, progress, ended } = workerData;
const session = new Session();
const workers = new BroadcastChannel('jitprof');
const socket = typeof address === 'string' ? connect(address) : connect({ port: address, host: '127.0.0.1', noDelay: true });

/** @param {Int32Array} counter */
function raise(counter) {
  Atomics.add(counter, 0, 1);
  Atomics.notify(counter, 0);
}

/** @param {object} message */
function send(message) {
  socket.write(`${JSON.stringify(message)}\n`, () => raise(progress));
}

/**
 * @param {string} method
 * @param {object} [parameters]
 * @returns {Promise<Answer>}
 */
function post(method, parameters) {
  return new Promise((resolve) => {
    // An answer comes as a microtask. One that is queued by an interrupt waits for the next event.
    const timer = setInterval(() => {}, WAKE_UP_MS);

    session.post(method, parameters, (error, result) => {
      clearInterval(timer);
      resolve({ result, error, time: process.hrtime.bigint() });
    });
  });
}

/** @param {Promise<Answer>} request */
async function succeed(request) {
  const answer = await request;
  if (answer.error) throw answer.error;
  return answer;
}

// With any session open, V8 keeps what is passed to console.log alive, for a debugger to show.
function discardConsole() {
  return post(ownsConsole ? 'Runtime.discardConsoleEntries' : 'Runtime.getIsolateId');
}

async function heapSize() {
  return Math.round((await succeed(post('Runtime.getHeapUsage'))).result.usedSize);
}

/** @param {number} samplingInterval */
async function start(samplingInterval) {
  const now = process.hrtime.bigint();
  await discardConsole();
  workers.postMessage(now);
  // V8 has only one sampler. To share it would be to end it for its owner.
  if (!(await post('HeapProfiler.getSamplingProfile')).error) throw new Error('another heap profiler is at work in it');
  await post('NodeRuntime.notifyWhenWaitingForDisconnect', { enabled: true });
  await succeed(post('HeapProfiler.startSampling', { samplingInterval }));
  send({ type: 'started', heapSize: await heapSize() });
  raise(started);
}

/**
 * The requests go together, so that the program does not run between them.
 * @param {boolean} takesSnapshot
 */
async function poll(takesSnapshot) {
  const [before, sampled, snapshot] = await Promise.all([
    discardConsole(),
    succeed(post('HeapProfiler.getSamplingProfile')),
    // Unlike takeHeapSnapshot, this does not wait for the event loop.
    takesSnapshot ? succeed(post('HeapProfiler.stopTrackingHeapObjects')) : undefined,
  ]);
  /** @type {{ ordinal: number }[]} */
  const samples = sampled.result.profile.samples;

  // The first answer tells when the main thread turned to the requests.
  const pause = Number((snapshot ?? sampled).time - before.time);
  send({ type: 'survivors', ids: samples.map((sample) => sample.ordinal), pause, heapSize: await heapSize() });
}

async function obey() {
  const lines = createInterface(socket);

  socket.on('close', () => lines.close());
  for await (const line of lines) {
    const [password, command, argument] = line.split(' ');
    if (password !== secret || socket.destroyed) return;
    await (command === 'start' ? start(Number(argument)) : poll(command === 'snapshot'));
  }
}

/**
 * Node aborts if the main thread writes to a thread that is ending, and it writes once more when it
 * drops the session. So this thread stays until the main thread is known to have run again: its
 * event loop answers, or else the worker of a later recording says so.
 * @returns {Promise<void>}
 */
function awaitMainThread() {
  const now = process.hrtime.bigint();

  return new Promise((resolve) => {
    workers.onmessage = (event) => /** @type {{ data: bigint }} */ (event).data > now && resolve();
    parentPort?.on('message', (message) => message === 'running' && resolve());
    parentPort?.postMessage('disconnected');
  });
}

async function serve() {
  session.connectToMainThread();
  await obey().catch((error) => send({ type: 'error', text: String(error.message) }));
  socket.end();
  // This answer comes after all others, and none may come after the session has gone.
  await discardConsole();
  session.disconnect();
  raise(started);
  raise(ended);
  await awaitMainThread();
  process.exit();
}

session.on('HeapProfiler.addHeapSnapshotChunk', ({ params }) => send({ type: 'chunk', text: params.chunk }));
session.on('NodeRuntime.waitingForDisconnect', () => socket.destroy());
parentPort?.on('message', (message) => {
  if (message !== 'exiting') return;
  if (Atomics.load(started, 0)) send({ type: 'exiting' });
  else socket.destroy();
});
socket.on('error', () => {});
serve();
