// An Express server on loopback: node server.js. Its load: node server.js PORT REQUESTS
const http = require('http');

function serve() {
  const express = require('express');
  const app = express();
  const items = Array.from({ length: 40 }, (_, id) => ({ id, name: `item ${id}`, price: id * 7 }));

  app.set('query parser', 'extended');
  app.use(express.json());
  for (let i = 0; i < 30; i++) app.get(`/unused${i}/:id`, (request, response) => response.end());
  app.post('/shops/:shop/items', function list(request, response) {
    const limit = Number(request.query.filter.price);
    response.json({ ...request.body, items: items.filter((item) => item.price < limit) });
  });

  const server = app.listen(0, '127.0.0.1', () => console.log(`${process.pid} ${server.address().port}`));
  process.on('SIGTERM', () => process.exit());
}

function load(port, requests) {
  const agent = new http.Agent({ keepAlive: true });
  const headers = { 'content-type': 'application/json' };

  function send() {
    if (requests-- <= 0) return;
    const path = `/shops/${requests}/items?filter[price]=${requests % 300}&sort[]=name&sort[]=id`;
    http
      .request({ host: '127.0.0.1', port, path, method: 'POST', agent, headers }, (response) => {
        if (response.statusCode !== 200) process.exit(1);
        response.resume().on('end', send);
      })
      .end(JSON.stringify({ user: requests }));
  }

  for (let i = 0; i < 16; i++) send();
}

if (process.argv[2]) load(Number(process.argv[2]), Number(process.argv[3]));
else serve();
