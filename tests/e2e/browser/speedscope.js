// Checks a file against speedscope's schema, opens it in speedscope, and prints the table of functions.
const assert = require('assert');
const { readFileSync, writeFileSync } = require('fs');
const path = require('path');
const Ajv = require('ajv');

const RELEASE = path.join(path.dirname(require.resolve('speedscope/package.json')), 'dist/release');

function readRows() {
  return [...document.querySelectorAll('tr')].map((row) => [...row.cells].map((cell) => cell.textContent).join('\t'));
}

async function main(file) {
  const bytes = readFileSync(file);
  const ajv = new Ajv();
  assert.ok(ajv.validate(require(path.join(RELEASE, 'file-format-schema.json')), JSON.parse(bytes)), ajv.errorsText());

  // speedscope's own command hands over a file in this way.
  writeFileSync('loader.js', `speedscope.loadFileFromBase64('profile.json', '${bytes.toString('base64')}')`);
  const browser = await (await import('./browser.mjs')).Browser.start();
  await browser.load(`${RELEASE}/index.html#view=sandwich&localProfilePath=${encodeURIComponent(path.resolve('loader.js'))}`, { height: 1000 });
  let rows = [];
  for (let tries = 0; rows.length < 2 && tries < 600; tries++) {
    await new Promise((resolve) => setTimeout(resolve, 100));
    rows = await browser.run(readRows);
  }
  browser.close();
  console.log(rows.join('\n'));
}

main(process.argv[2]);
