// Runs on the main thread of a Node whose inspector port jitprof has had opened.
'use strict';

module.exports = () => {
  const close = /** @type {{ _debugEnd(): void }} */ (/** @type {unknown} */ (process))._debugEnd;
  close();
  // SIGUSR1 asks for the port twice: by an interrupt, and through the event loop. A busy program
  // comes to the second request only later, and that opens the port again.
  const { setImmediate } = require('timers');
  setImmediate(() => {
    close();
    setImmediate(close);
  });
};
