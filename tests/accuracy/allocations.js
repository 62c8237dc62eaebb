// allocations.js h2|tsc: compares out.folded with the judge's files, by class or by function.
const fs = require('fs');

const PRIMITIVES = { Z: 'boolean', B: 'byte', C: 'char', S: 'short', I: 'int', J: 'long', F: 'float', D: 'double' };
const MAX_POINTS = 5;

const linesOf = (path) => fs.readFileSync(path, 'utf8').trim().split('\n');
const add = (bytes, name, amount) => bytes.set(name, (bytes.get(name) ?? 0) + amount);
const sum = (numbers) => [...numbers].reduce((total, number) => total + number, 0);

function ours(nameOf) {
  const bytes = new Map();

  for (const line of linesOf('out.folded')) {
    const cut = line.lastIndexOf(' ');

    add(bytes, nameOf(line.slice(0, cut).split(';')), Number(line.slice(cut)));
  }
  return bytes;
}

const withoutAddress = (name) => name.replace(/\$\$Lambda.*/, '$$$$Lambda');

function sourceName(name) {
  const [, brackets, element] = /^(\[*)(.*)/.exec(name);

  return withoutAddress(brackets ? (PRIMITIVES[element] ?? element.slice(1, -1)) + '[]'.repeat(brackets.length) : name);
}

function histogramGrowth() {
  const bytes = new Map();

  for (const [path, sign] of [['before', -1], ['after', 1]]) {
    for (const row of linesOf(path).map((line) => /^ *\d+: +\d+ +(\d+) +(\S+)/.exec(line))) {
      if (row && !row[2].includes('Filler')) add(bytes, sourceName(row[2]), sign * row[1]);
    }
  }
  return bytes;
}

// What a builtin allocates counts for its caller.
function sampledByV8(node, caller, bytes) {
  const { url, lineNumber } = node.callFrame;
  const name = url ? `${url.split('/').pop()}:${lineNumber + 1}` : caller;

  add(bytes, name, node.selfSize);
  for (const child of node.children) sampledByV8(child, name, bytes);
  return bytes;
}

const innermostFunction = (frames) => frames.findLast((frame) => /:\d+$/.test(frame))?.split(/[ /]/).pop() ?? 'none';

const program = process.argv[2];
const isJava = program === 'h2';
const judge = isJava ? histogramGrowth() : sampledByV8(JSON.parse(fs.readFileSync('judge.json')), 'none', new Map());
const found = ours(isJava ? (frames) => withoutAddress(frames.at(-1)) : innermostFunction);
const [judgeTotal, foundTotal] = [sum(judge.values()), sum(found.values())];
const rows = [...new Set([...judge.keys(), ...found.keys()])].map((name) => {
  const [theirs, mine] = [100 * (judge.get(name) ?? 0) / judgeTotal, 100 * (found.get(name) ?? 0) / foundTotal];

  return { name, theirs, mine, points: Math.abs(theirs - mine) };
}).sort((first, second) => second.points - first.points);
const withoutSite = ours((frames) => frames.includes('[unknown site]')).get(true) ?? 0;

console.log(`${program}: ${(foundTotal / 2 ** 20).toFixed(0)} MiB, distance ${(sum(rows.map((row) => row.points)) / 2).toFixed(1)},`
  + ` [unknown site] ${(100 * withoutSite / foundTotal).toFixed(1)}%`);
for (const { name, theirs, mine } of rows.slice(0, 5))
  console.log(`  ${mine.toFixed(1)}% for the judge's ${theirs.toFixed(1)}%: ${name}`);
process.exitCode = rows[0].points > MAX_POINTS ? 1 : 0;
