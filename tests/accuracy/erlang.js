// The judges for Erlang: perf's samples, and the emulator's own perf map, which perf names them from.
const fs = require('fs');
const zlib = require('zlib');

const FUNCTION = /^\$?((?:\w+|'.*'):[a-z'].*\/\d+)(?:-CodeInfoPrologue)?(?:_\[\w\])?$/;
const functionOf = (name) => name.match(FUNCTION)?.[1];

// With no frame pointers, perf cannot tell whom a stub or native code works for.
const isHiddenFromJudge = (stack) => !functionOf(stack.split(';').at(-1));

function readSamples(run) {
  const [time] = fs.readFileSync(`${run}.window`, 'utf8').split(' ').map(Number);
  return fs.readFileSync(`${run}.judge`, 'utf8').trim().split('\n')
    .map((line) => ({ name: functionOf(line.replace(/^ *\w+ /, '')), time }));
}

// Gives a protocol buffer's fields as lists, by their numbers.
function decode(bytes) {
  const fields = {};
  let at = 0;
  const varint = () => {
    for (let value = 0, scale = 1; ; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (bytes[at++] < 128) return value;
    }
  };
  while (at < bytes.length) {
    const [key, value] = [varint(), varint()];
    (fields[key >> 3] ??= []).push(key & 7 ? bytes.subarray(at, (at += value)) : value);
  }
  return fields;
}

// Gives each sampled address with jitprof's name for it.
function readPlaces(run) {
  const profile = decode(zlib.gunzipSync(fs.readFileSync(`${run}.pb.gz`)));
  const names = new Map(profile[5].map(decode).map((fields) => [fields[1][0], String(profile[6][fields[2][0]])]));
  return profile[4].map(decode).filter((fields) => fields[3] && fields[4])
    .map((fields) => ({ address: fields[3][0], name: names.get(decode(fields[4][0])[1][0]) }));
}

function readMap(run) {
  return fs.readFileSync(`${run}.map`, 'utf8').trim().split('\n').map((line) => {
    const [, start, size, name] = line.match(/^(\w+) (\w+) \$?(.*?)(?:-CodeInfoPrologue)?$/);
    return { start: parseInt(start, 16), end: parseInt(start, 16) + parseInt(size, 16), name };
  });
}

// Each is a measure, a count and the count that it is a share of.
function flaws(run) {
  const map = readMap(run);
  const listed = readPlaces(run)
    .map((place) => [place.name, map.findLast(({ start, end }) => start <= place.address && place.address < end)?.name])
    .filter(([, name]) => name);
  const { samples, truncated, unnamed } = JSON.parse(fs.readFileSync(`${run}.stats`, 'utf8'));
  return [
    ['addresses that the perf map names otherwise', listed.filter(([ours, theirs]) => ours !== theirs).length, listed.length],
    ['truncated', truncated, samples],
    ['unnamed', unnamed, samples],
  ];
}

module.exports = { flaws, functionOf, isHiddenFromJudge, readSamples };
