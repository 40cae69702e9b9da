"""Tells from its settings whether a pytest command has a limit on the whole run."""

import re
from collections.abc import Mapping

from gate.languages.python.pytest import settings as pytest_settings
from gate.model import paths
from gate.model.change import Snapshot
from gate.model.command import Command

_COVERAGE_FILES = (".coveragerc", ".coveragerc.toml", "setup.cfg", "tox.ini", "pyproject.toml")
# A line that sets fail_under to anything but zero.
_FLOOR = re.compile(rb"""^[^#;\n]*\bfail_under["']?\s*[=:](?!\s*0(\.0*)?\s*$)""", re.MULTILINE)


def limit_settings(command: Command, snapshot: Snapshot, env: Mapping[str, str]) -> frozenset[str]:
    """The files that may set a coverage floor or a limit on warnings, if the command has either."""
    suite = pytest_settings.read(command, snapshot, env)
    options = dict(suite.options)
    files = {suite.config or command.origin.source}
    has_floor = False
    if "--cov" in options and "--no-cov" not in options:  # Without pytest-cov, nothing enforces fail_under.
        coverage_files = _coverage_files(command, options, env)
        files.update(coverage_files)
        if "--cov-fail-under" in options:
            has_floor = options["--cov-fail-under"].strip("0.") != ""
        else:
            has_floor = any(_FLOOR.search(snapshot.read(path) or b"") for path in coverage_files)
    return frozenset(files) if has_floor or suite.limits_warnings else frozenset()


def _coverage_files(command: Command, options: Mapping[str, str], env: Mapping[str, str]) -> list[str]:
    chosen = options.get("--cov-config") or {**env, **dict(command.env)}.get("COVERAGE_RCFILE")
    if chosen is None or chosen == ".coveragerc":  # coverage.py takes its default name to mean any of its usual files.
        return [paths.join(command.folder, name) for name in _COVERAGE_FILES]
    return [paths.join(command.folder, chosen)]
