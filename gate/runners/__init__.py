"""Test runners whose results gate reads test by test. Each is one module behind `protocol.Runner`."""

from importlib import import_module
from typing import cast

from gate.runners.protocol import Runner

__all__ = ["Runner", "get"]

_MODULES = {"pytest": "gate.runners.pytest", "report": "gate.runners.report"}


def get(name: str) -> Runner:
    return cast(Runner, import_module(_MODULES[name]))
