// Of the test files that jest's own settings find, keeps those that gate wants.
'use strict';
const run = require('./run.cjs');

module.exports = function filter(files) {
  const wanted = files.filter(run.isWanted);
  // jest 30 changed the shape of the answer.
  return { filtered: run.shared.jestVersion < 30 ? wanted.map((test) => ({ test })) : wanted };
};
