"""Which interpreter, package manager and programs a folder uses."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.engine import coverage
from gate.errors import GateError
from gate.model import paths
from gate.model.change import Snapshot
from gate.model.command import Command
from gate.model.config import Config, Discovery, Verifier


@dataclass(frozen=True)
class Tools:
    root: Path
    snapshot: Snapshot
    config: Config
    env: Mapping[str, str]

    def python(self, folder: str) -> str:
        """An absolute path, or a name to look up on PATH."""
        if stated := self.config.python:
            return self._stated_python(stated)
        homes = [
            self.root / place / name for place in paths.upwards(folder) for name in self.config.discovery.environments
        ]
        homes += [Path(os.path.abspath(self.env["VIRTUAL_ENV"]))] if self.env.get("VIRTUAL_ENV") else []
        for home in homes:
            if os.path.lexists(home / "bin/python"):
                return str(home / "bin/python")
        return next((name for name in ("python", "python3") if self._on_path(name)), "python")

    def fill(self, template: Sequence[str], folder: str, target: str = "") -> tuple[str, ...]:
        def value(match: re.Match[str]) -> str:
            if match[1] == "python":
                return self._typed(self.python(folder), folder)
            if match[1] == "manager":
                return self._manager(folder)
            return target if match[1] == "target" else self._tool(match[1].removeprefix("tool:"), folder)

        return tuple(re.sub(r"\{(python|manager|target|tool:[\w.-]+)\}", value, word) for word in template)

    def with_python(self, argv: Sequence[str], folder: str) -> tuple[str, ...]:
        """A command that someone wrote, in which a bare `python` means the project's."""
        return self.fill(["{python}", *argv[1:]] if argv[0] in ("python", "python3") else argv, folder)

    def unwrapped(self, argv: Sequence[str]) -> tuple[str, ...]:
        return unwrapped(argv, self.config.discovery)

    def verifier(self, argv: Sequence[str]) -> Verifier | None:
        return verifier_of(argv, self.config.discovery)

    def invocation(self, argv: Sequence[str], job: Command) -> coverage.Invocation:
        """A command line, as far as it bears on doing `job`."""
        verifier, program = self.verifier(argv), paths.join("", argv[0])
        words = self.unwrapped(argv) if verifier else (re.sub(r"^(.*/)?python[\d.]*$", "python", program), *argv[1:])
        if words[0] in self.config.discovery.managers and words[1:2] == ("run",):
            words = (words[0], *words[2:])
        words = (
            *words[:1],
            *(f"--python={flag}" for flag in interpreter_flags(argv, self.config.discovery) if verifier),
            *words[1:],
        )
        takes_files = bool(job.is_traced or job.takes)
        return coverage.read(words, job.folder, self.snapshot, verifier.neutral if verifier else None, takes_files)

    def _stated_python(self, stated: str) -> str:
        python = os.path.abspath(self.root / os.path.expanduser(stated)) if "/" in stated else stated
        if not self._on_path(python):
            raise GateError(
                f"python: {stated} in the configuration is not a program that can be run",
                "Create that environment, or name another interpreter.",
            )
        return python

    def _tool(self, name: str, folder: str) -> str:
        python = self.python(folder)
        places = [Path(python).with_name(name)] if os.path.isabs(python) else []
        places += [self.root / place / "node_modules/.bin" / name for place in paths.upwards(folder)]
        return next((self._typed(str(place), folder) for place in places if place.exists()), name)

    def _manager(self, folder: str) -> str:
        managers = self.config.discovery.managers
        for place in paths.upwards(folder):
            for name, manager in managers.items():
                if any(paths.join(place, file) in self.snapshot for file in manager.files):
                    return name
        return next((name for name, manager in managers.items() if manager.default), "{manager}")

    def _typed(self, program: str, folder: str) -> str:
        """Relative inside the repository, so that the same words work in a clone."""
        if not Path(program).is_relative_to(self.root):
            return program
        relative = os.path.relpath(program, self.root / folder)
        return relative if "/" in relative else f"./{relative}"

    def _on_path(self, name: str) -> bool:
        return shutil.which(name, path=self.env.get("PATH", os.defpath)) is not None


def unwrapped(argv: Sequence[str], rules: Discovery) -> tuple[str, ...]:
    """The real program and its arguments, without `uv run`, `python -m` and the like."""
    words = [os.path.basename(argv[0]), *argv[1:]]
    line = " ".join(re.sub(r"\s", "_", word) or "_" for word in words) + " "
    for pattern in rules.wrappers.values():
        if (match := re.match(pattern, line)) and 0 < match[0].count(" ") < len(words):
            return unwrapped(words[match[0].count(" ") :], rules)
    return tuple(words)


def verifier_of(argv: Sequence[str], rules: Discovery) -> Verifier | None:
    line = " ".join(unwrapped(argv, rules))
    return next((one for one in rules.verifiers.values() if re.match(f"(?:{one.match})(?![\\w.-])", line)), None)


def interpreter_flags(argv: Sequence[str], rules: Discovery) -> list[str]:
    """Those in `python -O -W error -m` that can change a result."""
    before = " ".join(argv[: len(argv) - len(unwrapped(argv, rules))])
    own = re.search(r"(?:python|pypy)[\d.]*((?: -[WX] ?\S+| -\w+)+) -m( |$)", before)
    flags = re.findall(rules.interpreter_flags, own[1]) if own and rules.interpreter_flags else []
    return [flag.replace(" ", "") for flag in flags]
