"""The part of the pytest plugin that tells the recorder which test or shared fixture is running."""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Generator
from typing import Any

import _gate_code
import _gate_trace
import pytest
from _gate_events import emit

Wrapper = Generator[None, Any, None]
_WAITID = getattr(os, "waitid", None)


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

        flavour = f"pytest {pytest.__version__} {hook.config.getini('enable_assertion_pass_hook')}"
        return _gate_code.load(str(source), rewrite_asserts, flavour) or original(source, *args, **options)

    rewrite._read_pyc = read_pyc


def _has_children() -> bool:
    """Without waitid, as on macOS before Python 3.13, it cannot be ruled out."""
    try:
        if _WAITID:
            _WAITID(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


class Scopes:
    def __init__(self, recorder: _gate_trace.Recorder, numbers: dict[str, int], root: str) -> None:
        """`numbers` gets each node id's place in the listing once collection is over."""
        self.recorder, self.numbers, self.root = recorder, numbers, root
        self.needs: dict[str, set[str]] = {}  # each shared fixture, with those that it may have asked for
        self.users: dict[str, list[int]] = {}
        self.finished: list[int] = []
        self.used: set[str] = set()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        number = self.numbers.get(item.nodeid)
        for file in [file for file in linecache.cache if str(file).startswith(self.root) and "-packages" not in file]:
            linecache.cache.pop(file, None)  # or only the first test to read a source file would be seen to
        self.used = set(getattr(item, "fixturenames", ()))
        self.recorder.enter(_gate_trace.LASTING if number is None else number)
        yield
        self.recorder.enter(_gate_trace.LASTING)
        if number is not None:
            shared = self.used & self.needs.keys()
            for name in shared.union(*map(self.needs.__getitem__, shared)) & self.needs.keys():
                self.users.setdefault(name, []).append(number)
            self.finished.append(number)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> None:
        self.used.update(getattr(getattr(item, "_request", None), "_fixture_defs", ()))  # asked for by name

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logfinish(self) -> None:
        if _has_children():  # a pool or a server that this test started may go on to serve others
            emit("lasting_children")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        outer: list[Any] = []

        def enter() -> None:
            outer.append(self.recorder.scope)
            self._switch(fixturedef.argname)

        def leave() -> None:
            if outer:
                self._switch(outer.pop())

        # Its teardown is its users' too, whichever test happens to come last. Finalizers run in reverse.
        fixturedef.addfinalizer(leave)
        enter()
        yield
        leave()
        fixturedef.addfinalizer(enter)
        self.needs.setdefault(fixturedef.argname, set()).update(getattr(request, "_fixture_defs", ()))

    def _switch(self, scope: Any) -> None:
        self.recorder.enter(scope)
        emit("scope", scope)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self.recorder.dump()
        emit("scopes", self.finished, self.users)
