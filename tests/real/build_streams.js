// Builds streams.ts and RxJS's sources in the folder "streams": node build_streams.js tsx|esbuild|webpack
const fs = require('fs');
const path = require('path');

const folder = path.resolve('streams');
const entry = `${folder}/streams.ts`;
const compilerOptions = { target: 'ES2020', module: 'ES2020', sourceMap: true };
const builders = {
  tsx() {},
  esbuild() {
    require('esbuild').buildSync({
      entryPoints: [entry], outfile: `${folder}/dist/esbuild.mjs`,
      bundle: true, minify: true, sourcemap: true, platform: 'node', format: 'esm',
    });
  },
  webpack() {
    require('webpack')({
      mode: 'production', target: 'node', devtool: 'source-map', context: folder, entry,
      output: { path: `${folder}/dist`, filename: 'webpack.js', devtoolModuleFilenameTemplate: '../[resource-path]' },
      resolve: { extensions: ['.ts'] },
      module: { rules: [{ test: /\.ts$/, loader: require.resolve('ts-loader'), options: { transpileOnly: true } }] },
    }, (error, stats) => {
      if (error || stats.hasErrors()) throw error ?? new Error(stats.toString());
    });
  },
};

if (!fs.existsSync(folder)) {
  fs.cpSync(require.resolve('rxjs/package.json').replace('package.json', 'src'), `${folder}/rxjs`,
    { recursive: true, filter: (file) => !file.endsWith('.json') });
  fs.copyFileSync(`${__dirname}/streams.ts`, entry);
  fs.writeFileSync(`${folder}/tsconfig.json`, JSON.stringify({ compilerOptions }));
}
builders[process.argv[2]]();
