// What gate asked of this run, and the file of JSON lines that answers it.
'use strict';
const fs = require('node:fs');
const path = require('node:path');

// A runner may load this file more than once, and the variable is gone by then.
const shared = (process[Symbol.for('gate')] ??= {
  request: JSON.parse(fs.readFileSync(process.env.GATE_NODE, 'utf8')),
});
const { request } = shared;
const excluded = new Set(request.exclude);

function relative(file) {
  const absolute = file.startsWith('file:') ? require('node:url').fileURLToPath(file) : path.resolve(file);
  return path.relative(request.root, absolute);
}

function wanted(file) {
  const name = relative(file);
  const within = (scope) => !scope || name === scope || name.startsWith(`${scope}/`);
  return !excluded.has(name) && request.within.every((scopes) => scopes.some(within));
}

function emit(kind, fields = {}) {
  fs.appendFileSync(request.events, `${JSON.stringify({ kind, ...fields })}\n`);
}

// The runner's own status is reported apart, so that gate decides whether the script goes on to its later steps.
function begin() {
  emit('begin');
  const reallyExit = process.reallyExit;
  let told = false;
  const tell = (code) => {
    if (!told) emit('exit', { code: Number(code ?? 0) });
    told = true;
  };
  process.reallyExit = (code) => {
    tell(code);
    reallyExit.call(process, request.status);
  };
  const notify = process.emit;
  process.emit = function (name, ...rest) {
    const heard = notify.call(this, name, ...rest);
    if (name === 'exit') {
      tell(process.exitCode ?? rest[0]);
      process.exitCode = request.status;
    }
    return heard;
  };
}

// Tests, and whatever they start, see the variables that they would see without gate.
function withdraw() {
  const { env } = process;
  env.NODE_OPTIONS = (env.NODE_OPTIONS ?? '').replaceAll(request.options, '').trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
  env.PATH = (env.PATH ?? '').split(path.delimiter).filter((one) => one !== path.dirname(request.node)).join(path.delimiter);
  delete env.GATE_NODE;
}

function describe(error) {
  if (typeof error !== 'object' || error === null) return { message: String(error), stack: '' };
  const message = String(error.message ?? '');
  return { message: error.name ? `${error.name}: ${message}` : message, stack: String(error.stack ?? '') };
}

// The arguments without the matching options. Those that match `valued` take the next word too, unless they have `=`,
// and those that match `listed` every word up to the next option.
function without(words, switches, valued, listed = /^$/) {
  const kept = [];
  for (let at = 0; at < words.length; at++) {
    const [name, value] = words[at].split('=');
    const next = words[at + 1] ?? '-';
    if (value === undefined && listed.test(name)) while (!(words[at + 1] ?? '-').startsWith('-')) at++;
    else if (valued.test(name)) at += value === undefined && !next.startsWith('-');
    else if (switches.test(name)) at += value === undefined && /^(true|false|\d+)$/.test(next);
    else kept.push(words[at]);
  }
  return kept;
}

module.exports = { begin, describe, emit, relative, request, shared, wanted, withdraw, without };
