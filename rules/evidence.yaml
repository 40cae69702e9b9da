# When gate reuses the record of an earlier run, and how long it keeps one.
evidence:
  accept: [command, ci] # the levels of record that a check reuses; one made where CI is set has the level ci
  retention_days: 30
  trees: 50 # only the records of this many trees, the newest, keep their per-test results and can be reused
  # Ignored files that runs and editors write. A change to any other ignored file can make a record stale.
  outputs:
    ["*.log", "*.xml", "*.tap", "*.sarif", "*.evidence", ".coverage*", "*.tsbuildinfo", .eslintcache, ".testmondata*",
     "*.sw?", "*~"]
  # Source files that are used although no code names them. A run beside an ignored one does not speak for the commit.
  implicit_sources: ["*.go", conftest.py, build.rs, "*.d.ts", "*.config.*"]
  # An ignored folder with one of these in it is an environment or a tool's cache, and holds none of the project's source.
  foreign_markers: [pyvenv.cfg, conda-meta, CACHEDIR.TAG]
  # An exported trace does not show the value of these variables, even where a test's id or a command line has it.
  secrets:
    ["*TOKEN*", "*SECRET*", "*PASSW*", "*_PASS", "*_KEY", "*_KEY_*", "*APIKEY", "*CREDENTIAL*", "*_AUTH", "*_JWT*", "*_PAT",
     "*_DSN", "*_URL", "*_URI", "*WEBHOOK*", "!GITHUB_*_URL", "!CI_*_URL", CI_REPOSITORY_URL]
  # Words of MAKEFLAGS that a calling make hands down, and that change no result.
  idle_make_flags: '-[jlO]\S*|--jobserver\S*|--no-print-directory|-?[wsrR]+|--'
  # Test code that can skip a test as it runs. Where a record has only an exit status, a check runs such a command again.
  skips: '\b(skip|run)If\b|\bx(it|test|describe)\b(?!\s*[(.])|\.Skip(f|Now)?\(|\b(skip|todo)\s*:|\.skip\b(?!\s*\(\s*["''`][^\n]*,)'
