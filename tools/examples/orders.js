// A service that answers at once, except now and then. It logs each slow request's UNIX times.
const { gzipSync } = require('zlib');

const orders = Array.from({ length: 40000 }, (_, id) => ({ id, total: (id * 7919) % 10007 }));
let requests = 0;

function sumOrders() {
  let sum = 0;
  for (let i = 0; i < orders.length; i++) sum += orders[i].total;
  return sum;
}

function saveSnapshot() {
  return gzipSync(JSON.stringify(orders), { level: 9 });
}

function handleRequest() {
  const start = Date.now();
  sumOrders();
  if (++requests % 200 === 0) {
    saveSnapshot();
    console.log(`slow request from ${start / 1000} to ${Date.now() / 1000}`);
  }
}

setInterval(handleRequest, 5);
