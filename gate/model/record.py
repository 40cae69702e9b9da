"""Evidence: one run of a command, and the content that it ran on. Stored, so fields are only ever added."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gate.model.command import Share
from gate.model.finding import Finding
from gate.model.report import Cells
from gate.model.results import Results


@dataclass(frozen=True)
class Environment:
    """Paths inside the repository are relative, so that another checkout can be the same environment."""

    platform: str = ""  # empty if nothing is known
    program: str = ""  # what was started
    interpreter: str = ""  # the Python that ran the tests, with its version
    sites: tuple[str, ...] = ()
    packages: str = ""  # this and the next are digests
    variables: str = ""

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.platform, self.interpreter))) or "an unknown environment"


@dataclass(frozen=True)
class Record:
    id: str
    source: str  # check, run, report or hook
    level: str  # command or ci
    argv: tuple[str, ...]
    folder: str
    started: float
    ended: float
    exit_code: int | None
    tree_before: str
    tree_after: str
    environment: Environment = Environment()
    env: tuple[tuple[str, str], ...] = ()  # the variables that its command states
    stdout_sha256: str | None = None  # a check keeps both streams in one log
    stderr_sha256: str | None = None
    failed: bool = False
    tests: Mapping[str, int] = field(default_factory=dict)  # by outcome
    base: str | None = None  # the tree that it was compared with
    recording: str | None = None  # its trace
    imported: bool = False


@dataclass(frozen=True)
class Comparison:
    """What a check made of a run, after asking the base and confirming."""

    settings: str  # a digest of all that it depends on besides the two trees
    share: Share  # what ran in full
    spared: frozenset[str]  # files that traces answered for, in whole or in part
    full_baseline: bool
    findings: tuple[Finding, ...]
    fixed: tuple[str, ...]
    fixed_findings: tuple[Finding, ...]
    probes: Cells | None
    vouches: bool
    clean: bool
    idle: str | None
    attempts: tuple[Mapping[str, object], ...]  # the runs on both sides


@dataclass(frozen=True)
class Details:
    results: Results | None = None
    comparison: Comparison | None = None
