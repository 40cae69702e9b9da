radius:
  method: trace
  recordings: 12 # runs whose traces are kept, for each command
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
    # A trace holds only while these variables, and those that the code names, are the same.
    variables:
      [PYTHONPATH, PYTHONOPTIMIZE, PYTHONWARNINGS, PYTEST_ADDOPTS, PYTEST_PLUGINS, PYENV_VERSION, TZ, LANG, "LC_*",
       DJANGO_SETTINGS_MODULE]
