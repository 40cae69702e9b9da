"""Running vitest. Its command line and its reporter are in inject/node/vitest.cjs."""

from collections.abc import Collection

from gate.model.command import Command
from gate.runners import javascript
from gate.runners.javascript import run
from gate.runners.javascript.edits import test_edits, unchanged
from gate.runners.whole_files import muters, observe, stand_by

__all__ = ["muters", "observe", "reproduce", "run", "stand_by", "test_edits", "unchanged"]


def reproduce(command: Command, tests: Collection[str]) -> str:
    return javascript.reproduce(command, tests, javascript.title_option("-t", tests))
