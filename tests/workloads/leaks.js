// leaks.js [busy]: one object in a hundred is kept for ever, and two more for 1 s and for 5 s.
// With "busy", the program never returns to its event loop. It prints a line for each 2 MB kept.
const { writeSync } = require('fs');

const OBJECTS_IN_ROUND = 100;
const ROUNDS_IN_MS = Number(process.env.ROUNDS_IN_MS ?? 2);
const MAX_KEPT = 40000;

class Registry {
  sessions = [];
}

const registry = new Registry();
const byToken = {};
const [brief, lasting] = [[], []];
let last;

function makeGarbage() {
  last = new Array(250);
}

function makeLeak() {
  const session = new Array(250);
  session[0] = 'contents of a session';
  if (registry.sessions.length === MAX_KEPT) return;
  registry.sessions.push(session);
  if (registry.sessions.length % 1000) return;
  byToken[`token${registry.sessions.length}`] = new Array(100000);
  writeSync(1, 'grown\n');
}

function makeBrief() {
  return new Array(250);
}

function makeLasting() {
  return new Array(125);
}

function keepFor(queue, lifetime, object, now) {
  queue.push({ until: now + lifetime, object });
  while (queue[0].until <= now) queue.shift();
}

const start = performance.now();
let rounds = 0;

function catchUp() {
  const now = performance.now();
  for (rounds = Math.max(rounds, (now - start - 200) * ROUNDS_IN_MS); rounds < (now - start) * ROUNDS_IN_MS; rounds++) {
    for (let i = 3; i < OBJECTS_IN_ROUND; i++) makeGarbage();
    makeLeak();
    keepFor(brief, 1000, makeBrief(), now);
    keepFor(lasting, 5000, makeLasting(), now);
  }
}

writeSync(1, 'started\n');
if (process.argv[2] === 'busy') for (;;) catchUp();
setInterval(catchUp, 10);
