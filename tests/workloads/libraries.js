// Time in and under libraries that keep no frame pointers: node libraries.js SECONDS
const crypto = require('crypto');
const tls = require('tls');
const zlib = require('zlib');
const { Duplex } = require('stream');

const data = crypto.randomBytes(1 << 16);

function lib_deflate() {
  return zlib.deflateSync(data).length;
}

function lib_derive() {
  return crypto.pbkdf2Sync('secret', 'salt', 2000, 32, 'sha256').length;
}

// OpenSSL calls this in the middle of writing its first message.
function lib_callback() {
  let sum = 0;
  for (let i = 0; i < 500000; i++) sum = (sum * 31 + i) | 0;
  return { psk: Buffer.alloc(32, sum), identity: 'client' };
}

const secureContext = tls.createSecureContext();

function lib_handshake() {
  const socket = new Duplex({ read() {}, write() {} });
  tls.connect({ socket, secureContext, pskCallback: lib_callback }).destroy();
}

const end = Date.now() + Number(process.argv.at(-1)) * 1000;

function lib_main() {
  lib_deflate();
  lib_derive();
  lib_handshake();
  if (Date.now() < end) setImmediate(lib_main);
}

lib_main();
