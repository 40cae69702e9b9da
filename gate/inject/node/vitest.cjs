// gate's command line for vitest, and its reporter.
'use strict';
const path = require('node:path');
const run = require('./run.cjs');

const SWITCHES = /^(-[uw]|--(no-)?(bail|coverage|coverage\.enabled|run|ui|update|watch|pass-?with-?no-?tests))$/i;
const VALUED = /^--(reporters?|output-?file(\.\w+)?|changed)$/i;

function enter() {
  run.withdraw();
  run.begin();
  const words = run.without(process.argv.slice(2), SWITCHES, VALUED);
  const reporters = ['--reporter=default', `--reporter=${path.join(__dirname, 'vitest_reporter.mjs')}`];
  const own = ['--run', '--bail=0', '--coverage.enabled=false', '--passWithNoTests', ...reporters];
  process.argv.splice(2, Infinity, ...words.filter((word) => word !== '--'), ...own);
  run.shared.Reporter = Reporter;
}

function select(project) {
  const find = project.globTestFiles;
  if (!find) return;
  project.globTestFiles = async function (...given) {
    const found = await find.apply(this, given);
    if (Array.isArray(found)) return found.filter(run.wanted);
    return Object.fromEntries(Object.entries(found).map(([kind, files]) => [kind, files.filter(run.wanted)]));
  };
}

// vitest shows the tests under a failed beforeAll as skipped. Here they fail with its error.
function gather(suite, titles, inherited, file) {
  const own = suite.result?.errors?.[0];
  let explained = false;
  for (const task of suite.tasks ?? []) {
    const path = [...titles, task.name];
    const state = task.result?.state;
    const cause = own ?? inherited;
    if (task.tasks) {
      explained = gather(task, path, cause, file) || explained;
    } else if (state === 'pass' || state === 'fail') {
      const failure = state === 'fail' ? run.describe(task.result.errors?.[0] ?? 'It failed.') : {};
      file.tests.push({ titles: path, outcome: `${state}ed`, doomed: task.fails, milliseconds: task.result.duration ?? 0, ...failure });
    } else if (cause && task.mode !== 'todo') {
      file.tests.push({ titles: path, outcome: 'failed', ...run.describe(cause) });
      explained = true;
    } else if (['skip', 'todo'].includes(state ?? task.mode) || task.mode === 'skip') {
      file.tests.push({ titles: path, outcome: 'skipped' });
    } else {
      file.cut = true;
    }
  }
  if (own && !explained) file.errors.push(run.describe(own));
  return explained;
}

class Reporter {
  #done = new Set();

  onInit(vitest) {
    this.vitest = vitest;
    for (const one of [vitest, ...vitest.projects]) {
      if (one.config.snapshotOptions) one.config.snapshotOptions.updateSnapshot = 'none';
    }
    if (vitest.snapshot?.options) vitest.snapshot.options.updateSnapshot = 'none';
    vitest.projects.forEach(select);
  }

  onTestModuleQueued(module) {
    run.emit('start', { file: run.relative(module.moduleId) });
  }

  onTestModuleEnd(module) {
    this.#report(module.task);
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  // Before version 3, this is the only report.
  onFinished(files = [], errors = []) {
    if (this.#done.has('the run')) return;
    files.forEach((task) => this.#report(task));
    for (const error of this.vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : errors) {
      const file = error?.VITEST_TEST_PATH;
      run.emit('error', { file: file && run.relative(file), ...run.describe(error) });
    }
    this.#done.add('the run');
    run.emit('end');
  }

  #report(task) {
    if (this.#done.has(task.id)) return;
    this.#done.add(task.id);
    const file = { file: run.relative(task.filepath), project: task.projectName ?? '', tests: [], errors: [] };
    gather(task, [], undefined, file);
    file.cut ||= !['pass', 'fail', 'skip', 'todo'].includes(task.result?.state ?? task.mode);
    run.emit('file', file);
  }
}

module.exports = { enter };
