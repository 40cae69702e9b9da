"""One place where commands run, and the environment that makes them run its code."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gate import bundle, process
from gate.model.change import Snapshot
from gate.model.command import Command

CHECKING = "GATE_CHECKING"  # the repositories that a check is running in, so that it cannot start itself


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

    def environment(self, command: Command) -> dict[str, str]:
        env = {name: os.pathsep.join(map(self.locate, value.split(os.pathsep))) for name, value in self.env.items()}
        python = self.interpreter(command)
        if python and (self.python or os.path.isabs(command.python or "")):
            home = Path(python).parent.parent
            if (home / "pyvenv.cfg").exists() or (home / "conda-meta").exists():
                env["PATH"] = os.pathsep.join([str(home / "bin"), env.get("PATH", os.defpath)])
            if (home / "pyvenv.cfg").exists():
                env["VIRTUAL_ENV"] = str(home)
        env |= dict(command.env)
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(bundle.INJECT), env.get("PYTHONPATH")]))
        env[CHECKING] = os.pathsep.join(filter(None, [self.env.get(CHECKING), str(self.origin), str(self.root)]))
        return env | {"GATE_SIDE": str(self.settings), "PWD": str(self.root / command.folder)}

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
