"""Notices which environment variables a process reads. It passes on their names, and never their values."""

from __future__ import annotations

import os
import sys

from _gate_events import emit
from _gate_originals import real
from _gate_paths import as_text, is_a_tool, is_standard, module_name, project_path
from _gate_probes import OPENED, Probe

__builtins__ = real.builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

_EVERY_VARIABLE = "\0environment"  # the path that is touched by code which reads the whole environment
_EXECUTABLE = sys.executable
# unittest.mock copies the environment only to put it back, and `platform` only starts `uname` and the like.
_BOOKKEEPING = frozenset(["_patch_dict", "_unpatch_dict"])
# With any of these options, Python does not load gate.
_ISOLATING_OPTIONS = frozenset("IES")

_reported: set[tuple[bytes | None, bool]] = set()  # each name, and whether the project's own code asked for it


def watch() -> None:
    """Only the dictionary inside os.environ is replaced, so that object keeps its identity, type and tracebacks."""
    os.environ._data = os.environb._data = _Watched(os.environ._data)  # type: ignore[attr-defined]


class _Watched(dict):  # type: ignore[type-arg]
    def __getitem__(self, key: bytes) -> Any:
        _on_read(key)
        return dict.__getitem__(self, key)

    def __iter__(self) -> Iterator[bytes]:
        _on_read(None)
        return dict.__iter__(self)

    def items(self) -> Any:
        _on_read(None)
        return dict.items(self)

    def __reduce__(self) -> Any:
        return dict, (list(self.items()),)


def _on_read(name: bytes | None) -> None:
    """None stands for a read of them all."""
    recorder = Probe.recorder
    # Copying the environment lists it and then asks for each name, which adds nothing.
    if (name, True) in _reported or not recorder.probe(_EVERY_VARIABLE, OPENED).armed:
        return
    reader = reader_of(real.getframe(2))
    if reader is None:
        return
    try:
        if name is None or recorder.has_touched(_EVERY_VARIABLE, OPENED):
            recorder.touch(_EVERY_VARIABLE, OPENED)
            return
        file = reader.f_code.co_filename
        asked_by_project = "-packages" not in file and project_path(file) is not None
        if (name, asked_by_project) not in _reported:
            emit("variable", as_text(name), asked_by_project)
            _reported.add((name, asked_by_project))
    except OSError:  # A test has used up the file descriptors, and must not fail because gate wanted one.
        return


def pass_on_to(argv: list[str], frame: FrameType | None) -> None:
    """A child inherits the environment, and may read any of it."""
    if not _reports_for_itself(argv) and reader_of(frame):
        Probe.recorder.touch(_EVERY_VARIABLE, OPENED)


def reader_of(frame: FrameType | None) -> FrameType | None:
    """The code on whose behalf the standard library is working. None if that is gate or the test runner."""
    while frame is not None:
        code = frame.f_code
        if not is_standard(code.co_filename):
            return None if is_a_tool(frame) else frame
        if code.co_name in _BOOKKEEPING or module_name(frame) == "platform":
            return None
        frame = frame.f_back
    return None


def _reports_for_itself(argv: list[str]) -> bool:
    """Whether the child is a Python that will load gate, and so tell what it reads."""
    if not argv or argv[0] != _EXECUTABLE:
        return False
    for word in argv[1:]:
        if word in ("-c", "-m") or not word.startswith("-"):
            break
        if not _ISOLATING_OPTIONS.isdisjoint(word):
            return False
    return True
