"""Tells whether a base's test, run on the head's code, failed only over a name that the change removed."""

from __future__ import annotations

import os
import re
import traceback
from collections.abc import Iterable

from _gate_events import emit

_root = ""
_removed: set[str] = set()
_test_files: set[str] = set()

# Python's messages about a name that does not exist. Each has one group, which is the name.
_MISSING_NAME = re.compile(
    "|".join(
        [
            r"cannot import name '(\w+)'",
            r"No module named '(?:[\w.]+\.)?(\w+)'",
            r"name '(\w+)' is not defined",
            r"(?<!'NoneType' object )(?:has no|does not have the) attribute '(\w+)'",
            r"unexpected keyword arguments?:? '(\w+)'",
            r"(\w+\(\)) takes .*positional",  # a function that lost a parameter is listed as `name()`
            r"^(\w+)$",  # an enum's member
        ]
    )
)


def expect(root: str, removed: Iterable[str], test_files: Iterable[str]) -> None:
    """`test_files` are those that were taken from the base, as paths from `root`."""
    global _root
    _root = root
    _removed.update(removed)
    _test_files.update(os.path.join(root, path) for path in test_files)


def is_removed(name: str) -> bool:
    return name in _removed


def missing_name(error: BaseException, test_file: str = "") -> str | None:
    """The removed name that the test's own code tripped over, if that is all that went wrong."""
    if not _removed:
        return None
    if type(error).__name__ == "FixtureLookupError":
        name = getattr(error, "argname", None)
        return name if name in _removed else None
    if not isinstance(error, (ImportError, NameError, AttributeError, TypeError)):
        return None
    match = _MISSING_NAME.search(str(error))
    if not match or _is_raised_by_the_project(error, test_file):
        return None
    name = match[match.lastindex or 0]
    return name if name in _removed else None


def _is_raised_by_the_project(error: BaseException, test_file: str) -> bool:
    """Whether it is the project's own code that needs the name. That is a break, and not an outdated test."""
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        file, function = frame.f_code.co_filename, frame.f_code.co_name
        if file == test_file or file in _test_files:
            return False
        if file.startswith(_root + os.sep) and "-packages" not in file and function != "__getattr__":
            return True
    return False


def absorb(error: Exception, *bound_names: str) -> None:
    """Handles a statement that failed while a test file loaded. The names that it would have bound are gone too.

    testing/replay.py writes the calls to this into the base's test files.
    """
    if missing_name(error) is None:
        raise error
    _removed.update(bound_names)
    emit("gone", list(bound_names))
