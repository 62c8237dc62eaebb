// A server under its own load, which stalls once. It prints the UNIX times around the stall.
const http = require('http');

const REQUESTS = 600;
const STALL_MICROSECONDS = 150000;

function stall() {
  const start = process.cpuUsage();
  let sum = 0;
  while (process.cpuUsage(start).user < STALL_MICROSECONDS) for (let i = 0; i < 1e5; i++) sum += Math.sqrt(i);
  return sum;
}

function render() {
  return JSON.stringify(Array.from({ length: 500 }, (_, i) => ({ i })));
}

let served = 0;
const server = http.createServer(function serve(request, response) {
  if (++served === REQUESTS / 2) {
    const before = Date.now();
    stall();
    console.log((before / 1000).toFixed(3), ((Date.now() + 1) / 1000).toFixed(3));
  }
  response.end(render());
});

function ask() {
  if (served >= REQUESTS) process.exit();
  http.get({ host: '127.0.0.1', port: server.address().port }, (response) => response.resume().on('end', ask));
}

server.listen(0, '127.0.0.1', ask);
