"""What the parts of one check share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from gate.checkout.side import Side
from gate.checkout.sides import Sides
from gate.engine.moves import Moves
from gate.model import paths
from gate.model.command import Command
from gate.model.config import Config
from gate.model.finding import Finding
from gate.model.plan import Plan
from gate.model.record import Record
from gate.model.report import Cells
from gate.model.results import Results
from gate.runners.launch import Job, Launcher
from gate.runners.protocol import Runner, TestEdits
from gate.workflows.session import Session

TESTLESS = "it has no tests"  # and none was foreseen
DRIFTED = "The installed dependencies are not the lockfile's, and with the lockfile's nothing is worse."
REINSTALL = "Bring the lockfile up to date, install from it, and check again."


@dataclass(frozen=True)
class Context:
    session: Session
    plan: Plan
    sides: Sides
    launcher: Launcher
    full_baseline: bool
    jobs: int

    @property
    def config(self) -> Config:
        return self.session.config

    @property
    def conditions(self) -> list[tuple[str, str]]:
        """What a kept result depends on besides its tree and its command: variables, and carried files."""
        variables = (item for item in self.session.repo.env.items() if item[0] not in self.config.runs.volatile_env)
        return sorted([*variables, *self.sides.ignored.carried])

    @cached_property
    def moves(self) -> Moves:
        return Moves.of(self.plan.change, self.plan.packages)

    def test_edits(self, runner: Runner) -> TestEdits:
        plan, support = self.plan, self.changed("tests")
        if self.moves:
            plan = replace(plan, change=self.moves.undone())
            support = sorted(set(map(self.moves.forward, support)).intersection(plan.change.paths))
            plan = replace(
                plan, graph=replace(plan.graph, tests=plan.graph.tests.union(map(self.moves.forward, plan.graph.tests)))
            )
        return runner.test_edits(plan, support, self.session.hunks)

    def job(self, side: Side, command: Command, purpose: str, shorter: float | None = None) -> Job:
        return Job(self.launcher, side, command, purpose, shorter, self.sides.ignored.is_input)

    def changed(self, trait: str) -> list[str]:
        """The changed files whose classifier has `trait`."""
        owners = self.plan.classification.owners
        return [path for path, claim in owners.items() if getattr(self.config.classifiers[claim.kind], trait)]

    def changed_dependencies(self, command: Command) -> Collection[str]:
        affected = any(paths.within(package, command.package) for package in self.plan.radius.widened)
        return self.changed("dependencies") if affected else ()


@dataclass
class Contribution:
    """What one command adds to the verdict."""

    findings: list[Finding] = field(default_factory=list)
    executed: set[str] = field(default_factory=set)  # tests, at the head
    fixed: list[str] = field(default_factory=list)
    fixed_findings: list[Finding] = field(default_factory=list)  # diagnostics that only the base has
    clean: bool = False  # it exited 0
    probes: Cells | None = None
    head: Results | None = None
    excluded: frozenset[str] = frozenset()  # files that the head's run did not collect
    vouches: bool = False  # something was really exercised
    reused: Record | None = None  # in place of a run at the head
    recording: str | None = None  # that record's trace
    compared: bool = False  # by this check, so that there is something new to record
    partial: bool = False  # it stands for work that has no evidence
    idle: str | None = None  # why nothing was, if that calls for a finding


def merged(parts: Sequence[Contribution]) -> Contribution:
    """One command's shares, as far as the audit asks about them."""
    vouches = any(part.vouches or part.partial for part in parts)
    return Contribution(
        [
            one
            for at, part in enumerate(parts)
            for one in part.findings
            if not any(one in old.findings for old in parts[:at])
        ],
        {test for part in parts for test in part.executed},
        [test for part in parts for test in part.fixed],
        [finding for part in parts for finding in part.fixed_findings],
        clean=all(part.clean for part in parts),
        probes=next((part.probes for part in parts), None),
        vouches=vouches,
        idle=None if vouches else next((part.idle for part in parts if part.idle), None),
    )
