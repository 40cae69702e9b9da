# How the findings of reviewers and linters are read. Words are in lower case.
findings:
  # A finding with any other class is an observation, and counts as having no stated class.
  classes:
    regression: regression
    regressed: regression
    pre-existing: pre-existing
    preexisting: pre-existing
    pre_existing: pre-existing
    existing: pre-existing
    debt: pre-existing
    legacy: pre-existing
    observation: observation
    taste: observation
    style: observation
    nit: observation
    opinion: observation
    suggestion: observation
  # Any other severity is high.
  severities:
    {high: high, critical: high, blocker: high, major: high, error: high, p0: high, p1: high,
     medium: medium, med: medium, moderate: medium, warning: medium, p2: medium,
     low: low, minor: low, trivial: low, p3: low,
     info: info, note: info, nit: info, question: info, praise: info}
  # A finding with one of these as its status is not counted.
  closed: [dismissed, resolved]
  # Formats whose tool finishes the part that has the errors, so that two runs which both stop early can be compared.
  comparable_when_partial: [cargo, cargo-json]
  # Tools that a warning is enough to fail, under their default settings.
  fail_on_warnings: [pylint]
  # Parts of a message that may change while the diagnostic stays the same.
  volatile:
    lines: '\b(line|lines|cell) \d+'
    limits: '\(\d+ ?[>/] ?\d+'
    places: '(?<=\w):\d+:\d+'
    full-stop: '\.$'

  # Variables that are set for lint and typecheck commands, so that their output can be read.
  env: {RUFF_OUTPUT_FORMAT: concise, MYPY_FORCE_TERMINAL_WIDTH: "100000"}

  # The steps of a script that a tool's diagnostics can come from, where its name does not show them.
  programs:
    ruff: '\b(ruff\b(?! format)|flake8\b)'
    ruff-format: '\b(ruff format|black)\b'
    cargo: '\bcargo\b(?!( \+\S+)? fmt\b)'
    go-vet: '\b(go vet|golangci-lint|staticcheck)\b'
    eslint: '\b(eslint|(next|ng|expo|vue-cli-service) lint)\b'

  # Console output. Each line goes to the first format, by `order`, that claims it.
  #   match:      a diagnostic, with the groups message, path, line, code and severity
  #   heading:    a line that gives the path of the diagnostics after it
  #   place:      a line after a diagnostic that gives its path and line
  #   more:       a line that continues a diagnostic
  #   ignore:     a line that looks like a diagnostic, but is not one
  #   clean:      a line which says that the tool found nothing
  #   partial:    a line which says that the tool stopped early
  #   exit_codes: the statuses that the tool reports diagnostics with, if it has several
  formats:
    mypy:
      order: 10
      match: '(?P<path>\S.*?\.pyi?):(?:(?P<line>\d+):(?:\d+:){0,3})? (?P<severity>error): (?P<message>.*?)(?:  \[(?P<code>[\w-]+)\])?$'
      ignore: '\S.*?\.pyi?:(\d+:)* note: '
      clean: 'Success: no issues found'
      partial: 'errors prevented further checking'
    pylint:
      order: 20
      match: '(?P<path>\S.*?\.pyi?):(?P<line>\d+):\d+: (?P<code>[EF]\d{4}): (?P<message>.*)'
      clean: 'Your code has been rated at 10'
      exit_codes: &pylint-codes [2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30] # a bit for each category
    pylint-warning:
      order: 21
      tool: pylint
      severity: warning
      match: '(?P<path>\S.*?\.pyi?):(?P<line>\d+):\d+: (?P<code>[CRWI]\d{4}): (?P<message>.*)'
      clean: 'Your code has been rated at 10'
      exit_codes: *pylint-codes
    ruff: # and flake8
      order: 30
      match: '(?P<path>\S.*?\.(?:pyi?|ipynb|toml))(?::cell \d+)?:(?P<line>\d+):\d+: (?P<code>[A-Z]+\d+|[a-z]+(?:-[a-z]+)+(?=:)|SyntaxError):? (?:\[\*\] )?(?P<message>.*)'
      clean: 'All checks passed!'
    ruff-full:
      order: 31
      tool: ruff
      match: '(?P<code>[A-Z]+\d+|[a-z]+(?:-[a-z]+)+(?=:)):? (?:\[\*\] )?(?P<message>.*)'
      place: ' *--> (?P<path>.+?)(?::cell \d+)?:(?P<line>\d+):\d+$'
      clean: 'All checks passed!'
    ruff-format:
      order: 32
      match: '(?P<message>[Ww]ould reformat):? (?P<path>.+)'
    pyright:
      order: 40
      match: ' *(?P<path>\S.*?\.pyi?):(?P<line>\d+):\d+ - (?P<severity>error|warning): (?P<message>.*?)(?: \((?P<code>report\w+)\))?$'
      clean: '0 errors, 0 warnings'
    tsc:
      order: 50
      match: '(?:(?P<path>\S.*?)[(:](?P<line>\d+)[,:]\d+(?:\):| -) )?(?P<severity>error|warning) (?P<code>TS\d+): (?P<message>.*)'
      more: '  +[A-Z]'
      # With a syntax or configuration error, tsc checks no types.
      partial: 'error TS(1[01]\d\d|5\d\d\d|6053|1800\d):'
    eslint:
      order: 60
      heading: '(?P<path>(?:/|[A-Za-z]:\\)[^:]*\.\w+)$'
      match: ' +(?P<line>\d+):\d+ +(?P<severity>error|warning) +(?P<message>\S.*?)(?:  +(?P<code>[\w@/-]+))? *$'
    cargo:
      order: 70
      match: '(?P<severity>error|warning)(?:\[(?P<code>\w+)\])?: (?P<message>.*)'
      place: ' *--> (?P<path>.+):(?P<line>\d+):\d+$'
      clean: ' +Finished '
      # The crates that depend on it are not checked.
      partial: '^error: could not compile'
    go-vet:
      order: 80
      match: '(?:vet: )?(?P<path>\S.*?\.go):(?P<line>\d+)(?::\d+)?: (?P<message>.*)'
      # A package that does not compile is not vetted.
      partial: '^vet: '
    compiler: # the form that most other tools share
      order: 1000
      tool: lint
      match: '(?P<path>\S.*?\.\w+):(?P<line>\d+):\d+:? (?:(?P<severity>error|warning): )?(?P<message>.*)'
      ignore: '\S.*?:\d+:\d+: note: '
