"""Starting a command on a side, and keeping the record of it."""

import itertools
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from gate import process
from gate.checkout.side import Side
from gate.model.command import Command
from gate.model.config import Runs
from gate.model.results import Exit, Run

Count = Callable[[], tuple[int, int]]  # tests done, and their total
Progress = Callable[[str, Count | None], AbstractContextManager[object]]
_EXCERPT_BYTES = 1 << 14
_EXCERPT_LINES = 12


@dataclass(frozen=True)
class Finished:
    exit: Exit
    log: Path

    def start(self) -> str:
        with open(self.log, "rb") as file:
            return "\n".join(_lines(file.read(_EXCERPT_BYTES))[: 4 * _EXCERPT_LINES])

    def tail(self) -> str:
        with open(self.log, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _EXCERPT_BYTES))
            return "\n".join(_lines(file.read())[-_EXCERPT_LINES:])


def _lines(output: bytes) -> list[str]:
    plain = re.sub(r"\x1b\[[0-9;]*m", "", output.decode(errors="replace"))
    return [line.rstrip() for line in plain.splitlines() if line.strip()]


@dataclass
class Launcher:
    root: Path
    scratch: Path
    logs: Path | None  # None: they go with the scratch folder
    bytecode: Path
    settings: Runs
    timeout: float | None  # --timeout, which outranks the configuration
    progress: Progress
    runs: list[Run] = field(default_factory=list)
    numbers: "itertools.count[int]" = field(default_factory=lambda: itertools.count(1))

    def limit(self, command: Command) -> float | None:
        return self.timeout or command.timeout or self.settings.timeout

    def private_folder(self) -> Path:
        folder = self.scratch / f"run{next(self.numbers)}"
        folder.mkdir()
        return folder

    def prepare(self, side: Side, command: Command) -> str | None:
        done = Job(self, side, command, "setup").execute(command.run)
        return None if done.exit.ok else f"`{command.line}` ({command.source}) {done.exit}\n{done.tail()}".strip()


@dataclass(frozen=True)
class Job:
    launcher: Launcher
    side: Side
    command: Command
    purpose: str
    shorter: float | None = None  # a time limit below the command's own
    is_ignored: Callable[[str], bool] = bool

    @property
    def limit(self) -> float | None:
        return min(filter(None, (self.shorter, self.launcher.limit(self.command))), default=None)

    def execute(
        self, words: Sequence[str], env: Mapping[str, str] | None = None, count: Count | None = None
    ) -> Finished:
        launcher, side, command = self.launcher, self.side, self.command
        log = (
            launcher.logs or launcher.scratch
        ) / f"{next(launcher.numbers):02}-{side.name.split()[0]}-{command.kind}.log"
        argv = side.argv(command, tuple(words))
        with launcher.progress(f"{side.name}: {self.purpose}", count):
            ended = process.run(
                argv, side.root / command.folder, {**side.environment(command), **(env or {})}, log, self.limit
            )
        kept = log.relative_to(launcher.root).as_posix() if launcher.logs else None
        launcher.runs.append(
            Run(side.name, self.purpose, command.run if env else tuple(words), command.folder, ended, kept)
        )
        return Finished(ended, log)

    def is_missing(self, done: Finished) -> bool:
        """Whether the command failed because its tool is not installed."""
        if done.exit.code in (None, 127):
            return True
        patterns = self.launcher.settings.missing.values()
        return not done.exit.ok and any(re.search(pattern, done.tail()) for pattern in patterns)
