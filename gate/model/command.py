"""A verifier: a command that can tell whether something works."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from gate.model.globs import Globs
from gate.model.trace import Spared

TRACED = "pytest"  # the runner that gate works inside, where it can record, wait, and select single tests


class Kind(StrEnum):
    TEST = "test"
    LINT = "lint"
    TYPECHECK = "typecheck"
    BUILD = "build"
    DOCS = "docs"
    CHECK = "check"
    PROBE = "probe"


TESTING = (Kind.TEST, Kind.CHECK)
STATIC = (Kind.LINT, Kind.TYPECHECK)  # they only read the code, and report diagnostics


class Scope(StrEnum):
    FILE = "file"
    PACKAGE = "package"
    WORKSPACE = "workspace"
    REPOSITORY = "repository"


class Confidence(StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


@dataclass(frozen=True)
class Share:
    """A part of a command's work."""

    files: frozenset[str] = frozenset()
    rest: bool = False  # whatever it finds beyond the files that gate foresaw

    def __bool__(self) -> bool:
        return bool(self.files or self.rest)

    def __and__(self, other: "Share") -> "Share":
        return Share(self.files & other.files, self.rest and other.rest)

    def __sub__(self, other: "Share") -> "Share":
        return Share(self.files - other.files, self.rest and not other.rest)


@dataclass(frozen=True)
class Command:
    run: tuple[str, ...]  # as discovered or stated, before it is focused on any file
    folder: str
    kind: Kind
    source: str
    scope: Scope
    cost: str
    confidence: Confidence
    reason: str
    package: str = ""
    language: str | None = None
    runner: str | None = None  # set where gate reads the results test by test
    report: str | None = None  # the results that it writes, from its folder
    probe: str | None = None  # the probe set that it is
    python: str | None = None
    steps: tuple[str, ...] = ()  # what a script comes down to
    stated: bool = False
    required: bool = True
    timeout: float | None = None
    env: tuple[tuple[str, str], ...] = ()
    paths: Globs = field(default_factory=Globs)  # a stated command runs only for changes to these
    takes: Globs = field(default_factory=Globs)  # the files that may be named on its command line
    exit_codes: tuple[int, ...] = ()  # any other status is a crash
    collects: frozenset[str] = frozenset()  # the test files that its runner is expected to find
    names: str | None = "files"  # what narrows it on a command line: files, folders or nothing
    forward: tuple[str, ...] = ()  # what a narrower run needs before those, such as npm's `--`
    operands: tuple[int, ...] = ()  # where `run` names files or folders
    files: tuple[str, ...] | None = None  # what it is focused on, from the root; None for everything
    spared: Spared = field(default_factory=Spared)
    focused: tuple[str, ...] | None = None
    share: Share | None = None  # the part that is this run's, where shards or records have the others

    @classmethod
    def unplanned(cls, run: Iterable[str], folder: str, kind: Kind = Kind.CHECK, source: str = "") -> "Command":
        """One that somebody typed, or that prepares a side."""
        return cls(tuple(run), folder, kind, source, Scope.PACKAGE, "", Confidence.HIGH, source)

    def typed(self, argv: tuple[str, ...] | None = None) -> str:
        """As a person would type it, or other words in its folder and with its variables."""
        return typed(argv or self.argv, self.folder, self.env)

    @property
    def needs(self) -> Share:
        """What evidence must cover."""
        if self.share is not None:
            return self.share
        return Share(self.collects, rest=True) if self.files is None else Share(frozenset(self.files))

    @property
    def is_traced(self) -> bool:
        return self.runner == TRACED

    @property
    def reader(self) -> str | None:
        """The runner that gives its results test by test, if only from the report that it writes."""
        return self.runner or ("report" if self.report and self.kind in TESTING else None)

    @property
    def argv(self) -> tuple[str, ...]:
        return self.focused or self.run

    @property
    def line(self) -> str:
        return shlex.join(self.argv)

    @property
    def identity(self) -> tuple[object, ...]:
        return (self.run, self.folder, self.kind, self.env, *filter(None, [self.probe]))


@dataclass(frozen=True)
class Package:
    folder: str
    manifests: tuple[str, ...] = ()
    names: frozenset[str] = frozenset()
    needs: frozenset[str] = frozenset()  # the names that it declares as dependencies
    guest: bool = False  # an example, a fixture or vendored code, which the package around it may use


@dataclass(frozen=True)
class Diagnostic:
    path: str
    message: str


def typed(argv: tuple[str, ...], folder: str, env: tuple[tuple[str, str], ...] = ()) -> str:
    """A command as a person at the repository's root would type it."""
    line = "".join(f"{name}={shlex.quote(value)} " for name, value in env) + shlex.join(argv)
    return f"cd {shlex.quote(folder)} && {line}" if folder else line


def steps_of(tool: str | None, steps: tuple[str, ...]) -> list[int]:
    """Where a script runs the tool that a diagnostic is from."""
    pattern = r"\b" + r"\W".join(map(re.escape, (tool or "lint").split("-"))) + r"\b"
    return [at for at, step in enumerate(steps) if re.search(pattern, step)]
