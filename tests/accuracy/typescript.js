// The judge for source maps: --cpu-prof gives a function's generated place, trace-mapping its original
// place, and TypeScript's parser the name of the function that starts there.
const fs = require('fs');
const { AnyMap, decodedMappings, originalPositionFor } = require('@jridgewell/trace-mapping');
const ts = require('typescript');
const node = require('./node');

const isOwn = (name) => / \/\S*\/streams\//.test(name);
const parsed = new Map();
const bundleSegments = new Map();

function readMap(script, url) {
  const data = url.match(/^data:.*;base64,(.*)$/)?.[1];
  const place = data ? script : new URL(url, script);
  return new AnyMap(data ? Buffer.from(data, 'base64').toString() : fs.readFileSync(place, 'utf8'), String(place));
}

function nameOf(found, inferred) {
  const { parent } = found;
  if (ts.isConstructorDeclaration(found)) return parent.name.text;
  if (ts.isAccessor(found)) return `${ts.isGetAccessor(found) ? 'get' : 'set'} ${found.name.getText()}`;
  if (found.name) return found.name.getText();
  if (parent.initializer === found) return parent.name.getText();
  if (parent.right === found && parent.operatorToken.kind === ts.SyntaxKind.EqualsToken) {
    return parent.left.getText().replace(/^this\.|prototype\./, '');
  }
  // In "a = b ? function () {} : c", the language gives no name, but V8 infers one.
  return (ts.isConditionalExpression(parent) && inferred.length > 2 && inferred) || '(anonymous)';
}

function nodeAt(file, line, column) {
  if (!parsed.has(file)) parsed.set(file, ts.createSourceFile(file, fs.readFileSync(file, 'utf8'), ts.ScriptTarget.Latest, true));
  let found = ts.getTokenAtPosition(parsed.get(file), parsed.get(file).getPositionOfLineAndCharacter(line - 1, column));
  while (found && !(ts.isFunctionLike(found) && found.body) && !ts.isClassLike(found)) found = found.parent;
  return found;
}

function functionAt(file, line, column, inferred) {
  const found = nodeAt(file, line, column);
  return found && `${nameOf(found, inferred)} ${file}:${line}`;
}

function segmentOffsets(bundle) {
  const starts = parsed.get(bundle).getLineStarts();
  return decodedMappings(new AnyMap(fs.readFileSync(`${bundle}.map`, 'utf8')))
    .flatMap((segments, line) => segments.filter(({ length }) => length > 1).map(([column]) => starts[line] + column));
}

// webpack writes no segment for a function that it has copied from another module. A look-up there gives the code before it.
function lacksSegments(bundle, line, column) {
  const found = fs.existsSync(`${bundle}.map`) && nodeAt(bundle, line, column);
  if (!found) return false;
  if (!bundleSegments.has(bundle)) bundleSegments.set(bundle, segmentOffsets(bundle));
  const start = found.getStart();
  return !bundleSegments.get(bundle).some((offset) => offset >= start && offset < found.end);
}

// Code that a tool has added, and a script's top level, have no function in the sources.
function namer(run) {
  const urls = JSON.parse(fs.readFileSync(`${run}.maps`, 'utf8'));
  const maps = new Map();

  return ({ functionName, url, lineNumber, columnNumber }) => {
    if (!urls[url] || !isOwn(` ${url.replace('file://', '')}`) || (!lineNumber && !columnNumber)) return undefined;
    if (lacksSegments(url.replace('file://', ''), lineNumber + 1, columnNumber)) return undefined;
    if (!maps.has(url)) maps.set(url, readMap(url, urls[url]));
    const { source, line, column } = originalPositionFor(maps.get(url), { line: lineNumber + 1, column: columnNumber });
    return source?.endsWith('.ts') ? functionAt(source.replace('file://', ''), line, column, functionName.split('.').at(-1)) : undefined;
  };
}

// A frame that kept its generated name counts as wrong, unless it is the top level or the wrapper of a bundle, or the map lacks it.
function functionOf(name) {
  const placed = node.functionOf(name);
  if (!placed || !isOwn(placed) || /^\(anonymous\) \S+:1(:[12])?$/.test(name)) return undefined;
  const [, file, line, column] = name.match(/ (\S+):(\d+):(\d+)$/) ?? [];
  return file && lacksSegments(file, Number(line), column - 1) ? undefined : placed;
}

const readSamples = (run) => node.readSamples(run, namer(run));

function knownFunctions(run) {
  const nameAt = namer(run);
  return new Set(JSON.parse(fs.readFileSync(`${run}.cpuprofile`, 'utf8')).nodes.map(({ callFrame }) => nameAt(callFrame)));
}

module.exports = { ...node, functionOf, knownFunctions, readSamples };
