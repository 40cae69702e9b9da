radius:
  method: trace
  recordings: 12 # runs whose traces are kept, for each command
  nearly_all: 0.8 # a recording of the base with this share of its tests complete makes older ones not worth reading
  # Changes to these reach no test, unless code names the file.
  inert:
    - /LICEN[CS]E
    - /LICEN[CS]E.txt
    - /COPYING
    - /NOTICE
    - /AUTHORS
    - /CONTRIBUTORS
    - /CHANGES
    - /CHANGELOG
    - CODEOWNERS
    - /.gitignore
    - /.editorconfig
    - /.mailmap
    - /.git-blame-ignore-revs
    - /.github/ISSUE_TEMPLATE/
    - /.github/FUNDING.yml
    - /.idea/
    - /.vscode/
  python:
    # Folders of a package that hold importable code, besides the package's own.
    roots: [src, lib]
    # Calls that import whatever their first argument names.
    loaders: [import_module, __import__, import_string, importorskip, resolve_name, run_module]
    # Calls that may import any file at all.
    scanners: [run_path, spec_from_file_location, SourceFileLoader, walk_packages]
    # A test that uses one of these starts a process.
    spawners:
      [subprocess, pexpect, sh, plumbum, system, popen, execv, execvp, posix_spawn, create_subprocess_exec,
       create_subprocess_shell, script_runner, runpytest_subprocess]
    # Settings that list packages from which a framework loads whatever it finds.
    package_lists: [INSTALLED_APPS]
    # Manifest keys that name modules for a process or a plugin system to load.
    entry_keys:
      pyproject.toml:
        ["project.scripts.*", "project.gui-scripts.*", "project.entry-points.*.*", "tool.poetry.scripts.*",
         "tool.poetry.plugins.*.*"]
      setup.cfg: ["*.console_scripts", "*.gui_scripts", "*.pytest11"]
    # Libraries that read or ship a function's bytecode. A file that imports one gets no probes.
    untraced: [numba, pyspark, cloudpickle, dill]
    # Programs that may run the project's code unseen. A test that starts only others exercises no entry point that way.
    starters: ["python*", "pypy*", pytest, make, just, uv, uvx, poetry, pdm, hatch, pipx, tox, nox, docker]
    # A trace holds only while these variables, and those that the code names, are the same.
    variables:
      [PYTHONPATH, PYTHONOPTIMIZE, PYTHONWARNINGS, PYTEST_ADDOPTS, PYTEST_PLUGINS, PYENV_VERSION, TZ, LANG, "LC_*",
       DJANGO_SETTINGS_MODULE]
  javascript:
    # A file is a runner's test if it has such a name or declares tests, unless it imports only another's module.
    runners:
      jest:
        files: [__tests__/, "*.test.*", "*.spec.*", "test.[jt]s", "!*.d.ts"]
        imports: ["@jest/globals"]
      vitest:
        files: ["*.test.*", "*.spec.*", "!*.d.ts"]
        imports: [vitest]
      node:
        files: [test/, "*.test.*", "*-test.*", "*_test.*", "test-*.*", "test.[jt]s", "test.[cm][jt]s", "!*.d.ts"]
        imports: ["node:test"]
      others:
        imports: ["@playwright/test", "bun:test", ava, tap, uvu]
    # Every test depends on these, in its own folder and those above, and on the files that they name.
    settings:
      ["jest.config.*", "jest.preset.*", "vitest.config.*", "vitest.*.config.*", "vitest.workspace.*", "vite.config.*",
       "babel.config.*", ".babelrc*", .swcrc]
    # Calls that load whatever their first argument names.
    loaders:
      [import, require, require.resolve, require.context, import.meta.resolve, import.meta.glob,
       jest.mock, jest.doMock, jest.unmock, jest.requireActual, jest.requireMock, jest.createMockFromModule,
       jest.unstable_mockModule, vi.mock, vi.doMock, vi.unmock, vi.importActual, vi.importMock, mock.module,
       t.mock.module, proxyquire, rewire, esmock]
    # A test that imports one of these starts a process.
    spawners: [child_process, execa, cross-spawn, tinyexec, zx, shelljs]
    builtins:
      [assert, async_hooks, buffer, child_process, cluster, console, constants, crypto, dgram, diagnostics_channel, dns,
       domain, events, fs, http, http2, https, inspector, module, net, os, path, perf_hooks, process, punycode,
       querystring, readline, repl, stream, string_decoder, timers, tls, trace_events, tty, url, util, v8, vm, wasi,
       worker_threads, zlib, vitest, "@jest/globals"]
