"""One place where commands run, and the environment that makes them run its code."""

import marshal
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gate import bundle, process
from gate.checkout import importable
from gate.model.change import Snapshot
from gate.model.command import Command, Package
from gate.model.config import PythonGraph

CHECKING = "GATE_CHECKING"  # the repositories that a check is running in, so that it cannot start itself
_RUN_VARIABLES = ("GATE_SIDE", "GATE_EVENTS", "GATE_REQUEST", "GATE_LANE", "GATE_CODE", "GATE_TRACE", "GATE_HOLD")
_NODE_VARIABLES = ("GATE_NODE", "NODE_TEST_CONTEXT")  # with the second, `node --test` runs nothing


def inherited(env: Mapping[str, str]) -> dict[str, str]:
    """The caller's variables, without what a gate around this one has added."""
    kept = {key: value for key, value in env.items() if key not in (*_RUN_VARIABLES, *_NODE_VARIABLES)}
    path = [entry for entry in kept.pop("PYTHONPATH", "").split(os.pathsep) if entry != str(bundle.INJECT)]
    return kept | ({"PYTHONPATH": os.pathsep.join(path)} if any(path) else {})


@dataclass
class Side:
    name: str
    root: Path
    origin: Path  # the user's working tree
    snapshot: Snapshot
    settings: Path  # what inject/_gate_side.py reads
    env: Mapping[str, str]
    environments: dict[Path, Path] = field(default_factory=dict)  # a virtual environment to this side's own
    python: Path | None = None  # an interpreter that was set up for this side alone
    restored: tuple[str, ...] = ()  # files taken from the other side
    left_behind: Sequence[str] = ()  # ignored files and folders of the working tree that it was not given
    unbuilt: dict[Command, str] = field(default_factory=dict)  # builds that failed on it, each with how
    problem: str | None = None  # why nothing that runs here counts

    @property
    def is_clone(self) -> bool:
        return self.root != self.origin

    def argv(self, command: Command, words: tuple[str, ...]) -> list[str]:
        program = words[0]
        is_python = command.python and self._program(program, command) == self._program(command.python, command)
        if is_python and (self.python or "/" in program):
            program = self.interpreter(command) or program
        return [self.locate(word) for word in (program, *words[1:])]

    def redirected(self, folder: str, more: Mapping[str, str] | None = None) -> dict[str, str]:
        """The caller's variables, with its paths and Python's imports leading to this side."""
        env = {name: os.pathsep.join(map(self.locate, value.split(os.pathsep))) for name, value in self.env.items()}
        env |= more or {}
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(bundle.INJECT), env.get("PYTHONPATH")]))
        return env | {"GATE_SIDE": str(self.settings), "PWD": str(self.root / folder)}

    def environment(self, command: Command) -> dict[str, str]:
        env = self.redirected(command.folder, stated := dict(command.env))
        python = self.interpreter(command)
        if python and (self.python or os.path.isabs(command.python or "")):
            home = Path(python).parent.parent
            if "PATH" not in stated and ((home / "pyvenv.cfg").exists() or (home / "conda-meta").exists()):
                env["PATH"] = os.pathsep.join([str(home / "bin"), env.get("PATH", os.defpath)])
            if "VIRTUAL_ENV" not in stated and (home / "pyvenv.cfg").exists():
                env["VIRTUAL_ENV"] = str(home)
        env[CHECKING] = os.pathsep.join(filter(None, [self.env.get(CHECKING), str(self.origin), str(self.root)]))
        return env

    def write_settings(self, packages: Sequence[Package], python: PythonGraph) -> None:
        own, likely = importable.names(self.snapshot, packages, python.roots)
        settings = {
            "root": str(self.root),
            "origin": str(self.origin),
            "own": {name: str(self.root / folder) for name, folder in own.items()},
            "likely": likely,
            "untraced": list(python.untraced),
            "distributions": [name.replace("-", "_") for package in packages for name in package.names],
            "environments": [str(real) for real in self.environments],
            "overlays": [str(own) for own in self.environments.values()],
        }
        self.settings.write_bytes(marshal.dumps(settings, 2))

    def interpreter(self, command: Command) -> str | None:
        found = self.python or (command.python and self._program(command.python, command))
        return self.locate(str(found)) if found else None

    def locate(self, word: str) -> str:
        """This side's counterpart of an absolute path in the working tree or in a virtual environment."""
        if self.is_clone and word.startswith("/"):
            for real, own in (*self.environments.items(), (self.origin, self.root)):
                if word == str(real) or word.startswith(f"{real}/"):
                    twin = str(own) + word[len(str(real)) :]
                    return twin if os.path.lexists(twin) else word
        return word

    def portable(self, text: str) -> str:
        """Without the names of this side's folders."""
        for real, own in self.environments.items():
            text = text.replace(str(own), str(real))
        for root in (self.root, self.origin):
            text = text.replace(f"{root}/", "").replace(str(root), ".")
        return text

    def _program(self, name: str, command: Command) -> str | None:
        return process.find_program(name, self.origin / command.folder, self.env)
