"""Test runners whose results gate reads test by test. Each is one module behind `protocol.Runner`."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from gate.runners.protocol import Runner

__all__ = ["Runner", "get"]

if TYPE_CHECKING:
    from gate.runners import cargo, go, jest, node, pytest, report, vitest

    # The table. Each is loaded by its name when a plan needs it.
    _RUNNERS: list[Runner] = [pytest, vitest, jest, node, go, cargo, report]


def get(name: str) -> Runner:
    return cast(Runner, import_module(f"{__name__}.{name}"))
