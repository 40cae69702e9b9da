"""Which Python runs a command, and what is installed in it."""

import os
import re
from collections.abc import Container, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from gate.languages.toolchain import Machine, Toolchain, listing
from gate.ledger.state import content_of
from gate.model.command import Command
from gate.model.config import Config
from gate.model.globs import Globs
from gate.model.trace import ANY_PACKAGE, Interpreter

_INSTALLED = ("-info", ".egg", ".egg-link", ".pth")  # how the entries of site-packages that mark an install end
_NAMES_THE_COMMIT = re.compile(r"(\.dev\d+(\+[\w.]+?)?|\+[\w.]+?)(?=\.dist-info$|\.pth$)")  # as in 1.2.dev3+g5c0ffee
_VERSION = re.compile(r"-\d[^-]*(?=\.dist-info$|\.pth$)")
_LAUNCHERS = ("pytest",)  # scripts that run on the interpreter beside them


class PythonToolchain(Toolchain):
    def interpreter(self, machine: Machine, command: Command) -> str:
        return machine.find_program(command.interpreter or "python")

    def installed(self, machine: Machine, command: Command, sites: Sequence[str] | None = None) -> Sequence[object]:
        return self.installed_for_trace(machine, command, sites, [ANY_PACKAGE])

    def installed_for_trace(
        self, machine: Machine, command: Command, sites: Sequence[str] | None, metadata_read: Container[str]
    ) -> Sequence[object]:
        if sites is None:
            python = machine.find_program(command.interpreter or "python", command.folder)
            sites = _usual_sites(python)
        else:
            python = self.interpreter(machine, command)
        pinned_versions = [content_of(machine.root / folder / ".python-version") for folder in (command.folder, "")]
        packages = [_packages(machine.root / site, machine.root, metadata_read) for site in sites]
        return [python, os.path.realpath(python), _made_from(python), pinned_versions, packages]

    def home(self, machine: Machine, command: Command) -> str:
        python = self.interpreter(machine, command)
        return str(Path(python).parent.parent) if _made_from(python) else ""

    def describe(self, interpreter: Interpreter) -> str:
        major, minor = interpreter.version
        return f"Python {major}.{minor}"

    def variables(self, config: Config) -> Globs:
        return config.radius.python.variables

    def starts_interpreter(self, machine: Machine, command: Command) -> bool:
        python = Path(self.interpreter(machine, command))
        program = Path(machine.find_program(command.run[0], command.folder))
        return program == python or (program.parent == python.parent and program.name in _LAUNCHERS)


def _made_from(python: str) -> list[str]:
    """Which Python a virtual environment was made from. It is empty for any other interpreter."""
    with suppress(OSError):
        settings = (Path(python).parent.parent / "pyvenv.cfg").read_text(errors="replace")
        return re.findall(r"(?m)^(?:home|version|version_info) *= *(.*)", settings) if python else []
    return []


def _packages(site: Path, root: Path, metadata_read: Container[str]) -> list[str]:
    """What is installed. The project's own version counts only if it was read, and then without its commit."""

    def as_it_counts(name: str) -> str:
        package = name.removeprefix("__editable__.").partition("-")[0].lower()
        was_read = package in metadata_read or ANY_PACKAGE in metadata_read
        shorter = _NAMES_THE_COMMIT.sub("", name) if was_read else _VERSION.sub("", name)
        return shorter if shorter != name and _is_own(site, name, root) else name

    return [as_it_counts(name) for name in listing(site) if name.endswith(_INSTALLED)]


def _is_own(site: Path, name: str, root: Path) -> bool:
    """Whether an entry of site-packages was installed from the checkout."""
    distribution = name.removeprefix("__editable__.").removesuffix(".pth").removesuffix(".dist-info")
    with suppress(OSError):
        source = unquote((site / f"{distribution}.dist-info/direct_url.json").read_text(errors="replace"))
        return f'"file://{root}"' in source or f'"file://{root}/' in source
    return False


def _usual_sites(python: str) -> list[str]:
    if not python:
        return []
    return [str(site) for site in Path(python).parent.parent.glob("lib*/*/site-packages")]
