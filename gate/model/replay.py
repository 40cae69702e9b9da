"""What gate would have done with past commits, beside what the full suite says about them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from gate.model.finding import Finding, Verdict


@dataclass(frozen=True)
class Commit:
    sha: str
    parent: str  # the first
    subject: str

    @property
    def short(self) -> str:
        return self.sha[:8]


class SuiteVerdict(StrEnum):
    PASS = "pass"  # no test newly fails
    BROKEN = "broken"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class FullSuite:
    """A plain run of every test at a commit, compared with the run at its parent."""

    verdict: SuiteVerdict
    tests: int = 0  # how many ran; 0 if the suite gives only an exit status
    seconds: float = 0.0  # of one run
    broken: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()  # they newly failed, but not on every attempt or not only at this commit
    old_failures: int = 0
    problem: str | None = None  # why the verdict is unknown


@dataclass(frozen=True)
class Checked:
    """What `gate check` did with a commit."""

    verdict: Verdict
    tests: int = 0
    seconds: float = 0.0
    widened: bool = False
    reasons: tuple[str, ...] = ()  # for the radius
    findings: tuple[Finding, ...] = ()  # those that kept it from passing
    waived: frozenset[str] = frozenset()  # the subjects of the findings that the configuration let through


class Lever(StrEnum):
    """A kind of setting that makes gate run fewer tests."""

    INERT = "inert"  # some files reach no test
    STAGES = "stages"  # a kind of change no longer asks for the whole suite
    TRACE = "trace"  # traces narrow the graph's selection


@dataclass(frozen=True)
class Setting:
    lever: Lever
    subjects: tuple[str, ...] = ()  # the files, or the one kind of change


@dataclass(frozen=True)
class Trial:
    """What the plan for a commit would have left out under a setting."""

    setting: Setting
    tests: int
    seconds: float  # an estimate
    hides_a_break: bool


class Agreement(StrEnum):
    """How gate's verdict stands to the full suite's."""

    AGREED = "agreed"  # both pass
    CAUGHT = "caught"
    MISSED = "missed"
    WAIVED = "waived"  # gate saw the break, and the configuration let it through
    BLOCKED = "blocked"  # by gate alone
    INCONCLUSIVE = "inconclusive"
    NOT_COMPARED = "not_compared"  # the full suite has no verdict


@dataclass(frozen=True)
class Replayed:
    commit: Commit
    gate: Checked
    suite: FullSuite
    paths: tuple[str, ...] = ()  # that it changes
    kinds: tuple[str, ...] = ()  # of change
    trials: tuple[Trial, ...] = ()

    @property
    def agreement(self) -> Agreement:
        if self.suite.verdict is SuiteVerdict.UNKNOWN:
            return Agreement.NOT_COMPARED
        if self.gate.verdict is Verdict.INCONCLUSIVE:
            return Agreement.INCONCLUSIVE
        if self.suite.verdict is SuiteVerdict.PASS:
            return Agreement.BLOCKED if self.gate.verdict is Verdict.BLOCK else Agreement.AGREED
        if self.gate.verdict is Verdict.BLOCK:
            return Agreement.CAUGHT
        return Agreement.WAIVED if self.gate.waived.issuperset(self.suite.broken) else Agreement.MISSED

    @property
    def share(self) -> float | None:
        """The share of the suite's tests that gate ran, if the suite lists its tests."""
        return min(1.0, self.gate.tests / self.suite.tests) if self.suite.tests else None


@dataclass(frozen=True)
class Totals:
    """The share and the times cover only the commits that could be compared."""

    agreements: Mapping[Agreement, int]
    broken: int  # commits, by the full suite
    share: float | None  # the mean
    gate_seconds: float
    suite_seconds: float

    @property
    def compared(self) -> int:
        return sum(self.agreements.values()) - self.agreements[Agreement.NOT_COMPARED]


@dataclass(frozen=True)
class Advice:
    setting: Setting
    key: tuple[str, ...]  # in gate.yaml
    value: str | tuple[str, ...]
    commits: tuple[str, ...]  # those that it would have made quicker
    tests: int
    seconds: float  # an estimate


@dataclass(frozen=True)
class Replay:
    commits: tuple[Replayed, ...]  # oldest first
    totals: Totals
    advice: tuple[Advice, ...]  # the greatest saving first
    planned: int  # how many commits there are in the range; fewer are replayed if gate is stopped
    recording_seconds: float | None  # of the check that traced the whole suite before the first commit
    config_file: str | None
    notes: tuple[str, ...] = ()
