// Has V8 sample all allocations, dead or alive, from a driver's fourth round until its end.
const fs = require('fs');
const { Session } = require('inspector');

const session = new Session();
const { existsSync } = fs;
let rounds = 0;

session.connect();
fs.existsSync = (path) => {
  if (path === 'stop' && ++rounds === 4) {
    session.post('HeapProfiler.startSampling', {
      samplingInterval: 65536,
      includeObjectsCollectedByMajorGC: true,
      includeObjectsCollectedByMinorGC: true,
    });
  }
  return existsSync(path);
};
process.on('exit', () => session.post('HeapProfiler.stopSampling', (error, result) => {
  fs.writeFileSync('judge.json', JSON.stringify(result.profile.head));
}));
