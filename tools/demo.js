// Something to profile: a pretend shop that parses, ranks and compresses orders for three seconds.
const { createHash } = require('crypto');
const { gzipSync } = require('zlib');

function makeOrders(count) {
  return Array.from({ length: count }, (_, id) => ({
    id,
    customer: `customer-${(id * 7919) % 1000}@example.com`,
    prices: Array.from({ length: 8 }, (_, item) => ((id + item) * 31) % 997),
  }));
}

function editDistance(a, b) {
  let row = Array.from({ length: b.length + 1 }, (_, i) => i);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + (a[i] === b[j] ? 0 : 1)));
    }
    row = next;
  }
  return row[b.length];
}

function rankOrders(orders, query) {
  return orders
    .filter((order) => /^[\w-]+@\w+\.com$/.test(order.customer))
    .map((order) => ({ order, distance: editDistance(order.customer, query) }))
    .sort((a, b) => a.distance - b.distance);
}

function handleRequest(body) {
  const reply = JSON.stringify(rankOrders(JSON.parse(body), 'customer-42@example.com'));
  return createHash('sha256').update(gzipSync(reply)).digest('hex');
}

const body = JSON.stringify(makeOrders(2000));
for (const end = Date.now() + 3000; Date.now() < end; ) handleRequest(body);
