"""A plan: what to run for a change, and why."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from gate.model.change import Change
from gate.model.command import Command, Diagnostic, Kind, Package
from gate.model.finding import Cell, Finding
from gate.model.trace import Spared


class Method(StrEnum):
    GRAPH = "graph"
    TRACE = "trace"
    ALL = "all"


@dataclass(frozen=True)
class Claim:
    """One reason why a file has a classification."""

    kind: str
    why: str


@dataclass(frozen=True)
class Classification:
    kinds: tuple[str, ...] = ()  # the primary one first
    owners: Mapping[str, Claim] = field(default_factory=dict)  # each changed file's own kind
    marks: Mapping[str, tuple[Claim, ...]] = field(default_factory=dict)  # kinds that it has besides

    @property
    def primary(self) -> str | None:
        return self.kinds[0] if self.kinds else None


@dataclass(frozen=True)
class Graph:
    """Dependencies between files, over both sides of a change."""

    dependents: Mapping[str, Collection[str]] = field(default_factory=dict)  # a key with a leading NUL is a group
    modules: frozenset[str] = frozenset()  # files whose dependencies gate can read
    tests: frozenset[str] = frozenset()  # files that a runner collects
    doctests: frozenset[str] = frozenset()  # those of them that are source as well
    ends: frozenset[str] = frozenset()  # those that only stand for their tests, unless they change themselves
    collectable: frozenset[str] = frozenset()  # files that the project's own collector may turn into tests
    importable: frozenset[str] = frozenset()  # folders that are packages
    settings: frozenset[str] = frozenset()  # the runners' configuration files
    built: frozenset[str] = frozenset()  # untracked output, such as dist/, that some file uses
    needed: frozenset[str] = frozenset()  # the part of it that no alias leads around
    words: frozenset[str] = frozenset()  # strings in the code that may name environment variables
    guessed: frozenset[str] = frozenset()  # modules that nothing imports, and that some string's one word may name
    flaws: Mapping[str, str] = field(default_factory=dict)  # files whose dependencies are not all known


@dataclass(frozen=True)
class Radius:
    method: Method = Method.GRAPH
    reasons: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    reached: frozenset[str] = frozenset()  # the changed files and all that depends on them
    widened: frozenset[str] = frozenset()  # packages whose whole suites run
    degraded: bool = False
    partial: bool = False


@dataclass(frozen=True)
class Narrowing:
    """What the user asked to leave out."""

    only: tuple[Kind, ...] = ()
    skip: tuple[Kind, ...] = ()
    max_cost: str | None = None


@dataclass(frozen=True)
class Plan:
    root: str
    change: Change
    classification: Classification
    radius: Radius
    graph: Graph
    packages: tuple[Package, ...]
    commands: tuple[Command, ...]
    left_out: tuple[Command, ...]
    discovered: tuple[Command, ...]
    diagnostics: tuple[Diagnostic, ...]
    rejected: tuple[Diagnostic, ...]  # targets that look like verifiers and are not
    code: frozenset[str]  # the changed files that are neither docs nor inert
    code_test_required: bool
    spared: tuple[Spared, ...] = ()  # for each command that traces narrowed
    findings: tuple[Finding, ...] = ()  # what is known before anything runs

    @property
    def human_review(self) -> bool:
        return any(finding.cell is Cell.NO_VERIFIER for finding in self.findings)

    @property
    def verification_required(self) -> bool:
        return self.code_test_required or any(command.required for command in self.commands)
