// gate's reporter for `node --test`, and what each test file's own process does first.
'use strict';
const fs = require('node:fs');
const run = require('./run.cjs');

function enterFile() {
  const file = process.argv[1];
  run.withdraw();
  if (!run.wanted(file)) process.exit(0);
  run.emit('start', { file: run.relative(file) });
  // A result names the file that declared it, which may be a helper. Output names the file that was started.
  fs.writeSync(1, '\n');
  let drained = process.execArgv.includes('--test-force-exit');
  process.on('beforeExit', () => (drained = true));
  process.on('exit', (code) => run.emit('left', { file: run.relative(file), code, early: !drained }));
}

// Spares a start of Node.js for each file that is not wanted.
function skipUnwanted() {
  const { prototype } = require('node:child_process').ChildProcess;
  const spawn = prototype.spawn;
  prototype.spawn = function (options) {
    const last = options.args.at(-1);
    const isFile = options.file === process.execPath && fs.existsSync(last);
    return spawn.call(this, isFile && !run.wanted(last) ? { ...options, file: 'true', args: ['true'] } : options);
  };
}

function note(file, stack, type, { name, nesting, details, skip, todo }) {
  const entry = stack[nesting] ?? { name };
  const titles = [...stack.slice(0, nesting).map((one) => one.name), name];
  const failed = type === 'test:fail' && details.error?.failureType !== 'subtestsFailed';
  const isGroup = entry.children || details.type === 'suite';
  const failure = failed ? run.describe(details.error?.cause ?? details.error) : {};
  const muted = skip !== undefined && skip !== false ? 'skipped' : todo !== undefined && todo !== false && 'xfailed';
  const outcome = muted || (failed ? 'failed' : 'passed');
  if (isGroup && (outcome === 'passed' || (muted && entry.children))) file.scopes.push(titles);
  else file.tests.push({ titles, outcome, milliseconds: details.duration_ms, group: isGroup, ...failure });
}

async function* report(events) {
  const files = new Map();
  const fileOf = (path) => {
    const name = run.relative(path);
    if (!files.has(name)) files.set(name, { file: name, tests: [], scopes: [], errors: [], said: '' });
    return files.get(name);
  };
  const flush = (file) => file && run.emit('file', { ...file, said: undefined });
  let current;
  let stack = [];
  for await (const { type, data } of events) {
    const isFile = data?.nesting === 0 && data.file && data.name && run.relative(data.file) === run.relative(data.name);
    if (type === 'test:stdout' || type === 'test:stderr') {
      if (current !== fileOf(data.file)) flush(current);
      current = fileOf(data.file);
      if (type === 'test:stderr') current.said = (current.said + data.message).slice(-8000);
    } else if (type === 'test:start') {
      stack = stack.slice(0, data.nesting);
      for (const outer of stack) outer.children = true;
      stack[data.nesting] = { name: data.name };
    } else if (type === 'test:fail' && isFile) {
      const file = fileOf(data.file);
      const { error } = data.details;
      const thrown = /^[\w.]*Error\b.*$/m.exec(file.said);
      file.cut = Boolean(error?.signal);
      file.errors.push({ message: thrown?.[0] ?? run.describe(error?.cause ?? error).message, stack: file.said });
      flush(file);
    } else if ((type === 'test:pass' || type === 'test:fail') && !isFile) {
      note(current ?? fileOf(data.file), stack, type, data); // without isolation, no file has a process
    } else if (type === 'test:coverage') {
      run.emit('coverage');
    }
  }
  files.forEach(flush);
  run.emit('end');
}

if (!process.env.NODE_TEST_CONTEXT) {
  run.begin();
  skipUnwanted();
}
module.exports = Object.assign(report, { enterFile });
