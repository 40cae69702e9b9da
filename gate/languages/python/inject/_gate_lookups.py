"""Notices the files that a process only looks for, as with `exists` or `stat`. Python has no audit event for these."""

from __future__ import annotations

import os
import sys
from _thread import get_ident

import _gate_variables
from _gate_audit import unseen_threads
from _gate_originals import real
from _gate_paths import absolute, as_text, module_name, project_path
from _gate_probes import LOOKED_FOR, MEASURED, Probe

__builtins__ = real.builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

# The standard library's functions that tell their caller no more than whether a path is there, and of which kind.
_PRESENCE_TESTS = frozenset(
    ["exists", "lexists", "isfile", "isdir", "islink", "is_file", "is_dir", "is_symlink", "realpath", "resolve"]
)


def watch() -> None:
    for name in ("stat", "lstat", "access"):
        original = getattr(os, name)
        watched = _Watched(original)
        for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
            if original in functions:
                functions.add(watched)
        setattr(os, name, watched)
        # Before Python 3.11, pathlib takes its own references to these functions as it is imported.
        accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)
        if getattr(accessor, name, None) is original:
            setattr(accessor, name, watched)


def _on_lookup(file: Any) -> None:
    if get_ident() in unseen_threads:
        return
    try:
        path = project_path(absolute(as_text(file)))
        if not path or "__pycache__" in path:
            return
        caller = real.getframe(2)  # of the function of `os`
        if module_name(caller) == "_gate_side":  # In a clone, that module watches os.stat too, and passes the call on.
            caller = real.getframe(3)
        only_presence = _asks_only_for_presence(caller)
        if only_presence is not None:
            # Tracebacks and reloaders take the size of modules all the time, and no test depends on that.
            Probe.recorder.touch(path, LOOKED_FOR if only_presence or path.endswith(".py") else MEASURED)
    except RecursionError:
        raise
    except Exception:
        return  # It is a descriptor or no path at all, which the real function deals with.


def _asks_only_for_presence(caller: FrameType) -> bool | None:
    """Gives None if it is gate or the test runner that asks."""
    reader = _gate_variables.reader_of(caller)
    if reader is None or module_name(reader) == "sitecustomize":
        return None
    frame: FrameType | None = caller
    while frame is not None and frame is not reader:
        if frame.f_code.co_name in _PRESENCE_TESTS:
            return True
        frame = frame.f_back
    return False


class _Watched:
    """It is an object because a function would become a method in the classes that keep it."""

    def __init__(self, original: Any) -> None:
        self.__wrapped__ = original
        self.__name__ = self.__qualname__ = original.__name__
        self.__doc__ = original.__doc__
        self.__module__ = "os"

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.__wrapped__)  # pyfakefs finds the copy that `from os import stat` made only if it is built in.

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> str:
        return str(self.__name__)

    def __call__(self, *args: Any, **options: Any) -> Any:
        if args and hasattr(type(args[0]), "__fspath__"):
            args = (real.fspath(args[0]), *args[1:])  # The object is asked for its path once, as without gate.
        if options.get("dir_fd") is None:
            _on_lookup(args[0] if args else options.get("path"))
        return self.__wrapped__(*args, **options)
