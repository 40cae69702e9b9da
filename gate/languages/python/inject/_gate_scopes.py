"""Tells the recorder which test, or which fixture that tests share, is running. Every test runner's plugin uses it."""

from __future__ import annotations

import linecache
import os
from collections.abc import Iterable

import _gate_trace
from _gate_events import emit
from _gate_originals import real
from _gate_run import REQUEST

__builtins__ = real.builtins

_WAITID = getattr(os, "waitid", None)


class Scopes:
    """A test is known by its number, which is its place in the run's listing. A fixture is known by its name."""

    def __init__(self, recorder: _gate_trace.Recorder) -> None:
        self.recorder = recorder
        self._finished: list[int] = []
        self._users: dict[str, list[int]] = {}  # of each fixture

    def start_test(self, number: int | None) -> None:
        # If source files stayed in linecache, only the first test to read one would be seen to.
        for file in list(linecache.cache):
            if str(file).startswith(REQUEST.root) and "-packages" not in file:
                linecache.cache.pop(file, None)
        self.recorder.enter(_gate_trace.LASTING if number is None else number)

    def finish_test(self, number: int, fixtures: Iterable[str]) -> None:
        """Says that the test's trace is whole, and which fixtures it used."""
        self._finished.append(number)
        for name in fixtures:
            self._users.setdefault(name, []).append(number)

    def switch(self, scope: int | str) -> None:
        """gate is told as well, since it credits the work of child processes to the scope in which they began."""
        self.recorder.enter(scope)
        emit("scope", scope)

    def note_children(self) -> None:
        """A pool or a server that the current test started may go on to serve other tests."""
        if _has_children():
            emit("lasting_children")

    def send(self) -> None:
        """Sends gate all that was recorded since the last call."""
        self.recorder.dump()
        emit("scopes", self._finished, self._users)
        self._finished, self._users = [], {}


def _has_children() -> bool:
    """Without waitid, as on macOS before Python 3.13, they cannot be ruled out."""
    try:
        if _WAITID:
            _WAITID(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
