"""Recognises a deprecation warning that was raised as an error, and runs tests without such errors."""

from __future__ import annotations

import warnings
from functools import cache
from typing import Any

_DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)


def caused(error: BaseException | None) -> bool:
    """Whether the error is a deprecation warning, or was raised from one."""
    seen = set()
    while error is not None and id(error) not in seen:
        if isinstance(error, _DEPRECATIONS):
            return True
        seen.add(id(error))
        error = error.__cause__
    return False


def stop_raising() -> None:
    """Make every "error" filter, present or future, pass over deprecations.

    Settings, options, marks and fixtures all end in the same list of filters. The warnings are still issued, so
    `pytest.warns` sees them.
    """
    module: Any = warnings
    add_filter = module._add_filter

    def add_lenient_filter(*entry: Any, append: bool) -> None:
        add_filter(*_lenient(*entry), append=append)

    module._add_filter = add_lenient_filter
    module.filters[:] = [_lenient(*entry) for entry in module.filters]


def _lenient(action: str, message: Any, category: type, *module_and_line: Any) -> tuple[Any, ...]:
    """Takes and returns the parts of one entry in `warnings.filters`."""
    if action == "error":
        category = _without_deprecations(category)
    return (action, message, category, *module_and_line)


@cache
def _without_deprecations(category: type) -> type:
    """A category that matches the same warnings as this one, apart from deprecations."""

    class Matcher(type):
        def __subclasscheck__(cls, issued: type) -> bool:
            return issubclass(issued, category) and not issubclass(issued, _DEPRECATIONS)

    return Matcher("NotDeprecation", (Warning,), {})
