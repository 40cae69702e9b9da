"""Settles which runner a project's tests are written for, where discovery could only guess from the names of files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from gate import process
from gate.errors import GateError
from gate.languages.common.links import Project
from gate.languages.python.unittest.command_line import DEFAULT_PATTERN
from gate.model import paths
from gate.model.command import Arguments, Command, Confidence, Traits

_PATTERNS = (DEFAULT_PATTERN, "*_test.py")
_CLASS_WITHOUT_A_BASE = re.compile(rb"^class (Test\w*)(?:\((?:object)?\))?:", re.MULTILINE)
_USES_PYTEST = re.compile(rb"^(import pytest|from pytest\b|(async )?def test)", re.MULTILINE)
_NEEDS_DJANGO = re.compile(rb"^(from|import) (django|rest_framework)\b", re.MULTILINE)
_USES_UNITTEST = re.compile(rb"^class \w+\(.*TestCase|^def load_tests\b", re.MULTILINE)
_LOADS_TESTS = re.compile(rb"^def load_tests\b", re.MULTILINE)
_HAS_TESTS = re.compile(rb"\bdef (test|load_tests\b)|^class \w+\(.*Test", re.MULTILINE)
_FIND_PYTEST = "import importlib.util, sys; sys.exit(importlib.util.find_spec('pytest') is None)"


def settle(project: Project, commands: Sequence[Command], unittest_traits: Traits) -> list[Command]:
    """Leaves each package with guesses at one runner at most."""
    guesses = [command for command in commands if _is_guess(command)]
    settled = [command for command in commands if not _is_guess(command)]
    for package in sorted({guess.package for guess in guesses}):
        its_guesses = [guess for guess in guesses if guess.package == package]
        if any(_answers_for(package, command) for command in commands):
            settled += [guess for guess in its_guesses if guess.runner == "pytest"]
        else:
            settled += _choose(its_guesses, _TestFiles(project, package), unittest_traits)
    return settled


def _is_guess(command: Command) -> bool:
    """Whether only the presence of a Python file suggested the command."""
    origin = command.origin
    return origin.confidence is Confidence.LOW and origin.source.endswith(".py") and not origin.stated


def _answers_for(package: str, command: Command) -> bool:
    """Whether the project has said how the package's tests are run. pytest's settings hold for inner packages too."""
    if command.origin.confidence is Confidence.LOW and not command.origin.confirmed:
        return False
    return command.package == package or (command.runner == "pytest" and paths.within(package, command.folder))


def _choose(guesses: list[Command], files: "_TestFiles", unittest_traits: Traits) -> list[Command]:
    pytest = [guess for guess in guesses if guess.runner == "pytest"]
    unittest = [guess for guess in guesses if guess.runner == "unittest"]
    sites = [guess for guess in guesses if guess.runner == "django" and files.belong_to_django(guess)]
    if sites and not (pytest and files.need_more_than(sites, pytest[0])):
        return sites
    for guess in (*pytest, *unittest):
        if files.suit_unittest(guess):
            return list(_discovering(guess, files, unittest_traits))
    return pytest


class _TestFiles:
    """The files of one package that are named like tests. Those of the base count too, or deleting them would pass."""

    def __init__(self, project: Project, package: str) -> None:
        self._project, self._package = project, package
        self._sides = (project.change.before, project.change.after)
        guests = project.config.discovery.not_packages
        others = [other.folder for other in project.packages if package in paths.ancestors(other.folder)]
        self.paths: list[str] = []
        self._has_conftest = False
        for path in sorted({path for side in self._sides for path in side.files if "test" in path}):
            name = paths.name(path)
            if not paths.within(path, package) or any(paths.within(path, other) for other in others):
                continue
            if name == "conftest.py":
                self._has_conftest = True
            elif _pattern_of(path) and paths.relative(path, package) not in guests:
                self.paths.append(path)

    def source(self, path: str) -> bytes:
        """Both versions, one after the other."""
        return b"\n".join(self._contents[side.files[path]] for side in self._sides if path in side)

    @cached_property
    def _contents(self) -> Mapping[str, bytes]:
        blobs = {side.files[path] for side in self._sides for path in self.paths if path in side}
        return self._project.change.after.read_blobs(blobs)

    def is_package(self, folder: str) -> bool:
        return any(paths.join(folder, "__init__.py") in side for side in self._sides)

    def with_tests(self, folder: str) -> Iterator[str]:
        return (path for path in self.paths if paths.within(path, folder) and _HAS_TESTS.search(self.source(path)))

    def belong_to_django(self, guess: Command) -> bool:
        """Other frameworks have a manage.py too, and `startapp` leaves a tests.py without tests."""
        script = self._project.change.after.read(guess.origin.source) or b""
        return b"django" in script.lower() and any(self.with_tests(guess.folder))

    def need_more_than(self, sites: list[Command], pytest: Command) -> bool:
        """Whether some tests are beside the Django projects, as in a library with a demo site, or are for pytest."""
        outside = (path for path in self.paths if not any(paths.within(path, site.folder) for site in sites))
        if self._has_conftest or any(_HAS_TESTS.search(self.source(path)) for path in outside):
            return True
        return any(_needs_pytest(self.source(path)) for path in self.paths) and _has_pytest(self._project, pytest)

    def suit_unittest(self, guess: Command) -> bool:
        """An installed pytest runs the same tests, except those that `load_tests` adds or a tests.py has."""
        if self._has_conftest:
            return False
        uses_unittest = pytest_misses_some = has_plain_classes = False
        for path in self.paths:
            source = self.source(path)
            if _USES_PYTEST.search(source) or _NEEDS_DJANGO.search(source):
                return False
            has_plain_classes = has_plain_classes or _needs_pytest(source)
            if _USES_UNITTEST.search(source):
                uses_unittest = True
                if _LOADS_TESTS.search(source) or paths.name(path) in ("test.py", "tests.py"):
                    pytest_misses_some = True
        if not uses_unittest:
            return False
        # A plain class may be a helper, or a mixin for another file. It counts only where pytest could run it.
        return (
            (pytest_misses_some and not has_plain_classes)
            or guess.runner != "pytest"
            or not _has_pytest(self._project, guess)
        )


def _pattern_of(path: str) -> str | None:
    return next((pattern for pattern in _PATTERNS if fnmatchcase(paths.name(path), pattern)), None)


def _needs_pytest(source: bytes) -> bool:
    """unittest runs neither functions nor plain classes. A plain class that another inherits from is a mixin."""
    if _USES_PYTEST.search(source):
        return True
    plain_classes = _CLASS_WITHOUT_A_BASE.findall(source) if b"def test" in source else []
    return any(not re.search(rb"class \w+\([^)]*\b%b\b" % name, source) for name in plain_classes)


def _has_pytest(project: Project, command: Command) -> bool:
    python = process.find_program(command.interpreter or "python", project.root, project.env)
    if not python or any(Path(python).parent.parent.glob("lib*/*/site-packages/pytest")):
        return True  # Without an interpreter, the run of pytest reports what is missing.
    try:  # It may come through a .pth file, PYTHONPATH, or the system's packages.
        return process.capture([python, "-c", _FIND_PYTEST], Path(python).parent, project.env).code == 0
    except GateError:
        return True


def _discovering(guess: Command, files: _TestFiles, traits: Traits) -> Iterator[Command]:
    """The unittest commands that find all of the tests. Discovery does not enter a folder that is not a package."""
    searches: set[tuple[str, str]] = set()
    for path in files.with_tests(guess.folder):
        start = paths.parent(path)
        while start != guess.folder and files.is_package(start):
            start = paths.parent(start)
        searches.add((start, _pattern_of(path) or DEFAULT_PATTERN))
    for start, pattern in sorted(searches):
        options = []
        if start != guess.folder:
            options += ["-s", paths.relative(start, guess.folder)]
        if pattern != DEFAULT_PATTERN:
            options += ["-p", pattern]
        yield replace(
            guess,
            run=(guess.run[0], "-m", "unittest", *(["discover", *options] if options else [])),
            runner="unittest",
            traits=traits,
            arguments=Arguments(names=None),
            planning=replace(guess.planning, group="unittest"),
        )
