"""The interface through which long-running work reports its progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

# Returns how many tests are done, and how many there are in all.
Count = Callable[[], tuple[int, int]]
# `with progress(label, count):` shows a task for as long as the block runs.
Progress = Callable[[str, Count | None], AbstractContextManager[object]]


def quietly(label: str, count: Count | None) -> AbstractContextManager[object]:
    """A `Progress` that shows nothing."""
    return nullcontext()
