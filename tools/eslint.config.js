const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  js.configs.recommended,
  { ignores: ['user/**'], languageOptions: { globals: globals.node } },
  { files: ['user/runtime/v8/inspector/script/*.js'], languageOptions: { globals: globals.node }, rules: { eqeqeq: 'error' } },
  // The page's model must not touch the DOM.
  { files: ['user/format/html/page/model/*'], languageOptions: { globals: globals['shared-node-browser'] } },
  { files: ['user/format/html/page/ui/*'], languageOptions: { globals: globals.browser } },
  // html.c joins the page's modules by dropping the lines that import.
  {
    files: ['user/format/html/page/*/*'],
    rules: {
      'no-restricted-syntax': ['error', 'ImportDeclaration:not([specifiers.0.imported])', 'ExportDefaultDeclaration'],
      'no-duplicate-imports': 'error',
      eqeqeq: 'error',
      'prefer-const': ['error', { destructuring: 'all' }],
    },
  },
  { files: ['**/*.js'], languageOptions: { sourceType: 'commonjs' } },
  { files: ['tests/e2e/browser/*', 'tools/time-page.mjs'], languageOptions: { globals: globals.browser } },
  // A workload keeps results that it never reads, so that the compiler cannot drop the work.
  { files: ['tests/workloads/**'], languageOptions: { globals: { gc: 'readonly', spin: 'readonly' } }, rules: { 'no-unused-vars': 'off' } },
];
