// Prints a program's rows for tools/accuracy: node compare.js RUNTIME PROGRAM MARGIN LISTED
const fs = require('fs');
const { MARKERS, differences, distance, mean, readFolded, readJudge } = require('./shares');

const MIN_SAMPLES = 200;
const [runtimeName, program, margin, listed] = process.argv.slice(2);
const runtime = require(`./${runtimeName}`);

function report(measure, ours, judge, points, noise, isBinding = true) {
  const hasEnough = Math.min(ours.samples, judge.samples) >= MIN_SAMPLES;
  const passes = hasEnough && points <= noise + Number(margin);
  const figures = [points, noise, ours.get('[inlined]') ?? 0].map((figure) => figure.toFixed(1));
  const verdict = passes ? 'ok' : hasEnough ? 'too far' : 'too few samples';

  console.log(`| ${[program, measure, ours.samples, ...figures, verdict].join(' | ')} |`);
  for (const { name } of differences(ours, judge).slice(0, Number(listed))) {
    const [here, there] = [ours, judge].map((shares) => (shares.get(name) ?? 0).toFixed(2).padStart(6));
    console.error(`    jitprof ${here}  judge ${there}  ${name}`);
  }
  if (!passes && isBinding) process.exitCode = 1;
}

const runs = [`${program}-1`, `${program}-2`];
const judges = runs.map((run) => readJudge(run, runtime));
const truth = mean(...judges);

function reportDistance(measure, adjust, isBinding) {
  const ours = runs.map((run) => readFolded(run, runtime, adjust));
  const points = (distance(ours[0], judges[0]) + distance(ours[1], judges[1])) / 2;

  report(measure, mean(...ours), truth, points, distance(...judges), isBinding);
}

// Where the judge has known blind spots, the verdict rests on a profile that is given the same ones.
reportDistance('distance', (frames) => frames, !runtime.asJudgeSees);
if (runtime.asJudgeSees) reportDistance("distance, with the judge's blind spots", runtime.asJudgeSees, true);

// The share of samples at a name, file and line that the judge does not have, even in a run without inlining.
if (runtime.knownFunctions) {
  const known = new Set([...MARKERS, ...[...runs, `${program}-all`].flatMap((run) => [...runtime.knownFunctions(run)])]);
  const ours = mean(...runs.map((run) => readFolded(run, runtime)));
  const unknown = [...ours].filter(([name]) => !known.has(name));
  const points = unknown.reduce((sum, [, share]) => sum + share, 0);

  report('at a wrong function, file or line', ours, ours, points, 0);
  if (Number(listed)) for (const [name] of unknown) console.error(`    unknown to the judge: ${name}`);
}

// These are shares that should be near 0, and that no noise excuses.
for (const [index, [measure]] of (runtime.flaws?.(runs[0]) ?? []).entries()) {
  const rows = runs.map((run) => runtime.flaws(run)[index]);
  const [count, all] = [1, 2].map((column) => rows[0][column] + rows[1][column]);
  const sized = Object.assign(new Map(), { samples: all });

  report(measure, sized, sized, (100 * count) / all, 0);
}

// Without its flag the judge is wrong too, so that run is compared with the other two.
if (fs.existsSync(`${program}-plain.folded`)) {
  const plain = readFolded(`${program}-plain`, runtime);
  const worst = differences(plain, truth).find(({ name, points }) => points > 0 && !MARKERS.has(name));

  report('largest overstatement, with no flag', plain, truth, worst?.points ?? 0, Math.abs(differences(...judges)[0].points));
}
