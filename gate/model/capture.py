"""Red/green evidence. These are the keys of evidence.json, so fields may be added and never renamed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

SIDES = ("red", "green")


@dataclass(frozen=True)
class Execution:
    """One run of the command, as its command.json has it."""

    ref: str
    sha: str
    argv: list[str]
    cwd: str  # from the root
    root: str  # of the clone, which is gone
    started: str
    subject: str = ""  # of the commit
    seconds: float = 0
    exit_code: int | None = None  # None if it did not end by itself
    signal: str | None = None
    timed_out: bool = False
    not_started: str | None = None  # why
    stragglers: list[str] = field(default_factory=list)  # processes that outlived it, and were ended
    problems: list[str] = field(default_factory=list)  # with its clone, its dependencies or its report's file
    lacks: list[str] = field(default_factory=list)  # the caller's ignored files that it looked for


@dataclass(frozen=True)
class Tally:
    """What a report shows."""

    total: int
    passed: int
    failed: int
    skipped: int
    errors: int  # outside any test


@dataclass(frozen=True)
class Attempt:
    execution: Execution
    files: Mapping[str, str]  # stdout, stderr, command and report, each to its name in the folder
    hashes: Mapping[str, str]  # the same, to its SHA-256
    tests: Tally | None = None
    failures: list[dict[str, str]] = field(default_factory=list)  # id and message


@dataclass(frozen=True)
class Caller:
    """Two samples of the repository that the capture was made from."""

    before: Mapping[str, str]
    after: Mapping[str, str]
    changed: list[str]  # some of the files that differ

    @property
    def matched(self) -> bool:
        return self.before == self.after


@dataclass(frozen=True)
class Dependencies:
    copied: list[str]
    shared: list[str]  # environments and programs outside the repository


@dataclass(frozen=True)
class Demands:
    report: str | None = None
    allow_load_error: bool = False
    repeat: int = 1
    timeout: float | None = None


@dataclass(frozen=True)
class Capture:
    argv: list[str]
    demands: Demands
    red: list[Attempt]
    green: list[Attempt]
    dependencies: Dependencies
    left_behind: list[str]  # clones that could not be removed
    caller: Caller
    changed_tests: list[dict[str, str | None]]
    flipped: list[str] = field(default_factory=list)  # fail on red and pass on green, every time
    reasons: list[str] = field(default_factory=list)

    @property
    def status(self) -> str:
        return "inconclusive" if self.reasons else "captured"
