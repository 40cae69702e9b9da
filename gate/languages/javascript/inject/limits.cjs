// Reports a run's coverage floors, whether the run fell below them, and what counts against them.
'use strict';
const run = require('./run.cjs');

const MEASURES = ['statements', 'branches', 'functions', 'lines'];
const CROSSED_FLOOR = /^(?:Jest|ERROR): (.*(?:threshold|Coverage data for).*)$/gm;
// What Node.js calls each measure in its thresholds and in a file's counts.
const NODE_MEASURES = [
  { measure: 'lines', threshold: 'line', total: 'totalLineCount', covered: 'coveredLineCount' },
  { measure: 'branches', threshold: 'branch', total: 'totalBranchCount', covered: 'coveredBranchCount' },
  { measure: 'functions', threshold: 'function', total: 'totalFunctionCount', covered: 'coveredFunctionCount' },
];

// jest, vitest, c8 and nyc say which floors were crossed only on stderr.
function watchForCrossedFloors() {
  const { write } = process.stderr;
  process.stderr.write = function (chunk, ...rest) {
    const text = require('node:util').stripVTControlCharacters(String(chunk));
    for (const [, message] of text.matchAll(CROSSED_FLOOR)) run.emit('crossed', { message });
    return write.call(this, chunk, ...rest);
  };
}

// Runs in the process of c8 or nyc, which start the test runner and measure its coverage.
function prepareWrapper() {
  if (run.request.coverageFolder) {
    watchForCrossedFloors();
    run.emit('limit', { measure: 'wrapper', overall: false }); // it has no tallies, so only a whole run can decide
  } else {
    // A coverage floor means nothing for a part of the suite.
    const words = run.withoutOptions(process.argv.slice(2), { switches: /^--(check-coverage|100)$/ });
    run.setArguments(['--check-coverage=false', ...words]);
  }
}

// One group of thresholds. A negative one is the most that may be uncovered. `overall` says that it counts all files.
function reportThresholds(thresholds, { overall }) {
  for (const measure of MEASURES) {
    const value = thresholds[100] ? 100 : Number(thresholds[measure] ?? 0);
    if (value < 0) run.emit('limit', { measure, overall, most: -value });
    if (value > 0) run.emit('limit', { measure, overall, floor: value });
  }
}

// One file's total and its misses, as common/measurements.py reads them.
// `entries` has a { line, label, count } for each thing that can be covered.
function tally(entries) {
  const misses = [];
  const missesByPlace = new Map();
  for (const entry of entries) {
    if (entry.count) continue;
    const line = entry.line ?? 0;
    const label = entry.label ?? '';
    // Misses that share a place are numbered, so that each one counts.
    const place = `${line} ${label}`;
    const number = (missesByPlace.get(place) ?? 0) + 1;
    missesByPlace.set(place, number);
    misses.push([[line], `${label} ${number}`]);
  }
  return [entries.length, misses];
}

// The entries of one file's Istanbul coverage, by measure.
function istanbulEntries(file) {
  const entry = ({ start }, count, arm = '') => ({ line: start.line, label: `${start.column} ${arm}`, count });
  const armsOf = ([key, counts]) => counts.map((count, arm) => entry(file.branchMap[key].loc, count, arm));
  return {
    statements: Object.entries(file.s).map(([key, count]) => entry(file.statementMap[key], count)),
    functions: Object.entries(file.f).map(([key, count]) => entry(file.fnMap[key].loc, count)),
    branches: Object.entries(file.b).flatMap(armsOf),
    lines: Object.entries(file.getLineCoverage()).map(([line, count]) => ({ line: Number(line), count })),
  };
}

// jest and vitest both give an Istanbul coverage map.
function reportIstanbulCoverage(map) {
  const tallies = Object.fromEntries(MEASURES.map((measure) => [measure, {}]));
  for (const path of map.files()) {
    const entries = istanbulEntries(map.fileCoverageFor(path));
    for (const measure of MEASURES) tallies[measure][run.relative(path)] = tally(entries[measure]);
  }
  for (const measure of MEASURES) run.emit('tallies', { measure, files: tallies[measure] });
}

// Node.js counts gate's own modules too, so its verdict is worked out again without them.
function reportNodeCoverage({ files, thresholds = {} }) {
  const projectFiles = files.filter((file) => !file.path.startsWith(`${__dirname}/`));
  const sum = (field) => projectFiles.reduce((subtotal, file) => subtotal + file[field], 0);
  for (const { measure, threshold, total, covered } of NODE_MEASURES) {
    const floor = thresholds[threshold];
    if (!floor) continue;
    // V8 finds the branches and inner functions only of code that ran, so their totals cannot be added up.
    run.emit('limit', { measure, floor, overall: measure === 'lines' });
    const percent = sum(total) ? (100 * sum(covered)) / sum(total) : 100;
    if (percent < floor) {
      const message = `Coverage for ${measure} (${percent.toFixed(2)}%) does not meet the threshold (${floor}%)`;
      run.emit('crossed', { message });
    }
    const tallies = projectFiles.map((file) => [run.relative(file.path), tally(file[measure])]);
    run.emit('tallies', { measure, files: Object.fromEntries(tallies) });
  }
}

module.exports = {
  prepareWrapper,
  reportIstanbulCoverage,
  reportNodeCoverage,
  reportThresholds,
  watchForCrossedFloors,
};
