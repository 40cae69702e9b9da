"""The outcome of a check."""

from collections.abc import Mapping
from dataclasses import dataclass

from gate.model.finding import Cell, Finding, Verdict
from gate.model.plan import Plan
from gate.model.results import Run
from gate.model.trace import Exercise


@dataclass(frozen=True)
class Headline:
    regressions: int
    new_high_in_diff: int
    pre_existing: int
    observations: int

    def __str__(self) -> str:
        return (
            f"{self.regressions} regressions · {self.new_high_in_diff} new-high-in-diff · "
            f"{self.pre_existing} pre-existing · {self.observations} observations"
        )


@dataclass(frozen=True)
class Override:
    reason: str
    verdict: Verdict  # what it would have been


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    headline: Headline
    findings: tuple[Finding, ...]
    override: Override | None = None


@dataclass(frozen=True)
class Report:
    plan: Plan
    judgement: Judgement
    runs: tuple[Run, ...]
    ran: int
    cells: Mapping[Cell, tuple[str, ...]]
    entry_points: tuple[Exercise, ...]


@dataclass(frozen=True)
class Explanation:
    kind: str  # path, test or rule
    subject: str
    facts: tuple[str, ...]
    definition: str = ""
    tests: tuple[str, ...] = ()
