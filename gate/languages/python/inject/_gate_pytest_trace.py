"""The part of the pytest plugin that follows tests and shared fixtures for the recorder."""

from __future__ import annotations

import sys
from collections.abc import Generator
from typing import Any

import _gate_code
import _gate_trace
import pytest
from _gate_originals import real
from _gate_precompile import flavour_of_tests
from _gate_scopes import Scopes

__builtins__ = real.builtins

Wrapper = Generator[None, Any, None]
# These are as in gate.model.trace.
_OF_LIBRARIES = "\0fixtures of libraries"
_SKIPPED_BY_A_MARK = "\0skipped by a mark"


def load_tests_through_gate() -> None:
    """pytest compiles test modules itself. If its internals differ, they load as usual and count as untraced."""
    from _pytest.assertion import rewrite

    hook = next((finder for finder in sys.meta_path if isinstance(finder, rewrite.AssertionRewritingHook)), None)
    original: Any = getattr(rewrite, "_read_pyc", None)
    if hook is None or original is None:
        return

    def read_pyc(source: Any, *args: Any, **options: Any) -> Any:
        def rewrite_asserts(tree: Any, text: bytes) -> None:
            rewrite.rewrite_asserts(tree, text, str(source), hook.config)

        flavour = flavour_of_tests(pytest.__version__, hook.config.getini("enable_assertion_pass_hook"))
        return _gate_code.load(str(source), rewrite_asserts, flavour) or original(source, *args, **options)

    rewrite._read_pyc = read_pyc


class Tracer:
    """A plugin that switches the recorder's scope. A fixture is shared if its scope is wider than one function."""

    def __init__(self, recorder: _gate_trace.Recorder, numbers: dict[str, int]) -> None:
        """`numbers` gets each node id's place in the listing once collection is over."""
        self.recorder = recorder
        self.scopes = Scopes(recorder)
        self.numbers = numbers
        self.shared_fixtures: dict[str, set[str]] = {}  # each with the fixtures that it may have asked for
        self.used_fixtures: set[str] = set()  # by the current test
        self.defined_fixtures: set[str] = set()  # all that have been set up
        self.marked_to_skip: set[str] = set()  # node ids
        self.library_fixtures: set[str] = set()  # those of them that come from a plugin

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        number = self.numbers.get(item.nodeid)
        self.used_fixtures = set(getattr(item, "fixturenames", ()))
        self.scopes.start_test(number)
        yield
        self.recorder.enter(_gate_trace.LASTING)
        if number is not None:
            direct = self.used_fixtures & self.shared_fixtures.keys()
            indirect = {name for fixture in direct for name in self.shared_fixtures[fixture]}
            used = (self.used_fixtures | indirect) & self.defined_fixtures
            if not used.isdisjoint(self.library_fixtures):
                used.add(_OF_LIBRARIES)
            if item.nodeid in self.marked_to_skip:
                used.add(_SKIPPED_BY_A_MARK)
            self.scopes.finish_test(number, used)

    def pytest_itemcollected(self, item: Any) -> None:
        """This comes before hooks add their own marks. A condition that is a string is left to pytest."""
        for mark in item.iter_markers() if hasattr(item, "function") else ():
            if mark.name == "skip" or (mark.name == "skipif" and any(condition is True for condition in mark.args)):
                self.marked_to_skip.add(item.nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "setup" and not report.skipped:  # A hook has taken the mark away.
            self.marked_to_skip.discard(report.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> None:
        """By now the test may have asked for more fixtures, with `request.getfixturevalue`."""
        request = getattr(item, "_request", None)
        self.used_fixtures.update(getattr(request, "_fixture_defs", ()))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logfinish(self) -> None:
        self.scopes.note_children()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        self._note_origin(fixturedef)
        if fixturedef.scope == "function":
            yield
            return
        interrupted_scopes: list[Any] = []

        def enter() -> None:
            interrupted_scopes.append(self.recorder.scope)
            self.scopes.switch(fixturedef.argname)

        def leave() -> None:
            if interrupted_scopes:
                self.scopes.switch(interrupted_scopes.pop())

        # The teardown belongs to all of the fixture's users, whichever test comes last. Finalizers run in reverse.
        fixturedef.addfinalizer(leave)
        enter()
        yield
        leave()
        fixturedef.addfinalizer(enter)
        self.shared_fixtures.setdefault(fixturedef.argname, set()).update(getattr(request, "_fixture_defs", ()))

    def _note_origin(self, fixturedef: Any) -> None:
        self.defined_fixtures.add(fixturedef.argname)
        file = getattr(getattr(fixturedef.func, "__code__", None), "co_filename", "")
        if "-packages" in file and "/_pytest/" not in file:
            self.library_fixtures.add(fixturedef.argname)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self.scopes.send()
