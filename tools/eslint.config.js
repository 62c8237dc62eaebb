const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['**/*.js'], languageOptions: { sourceType: 'commonjs' } },
  { files: ['tests/e2e/browser/*'], languageOptions: { globals: globals.browser } },
  // A workload keeps results that it never reads, so that the compiler cannot drop the work.
  { files: ['tests/workloads/**'], languageOptions: { globals: { gc: 'readonly', spin: 'readonly' } }, rules: { 'no-unused-vars': 'off' } },
];
