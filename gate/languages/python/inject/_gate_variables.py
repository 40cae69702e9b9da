"""Notices which environment variables a process reads. It passes on their names, and never their values."""

from __future__ import annotations

import os
import sys
from os import fsdecode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any

_STANDARD_LIBRARY = (os.path.dirname(os.__file__) + os.sep, "<frozen ")
# What these packages read decides how a run is shown and spread over processes, and not what a test does.
_TOOLS = frozenset(["_pytest", "pluggy", "xdist", "execnet", "coverage", "pytest_cov"])
# unittest.mock copies the environment only to put it back, and `platform` only starts `uname` and the like.
_BOOKKEEPING = frozenset(["_patch_dict", "_unpatch_dict"])
# With any of these options, Python does not load gate.
_ISOLATING_OPTIONS = frozenset("IES")


def watch(on_read: Callable[[str | None, FrameType], None]) -> None:
    """`on_read` gets a variable's name, or None for a read of them all, and the frame that asked.

    Only the dictionary inside os.environ is replaced, so that object keeps its identity, its type and its tracebacks.
    """

    def report(key: bytes | None) -> None:
        try:
            reader = reader_of(sys._getframe(2))
            if reader is not None:
                on_read(None if key is None else fsdecode(key), reader)
        except OSError:  # A test has used up the file descriptors, and must not fail because gate wanted one.
            return

    class Watched(dict):  # type: ignore[type-arg]
        def __getitem__(self, key: bytes) -> Any:
            report(key)
            return dict.__getitem__(self, key)

        def __iter__(self) -> Iterator[bytes]:
            report(None)
            return dict.__iter__(self)

        def items(self) -> Any:
            report(None)
            return dict.items(self)

        def __reduce__(self) -> Any:
            return dict, (list(self.items()),)

    os.environ._data = os.environb._data = Watched(os.environ._data)  # type: ignore[attr-defined]


def reader_of(frame: FrameType | None) -> FrameType | None:
    """The code on whose behalf the standard library is working. None if that is gate or the test runner."""
    while frame is not None:
        code, module = frame.f_code, frame.f_globals.get("__name__")
        if not code.co_filename.startswith(_STANDARD_LIBRARY) or "-packages" in code.co_filename:
            package = module.partition(".")[0] if isinstance(module, str) else ""
            return None if package in _TOOLS or package.startswith("_gate_") else frame
        if code.co_name in _BOOKKEEPING or module == "platform":
            return None
        frame = frame.f_back
    return None


def reports_for_itself(argv: list[str]) -> bool:
    """Whether a child that inherits the environment is a Python that will load gate, and so tell what it reads."""
    if not argv or argv[0] != sys.executable:
        return False
    for word in argv[1:]:
        if word in ("-c", "-m") or not word.startswith("-"):
            break
        if not _ISOLATING_OPTIONS.isdisjoint(word):
            return False
    return True
