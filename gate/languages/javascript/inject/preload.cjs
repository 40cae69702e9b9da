// Loaded into every Node.js process of a test script, until the runner itself starts. It recognises the program
// that the process runs, and hands over to gate's code for that program.
'use strict';

function prepare() {
  const fs = require('node:fs');
  const run = require('./run.cjs');
  const program = fs.existsSync(process.argv[1] ?? '') ? fs.realpathSync(process.argv[1]) : '';

  if (process.env.NODE_TEST_CONTEXT) {
    require('./node.cjs').prepareTestFile();
  } else if (/\/jest(-cli)?\/bin\/jest(\.js)?$/.test(program)) {
    require('./jest.cjs').prepare(program);
  } else if (/\/vitest\/vitest\.mjs$/.test(program)) {
    require('./vitest.cjs').prepare();
  } else if (/\/(c8|nyc)\.js$/.test(program)) {
    require('./limits.cjs').prepareWrapper();
  } else if (/\/yarn[^/]*\.c?js$/.test(program)) {
    process.execPath = run.request.nodeShim; // yarn puts its own `node` first on PATH, and makes it from this
  }
}

if (process.env.GATE_NODE && require('node:worker_threads').isMainThread) prepare();
