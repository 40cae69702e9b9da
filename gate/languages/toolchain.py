"""What gate needs from a language to tell whether an earlier run had the same tools and packages as there are now."""

import os
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gate import process
from gate.model.command import Command
from gate.model.config import Config
from gate.model.globs import Globs
from gate.model.trace import Interpreter


@dataclass(frozen=True)
class Machine:
    """Where the user's commands run."""

    root: Path
    env: Mapping[str, str]
    config: Config

    def find_program(self, name: str, folder: str = "") -> str:
        """The program that a shell in `folder` would start, or an empty string."""
        return process.find_program(name, self.root / folder, self.env) or ""


class Toolchain:
    """A language overrides `installed` if it has packages, and the rest if one of its runners records traces."""

    def installed(self, machine: Machine, command: Command, sites: Sequence[str] | None = None) -> Sequence[object]:
        """Plain values that change whenever the packages that `command` can load do. Only their digest is kept.

        `sites` are the folders of packages that a traced run reported.
        """
        return ()

    def installed_for_trace(
        self, machine: Machine, command: Command, sites: Sequence[str], metadata_read: Container[str]
    ) -> Sequence[object]:
        """Like `installed`, but it may leave out the project's own version if the run never read that metadata."""
        return self.installed(machine, command, sites)

    def interpreter(self, machine: Machine, command: Command) -> str:
        """The path of the interpreter on which a plan would run `command`, or an empty string."""
        return ""

    def home(self, machine: Machine, command: Command) -> str:
        """The folder of the interpreter's virtual environment, which another machine may make at another path."""
        return ""

    def describe(self, interpreter: Interpreter) -> str:
        """Its name and version, for people."""
        return ".".join(map(str, interpreter.version))

    def variables(self, config: Config) -> Globs:
        """The variables that steer the interpreter or a runner, even if no trace shows that they were read."""
        return Globs()

    def starts_interpreter(self, machine: Machine, command: Command) -> bool:
        """Whether the first word of `command` shows that it runs on the planned interpreter."""
        return False


def listing(folder: Path) -> list[str]:
    """The sorted names in a folder that may not exist."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
