"""How work tells whoever is watching what it is doing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Count = Callable[[], tuple[int, int]]  # tests done, and their total
Progress = Callable[[str, Count | None], AbstractContextManager[object]]


def quietly(label: str, count: Count | None) -> AbstractContextManager[object]:
    return nullcontext()
