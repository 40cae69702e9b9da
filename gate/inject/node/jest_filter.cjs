// Of the test files that jest's own settings find, those that gate wants. jest 30 changed the answer's shape.
'use strict';
const run = require('./run.cjs');

module.exports = (files) => ({
  filtered: files.filter(run.wanted).map((test) => (run.shared.major < 30 ? { test } : test)),
});
