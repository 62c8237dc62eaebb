// A stand-in for an OpenTelemetry Collector's /v1development/profiles, as of opentelemetry-proto 1.11.
// The real one takes broken indices, so this checks all that the schema's comments demand.
// See stand_in.js for how to run it. It also writes:
//   stored/    ID.TYPE.folded for each profile, with the service as the process; a repeat replaces it
//   bodies/    each request, unpacked
//   facts      a line for each resource, type of profile, attribute of a sample, and type of frame
const fs = require('fs');
const zlib = require('zlib');
const { decode, unpack, scalar } = require('./protobuf');
const { directory, Refusal, serve } = require('./stand_in');

const TABLES = { mapping: 1, location: 2, function: 3, link: 4, string: 5, attribute: 6, stack: 7 };
const ZERO_LINK = Buffer.from([0x0a, 16, ...Buffer.alloc(16), 0x12, 8, ...Buffer.alloc(8)]);
const MAX_SIZE = 4 << 20;

function demand(condition, text) {
  if (!condition) throw new Refusal(400, text);
}

const message = (parent, number) => decode(parent(number).at(-1) ?? Buffer.alloc(0));
const valueOf = (value) => value(1)[0]?.toString() ?? value(3)[0];
const field = (number, bytes) => Buffer.from([(number << 3) | 2, bytes.length, ...Buffer.from(bytes)]);

class Dictionary {
  constructor(tables) {
    this.facts = new Set();
    this.tables = {};
    for (const [name, number] of Object.entries(TABLES)) {
      const entries = tables(number);
      demand(entries[0]?.equals(name === 'link' ? ZERO_LINK : Buffer.alloc(0)), `${name} 0 is not the zero value`);
      demand(new Set(entries.map((bytes) => bytes.toString('latin1'))).size === entries.length, `a ${name} is there twice`);
      this.tables[name] = { entries, used: new Set([0]) };
    }
  }

  entry(name, index) {
    demand(index < this.tables[name].entries.length, `${name} ${index} is out of range`);
    this.tables[name].used.add(index);
    return this.tables[name].entries[index];
  }

  text(of, number) {
    const bytes = this.entry('string', scalar(of, number));
    demand(bytes.equals(Buffer.from(bytes.toString())), 'a string is not UTF-8');
    return bytes.toString();
  }

  attributes(of, number) {
    const all = unpack(of(number)).map((index) => decode(this.entry('attribute', index)));
    const pairs = all.map((attribute) => [this.text(attribute, 1), valueOf(message(attribute, 2))]);
    demand(pairs.every(([key, value]) => key && value), 'an empty attribute');
    demand(new Set(pairs.map(([key]) => key)).size === pairs.length, 'a key is there twice');
    return Object.fromEntries(pairs);
  }

  namesAt(index) {
    const location = decode(this.entry('location', index));
    const mapping = decode(this.entry('mapping', scalar(location, 1)));
    const functions = location(3).map((line) => decode(this.entry('function', scalar(decode(line), 1))));
    const names = functions.map((one) => [this.text(one, 1), this.text(one, 2), this.text(one, 3)][0]);
    const buildId = this.attributes(mapping, 5)['process.executable.build_id.gnu'];

    demand(names.length && names.every(Boolean), 'a location without a name');
    this.facts.add(`frame ${this.attributes(location, 4)['profile.frame.type']} ${names[0]}`);
    this.facts.add(`mapping ${this.text(mapping, 4)} ${buildId}`);
    return names;
  }

  checkUse() {
    for (const [name, { entries, used }] of Object.entries(this.tables)) demand(used.size === entries.length, `an unused ${name}`);
  }
}

function totalOf(sample, profile) {
  const [values, times] = [unpack(sample(4)), Buffer.concat(sample(5))];
  const start = scalar(profile, 3);

  demand(values.length + Math.sign(times.length) === 1, 'a sample needs either one total or timestamps');
  for (let at = 0; at < times.length; at += 8) {
    const time = times.readBigUInt64LE(at);
    demand(time >= start && time < start + BigInt(scalar(profile, 4)), 'a timestamp outside its profile');
  }
  return values[0] ?? times.length / 8;
}

function fold(dictionary, profile, service) {
  const [type, period] = [1, 5].map((number) => [1, 2].map((part) => dictionary.text(message(profile, number), part)));
  const samples = profile(2).map(decode);
  const id = profile(7)[0];

  demand(id?.length === 16 && id.some(Boolean), 'no valid profile id');
  demand(new Set(samples.map((sample) => sample(4).length)).size === 1, 'no samples, or two shapes of them');
  dictionary.facts.add(`profile ${type.join('/')} ${period.join('/')} ${scalar(profile, 6)}`);

  const lines = samples.map((sample) => {
    const stack = unpack(decode(dictionary.entry('stack', scalar(sample, 1)))(1));
    const names = stack.flatMap((index) => dictionary.namesAt(index)).reverse();

    dictionary.entry('link', scalar(sample, 3));
    for (const pair of Object.entries(dictionary.attributes(sample, 2))) dictionary.facts.add(`sample ${pair.join('=')}`);
    return `${[service, ...names].map((name) => name.replace(/[;\n]/g, '_')).join(';')} ${totalOf(sample, profile)}\n`;
  });
  return [`${id.toString('hex')}.${type[0]}.folded`, lines.join('')];
}

function foldResource(dictionary, of) {
  const pairs = message(of, 1)(1).map(decode).map((pair) => [pair(1)[0].toString(), valueOf(message(pair, 2))]);
  const service = Object.fromEntries(pairs)['service.name'];

  demand(service && new Set(pairs.map(([key]) => key)).size === pairs.length, 'no service, or a key twice');
  dictionary.facts.add(`resource ${pairs.map((pair) => pair.join('=')).join(' ')}`);
  return of(2).flatMap((scope) => decode(scope)(2)).map((profile) => fold(dictionary, decode(profile), service));
}

let received = 0;

function take({ body, headers, mode }) {
  if (headers['content-type'] !== 'application/x-protobuf') throw new Refusal(415, 'unsupported media type');

  const bytes = headers['content-encoding'] === 'gzip' ? zlib.gunzipSync(body) : body;
  const request = decode(bytes);
  const dictionary = new Dictionary(message(request, 2));
  const files = request(1).flatMap((resource) => foldResource(dictionary, decode(resource)));

  demand(bytes.length <= MAX_SIZE, 'too large for gRPC');
  dictionary.checkUse();
  for (const [name, lines] of files) fs.writeFileSync(`${directory}/stored/${name}`, lines);
  fs.writeFileSync(`${directory}/bodies/${process.pid}-${received++}`, bytes);
  fs.appendFileSync(`${directory}/facts`, [...dictionary.facts, ''].join('\n'));
  return mode === 'partial' ? field(1, [0x08, 1, ...field(2, 'one was too old')]) : '';
}

fs.mkdirSync(`${directory}/bodies`, { recursive: true });
serve({
  path: '/v1development/profiles',
  faults: Object.fromEntries([400, 429, 500, 502, 503, 504].map((status) => [status, new Refusal(status, 'as the test wishes')])),
  labelsOf: () => ({}),
  take,
  bodyOf: (refusal) => field(2, refusal.message.slice(0, 100)),
});
