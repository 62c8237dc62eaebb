// A search service that is always busy. "node search.js 1.1" is a later, slower release.
const isLaterRelease = process.argv[2] === '1.1';
const products = Array.from({ length: 2000 }, (_, id) => ({
  id,
  title: `Café table, model ${(id * 7919) % 10000}`,
}));

function editDistance(a, b) {
  let row = Array.from({ length: b.length + 1 }, (_, i) => i);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const cost = a[i] === b[j] ? 0 : 1;
      next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + cost));
    }
    row = next;
  }
  return row[b.length];
}

function stripAccents(text) {
  return [...text].map((letter) => letter.normalize('NFD')[0]).join('');
}

function rank(query) {
  const results = [];
  for (const product of products) {
    const title = isLaterRelease ? stripAccents(product.title) : product.title;
    results.push({ product, distance: editDistance(title, query) });
  }
  return results.sort((a, b) => a.distance - b.distance);
}

function render(results) {
  return JSON.stringify(results);
}

function handleRequest() {
  render(rank('cafe table model 42'));
  setImmediate(handleRequest);
}

handleRequest();
