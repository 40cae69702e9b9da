"""What `gate prove` captures. gate/workflows/proof_format.py says how it is stored."""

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
    root: str  # where the clone was
    started: str
    subject: str = ""  # of the commit
    seconds: float = 0
    exit_code: int | None = None  # None if it did not end by itself
    signal: str | None = None
    timed_out: bool = False
    not_started: str | None = None  # why it never started
    stragglers: list[str] = field(default_factory=list)  # processes that outlived it, and were ended
    problems: list[str] = field(default_factory=list)  # with its clone, its dependencies or its report's file
    lacks: list[str] = field(default_factory=list)  # the caller's ignored files that it looked for and did not find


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
    """One run, with its files in the evidence folder and what its report shows."""

    execution: Execution
    files: Mapping[str, str]  # the names in the folder of its "stdout", "stderr", "command" and "report"
    hashes: Mapping[str, str]  # the SHA-256 of each, by the same keys
    tests: Tally | None = None
    failures: list[dict[str, str]] = field(default_factory=list)  # each has the keys "id" and "message"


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
    copied: list[str]  # folders that each clone got its own copy of
    shared: list[str]  # environments and programs outside the repository


@dataclass(frozen=True)
class Demands:
    """The options that say what counts as evidence."""

    report: str | None = None
    allow_load_error: bool = False
    repeat: int = 1
    timeout: float | None = None


@dataclass(frozen=True)
class Capture:
    """All the runs of one command at both commits, and whether they are evidence."""

    argv: list[str]
    demands: Demands
    red: list[Attempt]
    green: list[Attempt]
    dependencies: Dependencies
    left_behind: list[str]  # clones that could not be removed
    caller: Caller
    changed_tests: list[dict[str, str | None]]  # each has the keys "path", "status" and "old_path"
    flipped: list[str] = field(default_factory=list)  # the tests that fail on red and pass on green in every round
    reasons: list[str] = field(default_factory=list)  # why it is inconclusive

    @property
    def status(self) -> str:
        return "inconclusive" if self.reasons else "captured"
