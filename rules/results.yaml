# How a probe's result is read. Words and keys are in lower case. A result that is not listed never counts as a pass.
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
  # In a table, a row with one of these as its id, and neither a pass nor a fail, is not a probe.
  footers: [total, totals, sum, average, mean, "```"]
  # The letters with which inspect-ai scores a sample.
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
  # In a folder of reports, the files that hold no results. A pattern may name the file's own folder, and none above it.
  not_reports:
    - "[Rr][Ee][Aa][Dd][Mm][Ee]*"
    - "binary/*.bin" # Gradle
    - "binary/*.bin.idx"
    - "*.dumpstream" # Surefire's notes on stray output
    - "*.dump"
  # The same, from a folder that has a TEST-*.xml: logs, web pages, and further copies of the same results.
  beside_java_reports:
    - /*-output.txt
    - /*.*.txt # a class's summary
    - /binary/
    - /TESTS-TestSuites.xml # Ant
    - /open-test-report.xml # the JUnit Platform
    - /junit-platform-events-*.xml
    - testng-results.xml
    - testng-failed.xml
    - /junitreports/ # TestNG, as are the next four
    - /old/
    - /Surefire suite/
    - /Command line suite/
    - /Gradle suite/
    - "*.html"
    - "*.css"
    - "*.js"
    - "*.png"
    - "*.gif"
