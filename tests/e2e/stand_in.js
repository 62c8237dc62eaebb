// What the stand-ins for servers share. Each listens on loopback:
//   node SERVER.js DIRECTORY [CERTIFICATE KEY [CLIENT_CERTIFICATE]]
// It reads these files in the directory, for each request:
//   mode           hang, or one of its faults, followed by a process's name if it is only for that one
//   path           where it takes requests, if not in the usual place
//   authorization  the header that it demands
//   max-body       the size above which it answers 413, as a proxy would
//   retry-after    that header, for each refusal; "date N" is the date N seconds ahead
// and writes these:
//   times          a line for each request: when it came, in milliseconds
//   port           which it takes again after a restart
//   requests       a line for each: status, tenant, labels
//   headers        those of the last request
const fs = require('fs');

const [directory, certificate, key, clientCertificate] = process.argv.slice(2);
const read = (name) => (fs.existsSync(`${directory}/${name}`) ? fs.readFileSync(`${directory}/${name}`, 'utf8').trim() : '');

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function headersFor(status) {
  const [value, ahead] = read('retry-after').split(' ');
  if (status === 200 || !value) return {};
  return { 'Retry-After': value === 'date' ? new Date(Date.now() + ahead * 1000).toUTCString() : value };
}

function answer(protocol, request, body, response) {
  const url = new URL(request.url, 'http://localhost');
  const [mode, only] = read('mode').split(' ');
  let [status, reply, labels] = [200, '', {}];

  try {
    if (request.method !== 'POST' || url.pathname !== (read('path') || protocol.path)) throw new Refusal(404, '404 page not found');
    if (request.url.includes('#')) throw new Refusal(400, 'a fragment');
    labels = protocol.labelsOf(url);
    if ((request.headers.authorization ?? '') !== read('authorization')) throw new Refusal(401, 'authentication error');
    if (body.length > Number(read('max-body') || Infinity)) throw new Refusal(413, 'Request Entity Too Large');
    if (protocol.faults[mode] && (!only || only === labels.process)) throw protocol.faults[mode];
    reply = protocol.take({ labels, url, body, mode, headers: request.headers });
  } catch (error) {
    [status, reply] = [error.status ?? 422, protocol.bodyOf(error)];
  }

  const pairs = Object.entries(labels).map((pair) => pair.join('='));
  const tenant = request.headers['x-scope-orgid'] ?? '-';
  const headers = headersFor(status);

  fs.writeFileSync(`${directory}/headers`, Object.entries(request.headers).map((pair) => `${pair.join(': ')}\n`).join(''));
  fs.appendFileSync(`${directory}/times`, `${Date.now()}\n`);
  fs.appendFileSync(`${directory}/requests`, `${mode === 'hang' ? mode : status} ${tenant} ${pairs.join(' ')}\n`);
  // A reply that hangs is of a profile that was stored, which is the harder case.
  if (mode !== 'hang') response.writeHead(status, headers).end(reply);
}

function serve(protocol) {
  const listener = (request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk)).on('end', () => answer(protocol, request, Buffer.concat(chunks), response));
  };
  const clients = clientCertificate && { ca: fs.readFileSync(clientCertificate), requestCert: true };
  const server = certificate
    ? require('https').createServer({ cert: fs.readFileSync(certificate), key: fs.readFileSync(key), ...clients }, listener)
    : require('http').createServer(listener);

  fs.mkdirSync(`${directory}/stored`, { recursive: true });
  fs.appendFileSync(`${directory}/requests`, '');
  server.listen(Number(read('port')), '127.0.0.1', () => {
    fs.writeFileSync(`${directory}/port`, `${server.address().port}\n`);
    console.log('listening');
  });
  // Between requests, so that no file is left half written.
  process.on('SIGTERM', () => process.exit());
}

module.exports = { directory, Refusal, serve };
