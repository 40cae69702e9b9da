// Loaded into every Node.js process of a test script, until the runner itself starts.
'use strict';
if (process.env.GATE_NODE && require('node:worker_threads').isMainThread) {
  const fs = require('node:fs');
  const run = require('./run.cjs');
  const main = fs.existsSync(process.argv[1] ?? '') ? fs.realpathSync(process.argv[1]) : '';

  if (process.env.NODE_TEST_CONTEXT) {
    require('./node.cjs').enterFile();
  } else if (/\/jest(-cli)?\/bin\/jest(\.js)?$/.test(main)) {
    require('./jest.cjs').enter(main);
  } else if (/\/vitest\/vitest\.mjs$/.test(main)) {
    require('./vitest.cjs').enter();
  } else if (/\/(c8|nyc)\.js$/.test(main)) {
    // A coverage floor means nothing for a part of the suite.
    const words = run.without(process.argv.slice(2), /^--(check-coverage|100)$/, /^$/);
    process.argv.splice(2, Infinity, '--check-coverage=false', ...words);
  } else if (/\/yarn[^/]*\.c?js$/.test(main)) {
    process.execPath = run.request.node; // yarn puts its own `node` first on PATH, and makes it from this
  }
}
