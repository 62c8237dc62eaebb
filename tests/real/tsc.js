// Type-checks RxJS's sources again and again, until the file "stop" exists.
// It prints a line after each round.
const fs = require('fs');
const ts = require('typescript');

const index = require.resolve('rxjs/package.json').replace('package.json', 'src/index.ts');
const options = {
  noEmit: true,
  strict: true,
  target: ts.ScriptTarget.ES2020,
  moduleResolution: ts.ModuleResolutionKind.Node10,
  types: [],
};

while (!fs.existsSync('stop')) {
  ts.getPreEmitDiagnostics(ts.createProgram([index], options));
  fs.writeSync(1, 'round\n');
}
