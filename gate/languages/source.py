"""What gate needs from a language to reason about the functions inside a source file.

A language without this is handled file by file. With it, traces can narrow a change to the functions that it edits, and
a check can tell which changed functions no test executed.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Every command loads this module.
    from gate.engine.drift import NameReach
    from gate.model.trace import Edit, Function


class SourceAnalysis(ABC):
    """Every method is a pure function of its arguments. A source of None is a file that does not exist."""

    # Selecting tests by trace.

    @abstractmethod
    def compare(self, old: bytes | None, new: bytes | None, version: tuple[int, int]) -> Edit:
        """Tells how two versions differ in anything that a test could observe.

        `version` is that of the interpreter that must load the file. What cannot be bounded is a structural edit.
        """

    def reach_of_added(
        self, names: Sequence[str], loaded: Mapping[str, bytes], dependents: Container[str]
    ) -> NameReach | None:
        """Tells which old code could notice the names that an edit adds. None means that any of it might.

        `loaded` has the content of each file that the recorded run used, and `dependents` are the files that depend on
        the edited one.
        """
        return None

    # Finding the changed code that no test executes.

    @abstractmethod
    def compare_behaviour(self, old: bytes | None, new: bytes | None) -> Edit:
        """Tells how two versions differ in what the program does, which leaves out its documentation."""

    def functions(self, source: bytes | None) -> Sequence[Function]:
        """Gives all the functions of a file."""
        return self.compare_behaviour(None, source).functions

    def gains_an_import(self, old: bytes | None, new: bytes | None) -> bool:
        """Tells whether loading the file now needs a module that it did not need before, and that may be missing."""
        return False

    def may_define(self, source: bytes | None, symbol: str) -> bool:
        """Is False only if the file certainly does not offer the symbol that a manifest names."""
        return True

    def is_module(self, path: str, module: str) -> bool:
        """Tells whether the file is the module that a manifest names."""
        return False

    def is_package_index(self, path: str) -> bool:
        """Tells whether the file stands for its folder, and so may offer the functions of the files that it imports."""
        return False

    def is_main_module(self, path: str) -> bool:
        """Tells whether the file exists only to be run as a program."""
        return False
