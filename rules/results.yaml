# How a probe's result is read. Words and keys are lower-case; whatever is not listed fails closed.
results:
  pass: [pass, passed, ok, success, "true"]
  fail: [fail, failed, failure, error, "false"]
  skip: [skip, skipped]
  ids: [id, name]
  # The first of these that a record has is its result. A number needs --pass-score.
  keys: [passed, pass, ok, success, status]
  scores: [score]
  trials: [trial]
  messages: [message, reason, error]
  # In a table, a row with one of these as its id, and neither a pass nor a fail, is no probe.
  footers: [total, totals, sum, average, mean, "```"]
  # inspect-ai's letters.
  marks: {C: pass, I: fail, "N": fail, P: "0.5"}
  # Failing JUnit rows, as classname::name, that stand for an error outside any test.
  run_errors:
    pytest: '^pytest::internal$'
    vitest: '^vitest unhandled errors::'
    jest: 'Test suite failed to run|Test execution failure: could be caused by test hooks'
    mocha: '"(before|after) (all|each)" hook'
    java: ':{2}(initializationError|executionError|classMethod)$'
    go: '::(TestMain|\[(build|setup) failed\])$'
    unittest: '::(setUp|tearDown)(Class|Module)\b|^unittest\.loader\._FailedTest::'
