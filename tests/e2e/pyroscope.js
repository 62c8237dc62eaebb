// A stand-in for Pyroscope's /ingest on loopback, with that server's default limits and answers.
// See stand_in.js for how to run it. It writes into stored/ a folded file for each series and
// millisecond, with the service as the process
const crypto = require('crypto');
const fs = require('fs');
const zlib = require('zlib');
const { decode, unpack, scalar } = require('./protobuf');
const { directory, Refusal, serve } = require('./stand_in');

const MIB = 1 << 20;
const HOUR = 3600e3;
const LIMITS = { size: 4 * MIB, burst: 2 * MIB, rate: 4 * MIB, samples: 16000, depth: 1000, labels: 30 };
const PRIVATE_FIELD = 70800;

const pushFailure = (status, text) => new Refusal(status, `pushing IngestInput-pprof failed ${text}`);

function demand(condition, text) {
  if (!condition) throw pushFailure(422, `invalid_argument: ${text}`);
}

// There is no escaping: a comma or a closing brace ends a value.
function parseName(name) {
  const [, app, list] = /^([A-Za-z0-9_./-]+)(?:\{([^}]*)\})?$/.exec(name) ?? [];
  const pairs = (list ? list.split(',') : []).map((pair) => /^\s*([A-Za-z0-9_.]+)=(.*)$/s.exec(pair));
  if (!app || pairs.includes(null)) throw new Refusal(400, `name: cannot parse ${name}`);
  return { service_name: app, ...Object.fromEntries(pairs.map(([, label, value]) => [label, value.trim()])) };
}

function parseProfile(query, body) {
  try {
    if (query.get('format') !== 'pprof') throw new Error('the body is taken for folded text');
    const bytes = body[0] === 0x1f ? zlib.gunzipSync(body) : body;
    return { size: bytes.length, profile: decode(bytes) };
  } catch (error) {
    throw new Refusal(422, `parsing IngestInput-pprof failed ${error.message}`);
  }
}

const bucket = { tokens: LIMITS.burst, filledAt: Date.now() };

function limitRate(size) {
  bucket.tokens = Math.min(LIMITS.burst, bucket.tokens + ((Date.now() - bucket.filledAt) / 1000) * LIMITS.rate);
  bucket.filledAt = Date.now();
  if (size > bucket.tokens) throw pushFailure(429, 'resource_exhausted: push rate limit exceeded');
  bucket.tokens -= size;
}

function byId(messages, what) {
  const all = new Map(messages.map(decode).map((message) => [scalar(message, 1), message]));
  demand(!all.has(0), `${what} id is 0`);
  return (id) => all.get(id) ?? demand(false, `${what} ${id} is missing`);
}

function checkLabels(labels) {
  // The server adds __name__, __delta__ and pyroscope_spy.
  demand(Object.keys(labels).length + 3 <= LIMITS.labels, 'too many label names');
  for (const [label, value] of Object.entries(labels)) {
    demand(/^[A-Za-z_][\w.]{0,1023}$/.test(label) && Buffer.byteLength(value) <= 2048, `invalid label ${label}`);
  }
}

// The folded lines of each series. A sample's text labels belong to its series.
function fold(profile, labels) {
  const strings = profile(6).map((bytes) => bytes.toString());
  const text = (message, number) => strings[scalar(message, number)] ?? demand(false, 'string index out of range');
  const [locationOf, functionOf] = [byId(profile(4), 'location'), byId(profile(5), 'function')];
  const namesAt = (id) => locationOf(id)(4).map((line) => text(functionOf(scalar(decode(line), 1)), 2));
  const series = {};

  demand(profile(6).every((bytes, i) => bytes.equals(Buffer.from(strings[i]))), 'invalid utf8 string');
  demand(strings[0] === '', 'string 0 should be empty string');
  demand(profile(1).every((type) => !text(decode(type), 1).includes('-')), 'sample type contains -');
  demand(profile(2).length <= LIMITS.samples, 'the profile exceeds the samples count limit');
  for (const sample of profile(2).map(decode)) {
    const own = sample(3).map(decode).map((label) => [text(label, 1), text(label, 2)]);
    const all = { ...labels, ...Object.fromEntries(own.filter(([, value]) => value)) };
    const stack = unpack(sample(1)).slice(-LIMITS.depth).flatMap(namesAt).reverse();
    const values = unpack(sample(2));

    demand(values.length === profile(1).length, 'sample value length mismatch');
    checkLabels(all);
    // Pyroscope would only ignore it.
    demand(own.every(([, value]) => value), 'a numeric label, such as a pid');
    (series[JSON.stringify(Object.entries(all).sort())] ??= []).push(
      `${[labels.service_name, ...stack].map((name) => name.replace(/[;\n]/g, '_')).join(';')} ${values[0]}\n`,
    );
  }
  return series;
}

function ingest(labels, query, body) {
  const { size, profile } = parseProfile(query, body);
  const time = Number(BigInt(scalar(profile, 9)) / 1000000n);

  demand(time > Date.now() - HOUR && time < Date.now() + HOUR / 6, 'the profile is outside of the ingestion window');
  demand(size <= LIMITS.size, 'the profile exceeds the size limit');
  // Pyroscope would only ignore it.
  demand(!profile(PRIVATE_FIELD).length, "jitprof's private field");
  limitRate(size);
  for (const [series, lines] of Object.entries(fold(profile, labels))) {
    const hash = crypto.createHash('sha1').update(series).digest('hex');
    fs.writeFileSync(`${directory}/stored/${time}-${hash}.folded`, lines.join(''));
  }
}

const FAULTS = {
  429: pushFailure(429, 'resource_exhausted: Maximum active series limit exceeded'),
  'old-429': pushFailure(422, 'resource_exhausted: push rate limit exceeded'), // before Pyroscope 2.2
  internal: pushFailure(422, 'internal: something broke'),
  401: new Refusal(401, 'authentication error'),
  503: new Refusal(503, 'no healthy upstream'),
  alloy: new Refusal(422, 'Unprocessable Entity'),
  reject: pushFailure(422, 'invalid_argument: not to my taste'),
};

serve({
  path: '/ingest',
  faults: FAULTS,
  labelsOf: (url) => parseName(url.searchParams.get('name') ?? ''),
  take: ({ labels, url, body }) => ingest(labels, url.searchParams, body),
  bodyOf: (refusal) => refusal.message,
});
