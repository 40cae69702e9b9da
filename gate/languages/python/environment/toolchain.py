"""Which Python runs a command, and what is installed in it."""

import os
from collections.abc import Sequence
from pathlib import Path

from gate.languages.toolchain import Machine, Toolchain, listing
from gate.ledger.state import content_of
from gate.model.command import Command
from gate.model.config import Config
from gate.model.globs import Globs
from gate.model.trace import Interpreter

_INSTALLED = ("-info", ".egg", ".egg-link", ".pth")  # how the entries of site-packages that mark an install end
_LAUNCHERS = ("pytest",)  # scripts that run on the interpreter beside them


class PythonToolchain(Toolchain):
    def interpreter(self, machine: Machine, command: Command) -> str:
        return machine.find_program(command.interpreter or "python")

    def installed(self, machine: Machine, command: Command, sites: Sequence[str] | None = None) -> Sequence[object]:
        if sites is None:
            python = machine.find_program(command.interpreter or "python", command.folder)
            sites = _usual_sites(python)
        else:
            python = self.interpreter(machine, command)
        pinned_versions = [content_of(machine.root / folder / ".python-version") for folder in (command.folder, "")]
        packages = [[name for name in listing(machine.root / site) if name.endswith(_INSTALLED)] for site in sites]
        return [python, os.path.realpath(python), pinned_versions, packages]

    def describe(self, interpreter: Interpreter) -> str:
        major, minor = interpreter.version
        return f"Python {major}.{minor}"

    def variables(self, config: Config) -> Globs:
        return config.radius.python.variables

    def starts_interpreter(self, machine: Machine, command: Command) -> bool:
        python = Path(self.interpreter(machine, command))
        program = Path(machine.find_program(command.run[0], command.folder))
        return program == python or (program.parent == python.parent and program.name in _LAUNCHERS)


def _usual_sites(python: str) -> list[str]:
    if not python:
        return []
    return [str(site) for site in Path(python).parent.parent.glob("lib*/*/site-packages")]
