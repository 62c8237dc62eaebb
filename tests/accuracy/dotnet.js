// Judges each address in a profile by the jitdump of the same run: node dotnet.js PROGRAM LISTED
const fs = require('fs');
const zlib = require('zlib');

const MAX_FLAWED_PERCENT = 1;
const MIN_SAMPLES = 200;
const CODE_LOAD = 0;
const [program, listed] = process.argv.slice(2);

function takeVarint(input) {
  for (let value = 0, scale = 1; ; scale *= 128) {
    const byte = input.bytes.readUInt8(input.at++);
    value += (byte & 127) * scale;
    if (byte < 128) return value;
  }
}

// Gives a function from a field's number to its values, which are numbers or buffers.
function decode(bytes) {
  const fields = {};
  for (const input = { bytes, at: 0 }; input.at < bytes.length; ) {
    const tag = takeVarint(input);
    const value = takeVarint(input);
    (fields[tag >> 3] ??= []).push(tag & 2 ? bytes.subarray(input.at, (input.at += value)) : value);
  }
  return (number) => fields[number] ?? [];
}

function unpack([bytes]) {
  const numbers = [];
  for (const input = { bytes, at: 0 }; input.at < bytes.length; ) numbers.push(takeVarint(input));
  return numbers;
}

// Gives each sample's count and frames. The name of a state machine is the runtime's own.
function readProfile(path) {
  const profile = decode(zlib.gunzipSync(fs.readFileSync(path)));
  const text = ([index]) => profile(6)[index ?? 0].toString();
  const byId = (field, read) => new Map(profile(field).map(decode).map((message) => [message(1)[0], read(message)]));
  const modules = byId(3, (mapping) => text(mapping(5)));
  const names = byId(5, (entry) => text(entry(3)) || text(entry(2)));
  const frames = byId(4, (location) => ({
    module: modules.get(location(2)[0]) ?? '',
    address: location(3)[0],
    name: names.get(decode(location(4).at(-1))(1)[0]),
  }));
  return profile(2).map(decode).map((sample) => ({
    count: unpack(sample(2))[0],
    frames: unpack(sample(1)).map((id) => frames.get(id)),
  }));
}

// Unlike the perf map, the jitdump lists precompiled methods too.
function readJitdump(path) {
  const bytes = fs.readFileSync(path);
  const entries = [];
  for (let at = bytes.readUInt32LE(8); at + 56 < bytes.length; at += bytes.readUInt32LE(at + 4)) {
    if (bytes.readUInt32LE(at) !== CODE_LOAD) continue;
    const start = Number(bytes.readBigUInt64LE(at + 32));
    const name = bytes.toString('utf8', at + 56, bytes.indexOf(0, at + 56));
    entries.push({ start, end: start + Number(bytes.readBigUInt64LE(at + 40)), name: name.replaceAll('\\', '') });
  }
  return entries.filter(({ name }) => name.includes('::'));
}

function report(measure, flawed, all, limit) {
  const percent = (100 * flawed) / all;
  const passes = all >= MIN_SAMPLES && percent <= limit;
  console.log(`| ${program} | ${measure} | ${all} | ${percent.toFixed(2)} | | | ${passes ? 'ok' : 'too far'} |`);
  if (!passes) process.exitCode = 1;
}

const sums = { samples: 0, truncated: 0, managed: 0, unnamed: 0, judged: 0, wrong: 0 };
const differences = new Set();
for (const run of [`${program}-1`, `${program}-2`]) {
  const entries = readJitdump(`${run}.dump`);
  for (const { count, frames } of readProfile(`${run}.pb.gz`)) {
    sums.samples += count;
    if (frames.at(-1).name === '[truncated]') sums.truncated += count;
    for (const frame of frames.filter(({ module }) => /^\[(jit|dotnet)/.test(module))) {
      const isUnnamed = ['[jit]', '[unread]'].includes(frame.name);
      frame.listed ??= entries.findLast(({ start, end }) => frame.address >= start && frame.address < end)?.name ?? '';
      sums.managed += count;
      if (isUnnamed) sums.unnamed += count;
      if (isUnnamed || !frame.listed) continue;
      sums.judged += count;
      if (frame.listed.includes(`] ${frame.name}(`)) continue;
      sums.wrong += count;
      differences.add(`    jitprof ${frame.name}  judge ${frame.listed}`);
    }
  }
}
report('truncated samples', sums.truncated, sums.samples, MAX_FLAWED_PERCENT);
report('managed frames with no name', sums.unnamed, sums.managed, MAX_FLAWED_PERCENT);
report("frames with another name than the runtime's", sums.wrong, sums.judged, 0);
for (const difference of [...differences].slice(0, Number(listed))) console.error(difference);
