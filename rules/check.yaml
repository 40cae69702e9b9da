flakes:
  head_failures: 3 # a flip blocks after this many failures at the head
  base_passes: 2 # and this many passes at the base
  extend_to: 10 # attempts a side when the head's are mixed
  race_failures: 4 # this many of those against none at the base is a regression
  sample: 20 # with more flips than this, a sample that is confirmed whole convicts the rest
  witness_seconds: 0.3 # of other cases of the same function, run beside a flip to see whether they waver too

runs:
  timeout: 1200
  resumes: 3 # how often the rest of a suite is started again after a test killed the runner
  restarts: 25 # the same for Go and Rust, where any panic or abort does
  # A hang is confirmed with this multiple of the test's time at the base, and at least hang_floor seconds.
  hang_factor: 10
  hang_floor: 30
  hang_share: 0.25 # at the time limit, a test that has run for this share of it hung; else the suite is slow
  keep_logs: 5
  keep_bytecode: 20000 # compiled files in .gate/code
  # {cache} is a folder of each side's own.
  env:
    RUFF_CACHE_DIR: "{cache}/ruff"
    MYPY_CACHE_DIR: "{cache}/mypy"
    pnpm_config_verify_deps_before_run: "false" # a check installs nothing
  # Output which says that a tool is not installed.
  missing:
    python: '(?m)^\S.*python[\d.]*: No module named \w+$'
    shell: '(?m): (command )?not found$'
    make: '(?m)\] Error 127$'
    cargo: '(?m)^error: no such command'
  # A failure which says that a name does not exist. If the change removed that name, a lost test is only retired.
  undefined:
    any: '(?i)undefined|not found|cannot (find|import)|has no attribute'
    javascript: '(?i)is not (a function|a constructor|defined)|does not provide an export|has no exported member'
    go: '(?i)has no field or method|unknown field|undeclared'
    rust: '(?i)unresolved import|failed to resolve|no (method|function or associated item) named|no (field|variant)'
  # The base's kept answers hold as long as every other variable is the same.
  volatile_env:
    [_, PWD, OLDPWD, SHLVL, COLUMNS, LINES, "TERM*", "SSH_*", "TMUX*", "MAKE*", MFLAGS, "GIT_*",
     # What names one run of a CI system, or one of its steps.
     "GITHUB_RUN_*", "GITHUB_*SHA", GITHUB_ACTION, "GITHUB_ACTION_*", GITHUB_ENV, GITHUB_OUTPUT, GITHUB_PATH,
     GITHUB_STATE, GITHUB_STEP_SUMMARY, RUNNER_NAME, RUNNER_TRACKING_ID, "ACTIONS_*", INVOCATION_ID, JOURNAL_STREAM,
     SYSTEMD_EXEC_PID, "CI_JOB_*", "CI_PIPELINE_*ID", CI_PIPELINE_URL, CI_PIPELINE_CREATED_AT, "CI_COMMIT_*SHA",
     CI_COMMIT_MESSAGE, CI_COMMIT_TITLE, CI_COMMIT_DESCRIPTION, CI_COMMIT_TIMESTAMP, "CI_CONCURRENT_*", HOSTNAME]
  # Untracked files that are never part of a change, even where .gitignore forgets them.
  caches:
    [__pycache__/, "*.pyc", .pytest_cache/, .mypy_cache/, .ruff_cache/, .hypothesis/, .tox/, .nox/, .venv/,
     "*.egg-info/", node_modules/, .DS_Store]

baseline:
  # Ignored files that every clone gets. `carry` is for a project's own.
  generated:
    [_version.py, __version__.py, version.py, "*.egg-info/", .python-version, /go.work, /go.work.sum, Cargo.lock,
     .pnp.cjs, .pnp.loader.mjs, "**/.yarn/install-state.gz"]
  # Variables for clones alone. {root} is the clone.
  env: {CARGO_TARGET_DIR: "{root}/target", CARGO_BUILD_BUILD_DIR: "{root}/target"}
  # Libraries that read an ignored file which no code names.
  loaders: {dotenv: [".env*"], godotenv: [".env*"]}
  # Ignored build output: carried while its sources are unchanged, and otherwise rebuilt or not trusted.
  built:
    extensions:
      outputs: ["*.so", "*.pyd", "*.dylib"]
      sources: ["*.c", "*.h", "*.cc", "*.cpp", "*.hpp", "*.pyx", "*.pxd", "*.pxi", "*.rs", "*.f90"]
    protobuf:
      outputs: ["*_pb2.py", "*_pb2_grpc.py"]
      sources: ["*.proto"]
    translations:
      outputs: ["*.mo"]
      sources: ["*.po"]
      paired: true # a source makes only the output of its own name beside it, if there is one
    bundles:
      outputs: [dist/]
      sources: ["*.[jt]s", "*.[jt]sx", "*.[cm][jt]s"]
      beside: package.json
  # Dependency folders that a clone shares, entry by entry.
  linked: [node_modules]
  unlinked: [.cache, .vite, .vite-temp, .vitest, .tmp, ".pnpm-task-*"] # the caches in them
  # Where a change names versions, to be held against those that are installed. `packages` is a TOML lockfile.
  pins:
    requirements: {files: ["*requirements*.txt", "constraints*.txt", "**/requirements/*.txt"], form: requirements}
    pyproject:
      files: [pyproject.toml]
      form: requirements
      keys: [project.dependencies, "project.optional-dependencies.*", "dependency-groups.*"]
    setup: {files: [setup.cfg], form: requirements, keys: [options.install_requires]}
    python-locks: {files: [uv.lock, poetry.lock, pdm.lock], form: packages}
    npm: {files: [package-lock.json, npm-shrinkwrap.json], form: npm}
    pnpm: {files: [pnpm-lock.yaml], form: pnpm}
  # How the base gets dependencies of its own when the change alters them.
  recipes:
    uv:
      language: python
      lockfile: uv.lock
      makes: .venv
      run: [uv, sync, --frozen, --all-packages, --all-extras, --python, "{python}"]
      env: {UV_PROJECT_ENVIRONMENT: .venv}
    npm: {language: javascript, lockfile: package-lock.json, makes: node_modules, run: [npm, ci]}
    pnpm: {language: javascript, lockfile: pnpm-lock.yaml, makes: node_modules, run: [pnpm, install, --frozen-lockfile]}
    go: {language: go, lockfile: go.mod}
    cargo: {language: rust, lockfile: Cargo.toml}
