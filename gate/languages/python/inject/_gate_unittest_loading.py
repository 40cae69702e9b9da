"""Watches unittest's loader, gives each test its id, and takes the tests that gate does not want out of a suite.

A test belongs to the file through which the loader found it, as it does in pytest. That file may have imported the
test's class, or made the test in `load_tests`. Either way, loading that file alone finds the test again.
"""

from __future__ import annotations

import os
import sys
import traceback
import unittest
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import _gate_run
import _gate_trace
from _gate_events import emit
from _gate_imports import when_imported
from _gate_run import REQUEST

_loader: Any = unittest.loader  # for its private names
_PACKAGE_FILE = "__init__.py"


class Label(NamedTuple):
    """What gate knows a test by. It is kept on the test, so that it travels with it to a worker process."""

    id: str
    number: int  # its place in the run's listing


def label_of(test: Any) -> Label | None:
    return getattr(test, "_gate_label", None)


class Loading:
    """Takes the place of some of the loader's methods until the first suite runs."""

    def __init__(self, skips_imports: bool) -> None:
        """With `skips_imports`, a file that gate does not want is not even imported."""
        self._skips_imports = skips_imports
        self._files: list[str] = []  # those being loaded, the outermost first
        self._loaded: list[Any] = []
        self._errors: dict[str, BaseException] = {}  # by the name of the module that did not load
        self._originals: list[tuple[Any, str, Any]] = []
        self._id_counts: Counter[str] = Counter()
        self._listed_count = 0
        self.has_listed = False
        self.has_unloadable_files = False

    @property
    def in_progress(self) -> bool:
        return bool(self._files)

    def watch(self) -> None:
        self._replace(unittest.TestLoader, "discover", self._discover)
        self._replace(unittest.TestLoader, "_find_test_path", self._load_path)
        self._replace(unittest.TestLoader, "loadTestsFromName", self._load_name)
        self._replace(_loader, "_make_failed_test", self._make_failed_test)
        when_imported("doctest", self._watch_doctest)

    def _replace(self, owner: Any, name: str, replacement: Callable[..., Any]) -> None:
        """`replacement` gets the original function before its other arguments."""
        original = getattr(owner, name)
        self._originals.append((owner, name, original))
        setattr(owner, name, lambda *args, **options: replacement(original, *args, **options))

    def _watch_doctest(self, doctest: Any) -> None:
        def find(original: Any, *args: Any, **options: Any) -> Any:
            with _gate_trace.Unseen():  # It reads a module's source only for the line numbers.
                return original(*args, **options)

        if not self.has_listed:
            self._replace(doctest.DocTestFinder, "find", find)

    def _discover(self, original: Any, *args: Any, **options: Any) -> Any:
        """With this frame above it, the recorder does not take the listing of folders for the project's own."""
        return original(*args, **options)

    def _load_path(self, original: Any, loader: Any, path: str, pattern: str, *args: Any) -> Any:
        """Discovery calls this for each entry of a folder. It returns a suite or None, and whether to look inside."""
        is_package = os.path.isfile(os.path.join(path, _PACKAGE_FILE))
        is_test_module = path.endswith(".py") and loader._match_path(os.path.basename(path), path, pattern)
        file = _project_path(os.path.join(path, _PACKAGE_FILE) if is_package else path)
        if file is None or not (is_package or is_test_module) or self._is_inside_a_module():
            return original(loader, path, pattern, *args)
        if self._leaves_out(file):
            return None, False
        self._begin(file)
        suite, looks_inside = original(loader, path, pattern, *args)
        self._finish(suite)
        return suite, looks_inside

    def _load_name(self, original: Any, loader: Any, name: str, module: Any = None) -> Any:
        """Loads a module, a class or a method that the command line or a package's `load_tests` names."""
        file = None if module or self._is_inside_a_module() else _file_named(name)
        if file is None:
            return original(loader, name, module)
        if self._leaves_out(file):
            return loader.suiteClass()
        self._begin(file)
        try:
            suite = original(loader, name, module)
        except Exception as error:
            if REQUEST.passive:
                raise
            # unittest would stop here, and the tests in the other files would have no result.
            if isinstance(error, unittest.SkipTest):
                suite = _loader._make_skipped_test(name, error, loader.suiteClass)
            else:
                suite, _ = _loader._make_failed_import_test(name, loader.suiteClass)
        self._finish(suite)
        return suite

    def _make_failed_test(self, original: Any, name: str, error: BaseException, *args: Any) -> Any:
        """For a failed import, `error` has only the text of the real one, which is still being handled."""
        self._errors[name] = sys.exc_info()[1] or error
        return original(name, error, *args)

    def _is_inside_a_module(self) -> bool:
        """Whether a module's `load_tests` is looking for more tests. Those can be found only through that module."""
        return bool(self._files) and not _is_package(self._files[-1])

    def _leaves_out(self, file: str) -> bool:
        if _container(file) in REQUEST.fatal_files:
            return True
        return self._skips_imports and not _is_package(file) and not REQUEST.wants_file(file)

    def _begin(self, file: str) -> None:
        self._files.append(file)
        emit("loading", _container(file))

    def _finish(self, suite: Any) -> None:
        file = self._files.pop()
        for test in tests_in(suite):
            if not hasattr(test, "_gate_file"):
                test._gate_file = file
                self._loaded.append(test)
        emit("loading", _container(self._files[-1]) if self._files else None)

    def would_run_nothing(self, suite: Any) -> bool:
        id_counts = self._id_counts.copy()
        return not REQUEST.choose([_unique(_id(test), id_counts) for test in _wanted_tests(suite)])

    def select(self, suite: Any) -> None:
        """Tells gate which tests the suite has, and leaves in it only those that are to run."""
        for owner, name, original in self._originals:  # A test may use a loader too.
            setattr(owner, name, original)
        self._originals.clear()
        self.has_listed = True

        kept = {id(test) for test in tests_in(suite) if _stands_for_a_file(test) and self._report_file(test)}
        if self._skips_imports and REQUEST.first:  # Django has reasons of its own for its order.
            _likeliest_first(suite)
        tests = _wanted_tests(suite)
        ids = [_unique(_id(test), self._id_counts) for test in tests]
        for number, (test, test_id) in enumerate(zip(tests, ids), self._listed_count):
            test._gate_label = Label(test_id, number)
        self._listed_count += len(tests)
        chosen = REQUEST.choose(ids)
        emit("collected", ids, [ids[index] for index in chosen], self._deselected(suite))
        _prune(suite, kept.union(id(tests[index]) for index in chosen))

    def _deselected(self, suite: Any) -> list[str]:
        """The tests that were loaded and that the runner then left out, as Django does by their tags."""
        loaded, self._loaded = self._loaded, []
        # Django also drops a second copy of a test, which it finds where one test file imports another's class.
        present = {_name(test, "") for test in tests_in(suite)}
        left_out = [test for test in loaded if not _stands_for_a_file(test) and _name(test, "") not in present]
        return [_id(test) for test in left_out if REQUEST.wants_file(_file_of(test))]

    def _report_file(self, stand_in: Any) -> bool:
        """Reports a file that did not load or that skipped itself, unless gate does not want it."""
        module = stand_in._testMethodName
        file = getattr(stand_in, "_gate_file", None) or module.replace(".", "/") + ".py"
        is_known = hasattr(stand_in, "_gate_file")
        if is_known and not _is_package(file) and not REQUEST.wants_file(file):
            return False
        if isinstance(stand_in, _loader._FailedTest):
            error = self._errors.get(module, stand_in._exception)
            _gate_run.report_unloadable(_container(file), error, last_frame(error))
            self.has_unloadable_files = True
        else:
            reason = getattr(getattr(stand_in, module), "__unittest_skip_why__", "")
            emit("container", _container(file), "skipped", _gate_run.shortened(reason), "", False)
        return True


def tests_in(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.BaseTestSuite):
        for member in suite:
            yield from tests_in(member)
    elif suite is not None:
        yield suite


def last_frame(error: BaseException) -> str:
    """The last statement of the project on the way to an error."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if os.path.isabs(frame.filename) and (path := _project_path(frame.filename)):
            return f"{path}:{frame.lineno}: in {frame.name}\n    {frame.line}"
    return ""


def _wanted_tests(suite: Any) -> list[Any]:
    """A test object that is in the suite twice is listed once."""
    tests = {id(test): test for test in tests_in(suite) if not _stands_for_a_file(test)}
    return [test for test in tests.values() if REQUEST.wants_file(_file_of(test))]


def _likeliest_first(suite: Any) -> int:
    """Moves the files that are likeliest to fail to the front of each plain suite, and returns the lowest rank.

    The tests of a file, of a package and of a suite of the project's own class stay together.
    """
    files = set(map(_file_of, tests_in(suite)))
    if len(files) > 1 and type(suite) is unittest.TestSuite:
        suite._tests[:] = sorted(suite._tests, key=_likeliest_first)
    return min(map(REQUEST.rank, files), default=len(REQUEST.first))


def _prune(suite: Any, kept: set[int]) -> bool:
    """Removes tests in place, so that a suite of the project's own class still does its work. False if none is left."""
    members = getattr(suite, "subsuites", suite._tests)  # Django's parallel suite has a list of its own.
    members[:] = [
        member
        for member in members
        if (_prune(member, kept) if isinstance(member, unittest.BaseTestSuite) else id(member) in kept)
    ]
    return any(True for _ in suite)


def _stands_for_a_file(test: Any) -> bool:
    """The loader makes up one test for a module that did not load or that skipped itself."""
    return bool(type(test).__module__ == _loader.__name__)


def _id(test: Any) -> str:
    file = _file_of(test)
    return f"{file}::{_name(test, file)}"


def _unique(test_id: str, counts: Counter[str]) -> str:
    """`load_tests` may make many cases of one method. From the second on they get a number, as a parameter."""
    counts[test_id] += 1
    return test_id if counts[test_id] == 1 else f"{test_id}[{counts[test_id]}]"


def _name(test: Any, file: str) -> str:
    """`Class::method`, with the class's module in front unless `file` defines it. A doctest has its dotted name."""
    kind, method = type(test), getattr(test, "_testMethodName", None)
    own_id = str(test.id()) if hasattr(test, "id") else kind.__name__
    if method is None or _is_doctest(test) or isinstance(test, unittest.FunctionTestCase):
        return own_id
    module = sys.modules.get(kind.__module__)
    is_in_file = _module_file(kind.__module__) == file and getattr(module, kind.__name__, None) is kind
    name = f"{kind.__name__}::{method}" if is_in_file else f"{kind.__module__}.{kind.__name__}::{method}"
    # A class may add its parameters to the usual id.
    _, usual_ending, parameters = own_id.partition(f"{kind.__name__}.{method}")
    return f"{name}[{parameters.strip(' ()[]')}]" if usual_ending and parameters else name


def _is_doctest(test: Any) -> bool:
    return hasattr(test, "_dt_test")


def _file_of(test: Any) -> str:
    """A test that the loader did not find, such as one that a custom runner adds, belongs to the file that has it."""
    if hasattr(test, "_gate_file"):
        return str(test._gate_file)
    module = type(test).__module__
    if _is_doctest(test):
        return _project_path(test._dt_test.filename or "") or module
    return _module_file(module) or module


_module_files: dict[str, str | None] = {}


def _module_file(name: str) -> str | None:
    if name not in _module_files:
        file = getattr(sys.modules.get(name), "__file__", None)
        _module_files[name] = _project_path(file) if file else None
    return _module_files[name]


def _file_named(name: str) -> str | None:
    """The project's file that has a dotted name's module, found without importing anything."""
    for folder in sys.path:
        stem, found = os.path.abspath(folder), None
        for part in name.split("."):
            stem = os.path.join(stem, part)
            if os.path.isfile(os.path.join(stem, _PACKAGE_FILE)):
                found = os.path.join(stem, _PACKAGE_FILE)
            elif os.path.isfile(stem + ".py"):
                return _project_path(stem + ".py")
            elif not os.path.isdir(stem):
                break
        if found:
            return _project_path(found)
    return None


def _project_path(file: str) -> str | None:
    return _gate_trace.module_path(os.path.abspath(file)) or None


def _is_package(file: str) -> bool:
    return os.path.basename(file) == _PACKAGE_FILE


def _container(file: str) -> str:
    """What has no tests if this file does not load. For a package, that is its whole folder."""
    return (os.path.dirname(file) or file) if _is_package(file) else file
