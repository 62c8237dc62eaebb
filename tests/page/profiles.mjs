// Makes profiles for the page's tests, and their pages with the jitprof that is in PATH.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseAddress } from '../../user/format/html/page/model/address.mjs';
import { readProfile } from '../../user/format/html/page/model/profile.mjs';
import { Model } from '../../user/format/html/page/model/scene.mjs';

export const START_SECONDS = 1_900_000_000;
const PERIOD_NS = 10_000_000;
const PROTO_DIRECTORY = fileURLToPath(new URL('../../user/format/pprof', import.meta.url));
const MODULES = { native: '/usr/bin/node', kernel: '[kernel.kallsyms]' };

export const jitprof = (...words) => execFileSync('jitprof', words, { encoding: 'utf8', stdio: 'pipe', maxBuffer: Infinity });

// Gives each thing a number, from `first`.
function numbering(first) {
  const numbers = new Map();
  const numberOf = (key) => numbers.get(key) ?? numbers.set(key, numbers.size + first).get(key);
  return Object.assign(numberOf, { entries: () => [...numbers] });
}

function timesText(samples) {
  const micros = samples.map(({ at }) => Math.round(at * 1000));
  const rows = samples.map(({ count = 1, span = 0, value = count * PERIOD_NS }, index) =>
    `sample: ${index + 1} time: ${micros[index] - (micros[index - 1] ?? -START_SECONDS * 1e6)}
    span: ${Math.round(span * 1000)} count: ${count} value: ${value}`);
  return `times { ${rows.join(' ')} }`;
}

/**
 * Writes a pprof file of samples at 100 Hz. A stack is "main;parse@sparkplug#12;read@native", where the default tier is
 * V8's turbofan. The file has times if the samples have `at`, and perhaps `span`, in milliseconds.
 */
export function writePprof(file, samples, { seconds = 0, extras = 'at' in samples[0] ? timesText(samples) : '' } = {}) {
  const [text, mapping, func, location] = [0, 1, 1, 1].map(numbering);
  text('');
  const label = (key, field, number) => `label { key: ${text(key)} ${field}: ${number} }`;
  const type = `{ type: ${text(samples[0].state ? 'wall' : 'cpu')} unit: ${text('nanoseconds')} }`;
  const lines = [
    `sample_type { type: ${text('samples')} unit: ${text('count')} } sample_type ${type} period_type ${type} period: ${PERIOD_NS}`,
    `time_nanos: ${START_SECONDS}000000000 duration_nanos: ${seconds * 1e9}`,
    ...samples.map(({ stack, count = 1, value = count * PERIOD_NS, process = 'app', pid = 10, thread = 'main', tid = pid, state }) => `sample {
      location_id: [${stack.split(';').reverse().map(location)}] value: [${count}, ${value}]
      ${label('process', 'str', text(process))} ${label('pid', 'num', pid)}
      ${label('thread', 'str', text(thread))} ${label('tid', 'num', tid)} ${state ? label('state', 'str', text(state)) : ''} }`),
    ...location.entries().map(([frame, id]) => {
      const [, name, tier = 'turbofan', line = 0] = /^(.*?)(?:@([\w:]+))?(?:#(\d+))?$/.exec(frame);
      const module = MODULES[tier] ?? `[jit:${tier.includes(':') ? tier : `v8:${tier}`}]`;
      return `location { id: ${id} mapping_id: ${mapping(module)} address: ${id} line { function_id: ${func(name)} line: ${line} } }`;
    }),
    ...func.entries().map(([name, id]) => `function { id: ${id} name: ${text(name)} filename: ${text('/app/a.js')} }`),
    ...mapping.entries().map(([name, id]) => `mapping { id: ${id} filename: ${text(name)} }`),
    ...text.entries().map(([string]) => `string_table: ${JSON.stringify(string)}`),
    extras && `jitprof { format_version: 1 ${extras} }`,
  ];
  const words = [`--proto_path=${PROTO_DIRECTORY}`, '--encode=pprof.Profile', 'profile.proto'];
  writeFileSync(file, execFileSync('protoc-c', words, { input: lines.join('\n') }));
  return file;
}

/** Samples from an object of stacks and counts, all with the same other properties. */
export const samplesOf = (counts, shared = {}) => Object.entries(counts).map(([stack, count]) => ({ stack, count, ...shared }));

/** Reads the page that a command writes. `sceneAt` takes an address, and perhaps a pattern that is searched for. */
export async function modelOf(...words) {
  jitprof(...words, '-o', 'model.html');
  const page = readFileSync('model.html', 'utf8');
  const profile = await readProfile((id) => new RegExp(` id="${id}">(.*?)</script>`).exec(page)[1]);
  const model = new Model(profile);
  const sceneAt = (address, pattern) =>
    model.sceneOf(parseAddress(address), pattern ? Uint8Array.from(profile.names, (name) => pattern.test(name)) : null);
  return { profile, threads: model.threads, sceneAt, numbersOf: (...names) => names.map((name) => profile.names.lastIndexOf(name)) };
}
