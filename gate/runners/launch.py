"""Starting a command on a side, and keeping the record of it."""

import hashlib
import itertools
import os
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO

from gate import process
from gate.checkout.side import Side
from gate.formats.text import plain
from gate.ledger.state import State
from gate.model.command import Command
from gate.model.config import Config, Runs
from gate.model.progress import Count, Progress
from gate.model.results import Exit, Results, Run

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
        return tail(self.log)


def tail(log: Path) -> str:
    with open(log, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _EXCERPT_BYTES))
        return "\n".join(_lines(file.read())[-_EXCERPT_LINES:])


def _lines(output: bytes) -> list[str]:
    return [line.rstrip() for line in plain(output.decode(errors="replace")).splitlines() if line.strip()]


@dataclass(frozen=True)
class Started:
    child: process.Child
    log: Path


@dataclass(frozen=True)
class Standby:
    """A runner that has started, and waits for `hold` to close before it loads anything of the project."""

    key: object
    folder: Path
    hold: IO[bytes]
    started: Started

    @property
    def is_waiting(self) -> bool:
        return os.fstat(self.hold.fileno()).st_size > 0


@dataclass
class Launcher:
    root: Path
    scratch: Path
    state: State
    config: Config
    timeout: float | None  # --timeout, which outranks the configuration
    progress: Progress
    runs: list[Run] = field(default_factory=list)
    numbers: "itertools.count[int]" = field(default_factory=lambda: itertools.count(1))
    standbys: list[Standby] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def settings(self) -> Runs:
        return self.config.runs

    @cached_property
    def logs(self) -> Path | None:
        """Made for the first run. None: they go with the scratch folder."""
        return self.state.new_logs(self.settings.keep_logs, self.config.evidence.retention_days)

    @cached_property
    def bytecode(self) -> Path:
        return self.state.bytecode(self.settings.keep_bytecode) or self.scratch

    def take_standby(self, key: object) -> Standby | None:
        with self._lock:
            found = next((one for one in self.standbys if one.key == key), None)
            if found:
                self.standbys.remove(found)
        return found

    def standbys_starting(self) -> int:
        with self._lock:
            return sum(not one.is_waiting for one in self.standbys)

    def dismiss_standbys(self) -> None:
        for standby in self.standbys:
            standby.started.child.dismiss()
            standby.hold.close()
            standby.started.log.unlink(missing_ok=True)
        self.standbys.clear()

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
    attended: bool = False  # it is the user's own run: their variables and streams, and no time limit
    watch: Callable[[list[str], Results], None] | None = None  # told often of new failures, while the run goes on

    @property
    def limit(self) -> float | None:
        return (
            None
            if self.attended
            else min(filter(None, (self.shorter, self.launcher.limit(self.command))), default=None)
        )

    def execute(self, words: Sequence[str]) -> Finished:
        with process.shielded():
            return self.finish(self.start(words), words)

    def start(self, words: Sequence[str], env: Mapping[str, str] | None = None) -> Started:
        launcher, side, command = self.launcher, self.side, self.command
        name = f"{next(launcher.numbers):02}-{side.name.split()[0]}-{command.kind}.log"
        log = ((not self.attended and launcher.logs) or launcher.scratch) / name
        if self.attended:
            log.touch()
            whole = side.redirected(command.folder, env) if env else dict(side.env)
            return Started(process.attend(words, side.root / command.folder, whole), log)
        argv, whole = side.argv(command, tuple(words)), {**side.environment(command), **(env or {})}
        return Started(process.start(argv, side.root / command.folder, whole, log), log)

    def finish(self, started: Started, shown: Sequence[str], count: Count | None = None) -> Finished:
        """`shown` is the command as the record of runs gives it."""
        launcher, side = self.launcher, self.side
        began = time.time()
        with launcher.progress(f"{side.name}: {self.purpose}", count):
            ended = started.child.wait(self.limit)
        kept = started.log.relative_to(launcher.root).as_posix() if started.log.parent != launcher.scratch else None
        with open(started.log, "a+b") as log:
            log.seek(0)
            sha256 = hashlib.file_digest(log, "sha256").hexdigest()
        run = Run(side.name, self.purpose, tuple(shown), self.command.folder, ended, kept, began, sha256, self.command)
        launcher.runs.append(run)
        return Finished(ended, started.log)

    def amend(self, done: Finished, code: int) -> None:
        """Record the runner's own exit status, where gate kept that from the script around it."""
        runs = self.launcher.runs
        at = next(at for at, run in enumerate(runs) if run.exit is done.exit)
        runs[at] = replace(runs[at], exit=replace(done.exit, code=code))

    def is_missing(self, done: Finished) -> bool:
        """Whether the command failed because its tool is not installed."""
        if done.exit.code in (None, 127):
            return True
        patterns = self.launcher.settings.missing.values()
        return not done.exit.ok and any(re.search(pattern, done.tail()) for pattern in patterns)
