"""Running the base's tests on the head's code: is an error only about a name that the change removed?"""

from __future__ import annotations

import os
import re
import traceback

from _gate_events import emit

removed: set[str] = set()  # filled by the plugin
test_files: set[str] = set()
root = ""

_MISSING = re.compile(
    r"cannot import name '(\w+)'|No module named '(?:[\w.]+\.)?(\w+)'|name '(\w+)' is not defined"
    r"|(?<!'NoneType' object )(?:has no|does not have the) attribute '(\w+)'|unexpected keyword argument '(\w+)'"
    r"|(\w+\(\)) takes .*positional|^(\w+)$"  # a parameter; an enum's member
)


def missing_name(error: BaseException, test_file: str = "") -> str | None:
    """The removed name that the test's own code tripped over, if that is all that went wrong."""
    if type(error).__name__ == "FixtureLookupError":
        name = getattr(error, "argname", None)
        return name if name in removed else None
    match = _MISSING.search(str(error))
    if not match or not isinstance(error, (ImportError, NameError, AttributeError, TypeError)):
        return None
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        file, function = frame.f_code.co_filename, frame.f_code.co_name
        if file == test_file or file in test_files:
            break
        if file.startswith(root + os.sep) and "-packages" not in file and function != "__getattr__":
            return None  # the project's own code needs the name: that is a break
    name = match[match.lastindex or 0]
    return name if name in removed else None


def absorb(error: Exception, *bound: str) -> None:
    """Stands in for a statement that failed while a test file loaded. What it would have defined is gone too."""
    if missing_name(error) is None:
        raise error
    removed.update(bound)
    emit("gone", list(bound))
