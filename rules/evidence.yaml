evidence:
  accept: [command, ci] # the levels of record that a check reuses; one made where CI is set has the level ci
  retention_days: 30
  trees: 50 # only the records of this many trees, the newest, keep their per-test results and can be reused
  # Ignored files that runs and editors write. Any other can make a record stale.
  outputs:
    ["*.log", "*.xml", "*.tap", "*.sarif", "*.evidence", ".coverage*", "*.tsbuildinfo", .eslintcache, ".testmondata*",
     "*.sw?", "*~"]
  # Words of MAKEFLAGS that a calling make hands down, and that change no result.
  idle_make_flags: '-[jlO]\S*|--jobserver\S*|--no-print-directory|-?[wsrR]+|--'
  # Test code that can skip a test as it runs. Where a record has only an exit status, a check runs such a command again.
  skips: '\b(skip|run)If\b|\.Skip(f|Now)?\(|\b(skip|todo)\s*:|\.skip\b(?!\s*\(\s*["''`][^\n]*,)'
