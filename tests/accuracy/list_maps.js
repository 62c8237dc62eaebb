// With --require, this saves each script's sourceMappingURL in $MAP_LIST when the program ends.
const { isMainThread } = require('worker_threads');

if (isMainThread) {
  process.on('exit', () => {
    const session = new (require('inspector').Session)();
    const urls = {};

    session.connect();
    session.on('Debugger.scriptParsed', ({ params }) => { urls[params.url] = params.sourceMapURL; });
    session.post('Debugger.enable');
    require('fs').writeFileSync(process.env.MAP_LIST, JSON.stringify(urls));
  });
}
