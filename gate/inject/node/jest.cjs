// gate's command line for jest, and its reporter.
'use strict';
const path = require('node:path');
const run = require('./run.cjs');

const SWITCHES = /^(-[bfou]|--(no-)?(bail|ci|coverage|collect-?coverage|json|only-?(changed|failures)|last-?commit|update-?snapshot|watch(-?all|man)?|pass-?with-?no-?tests))$/i;
const VALUED = /^--(reporters|output-?file|changed-?since)$/i;

function enter(main) {
  run.withdraw();
  run.begin();
  run.shared.major = parseInt(require(path.join(main, '../../package.json')).version, 10);
  const words = run.without(process.argv.slice(2), SWITCHES, VALUED, /^--reporters$/);
  const has = (name) => words.some((word) => name.test(word));
  const own = [
    ...['--reporters=default', `--reporters=${__filename}`, '--ci', '--bail=0', '--coverage=false', '--watchman=false'],
    ...['--watch=false', '--watchAll=false', '--onlyChanged=false', '--passWithNoTests'],
    ...(has(/^--filter/) ? [] : [`--filter=${path.join(__dirname, 'jest_filter.cjs')}`]),
    ...(run.request.cache && !has(/^--cache-?directory/i) ? [`--cacheDirectory=${run.request.cache}`] : []),
  ];
  process.argv.splice(2, Infinity, ...words.filter((word) => word !== '--'), ...own);
}

function failure(text) {
  const [message, ...stack] = String(text ?? '').split(/\n(?=\s+at )/);
  return { message, stack: stack.join('\n') };
}

module.exports = class Reporter {
  static enter = enter;

  onTestFileStart(test) {
    run.emit('start', { file: run.relative(test.path) });
  }

  onTestFileResult(test, result) {
    const error = result.testExecError;
    run.emit('file', {
      file: run.relative(test.path),
      project: test.context.config.displayName?.name ?? '',
      errors: error ? [error.message ? { ...run.describe(error) } : failure(error.stack || result.failureMessage)] : [],
      tests: result.testResults.map((one) => ({
        titles: [...one.ancestorTitles, one.title],
        outcome: ['passed', 'failed'].includes(one.status) ? one.status : 'skipped',
        milliseconds: one.duration ?? 0,
        ...(one.status === 'failed' ? failure(one.failureMessages[0]) : {}),
      })),
    });
  }

  onRunComplete(contexts, results) {
    if (!results.wasInterrupted) run.emit('end');
  }
};
