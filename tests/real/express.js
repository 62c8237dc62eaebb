// An Express server on loopback, which starts its own load and runs until the file "stop" exists.
// It prints a line after each thousand requests. With LEAK set, it keeps something of every request.
const { spawn } = require('child_process');
const fs = require('fs');
const net = require('net');

const CONNECTIONS = 16;

function serve() {
  const express = require('express');
  const app = express();
  const items = Array.from({ length: 40 }, (_, id) => ({ id, name: `item ${id}`, price: id * 7 }));
  let requests = 0;

  app.set('query parser', 'extended');
  app.use(express.json());
  if (process.env.LEAK) {
    app.locals.audit = new Map();
    app.use(function remember(request, response, next) {
      app.locals.audit.set(requests, { url: request.url, body: request.body, at: new Date() });
      next();
    });
  }
  for (let i = 0; i < 30; i++) app.get(`/unused${i}/:id`, (request, response) => response.end());
  app.post('/shops/:shop/items', function list(request, response) {
    const limit = Number(request.query.filter.price);
    response.json({ ...request.body, items: items.filter((item) => item.price < limit) });
    if (++requests % 1000) return;
    fs.writeSync(1, 'round\n');
    if (fs.existsSync('stop')) process.exit();
  });

  // The shell leaves the load an orphan, so that a profile of the server does not follow it.
  // As a batch job it does not preempt the server, whose wait a wall-clock judge would count.
  const server = app.listen(0, '127.0.0.1', () =>
    spawn('sh', ['-c', 'chrt --batch 0 "$@" &', 'sh', process.execPath, __filename, String(server.address().port)], { stdio: 'ignore' }));
  // A benchmark stops the server between its turns.
  server.keepAliveTimeout = server.headersTimeout = server.requestTimeout = 0;
}

// It writes whole requests to a socket, which takes much less time than serving them.
function load(port) {
  const socket = net.connect(port, '127.0.0.1');
  let count = 0;

  function send() {
    const body = JSON.stringify({ user: ++count });
    const path = `/shops/${count}/items?filter[price]=${count % 300}&sort[]=name&sort[]=id`;
    socket.write(`POST ${path} HTTP/1.1\r\nHost: shop\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n${body}`);
  }

  socket.on('connect', send).on('data', (data) => data.includes('HTTP/1.1 200') && send()).on('error', () => process.exit());
}

if (process.argv[2]) for (let i = 0; i < CONNECTIONS; i++) load(Number(process.argv[2]));
else serve();
