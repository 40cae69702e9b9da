"""Whether a change crosses a limit on the whole run, decided with as few runs as will do.

The tests that a plan leaves out do the same on both sides. So whatever the whole suite newly misses at the head, the
selected tests newly miss too, and measuring those on both sides bounds the change in the whole figure. That bound can
show that no limit is newly crossed. Only whole runs can show that one is.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from gate.model.change import Hunk
from gate.model.finding import Cell, Finding, Source
from gate.model.limits import Limit, Measurement, Miss, Tally
from gate.model.results import Outcome, Results


class Request(Enum):
    """A run that measures."""

    HEAD_SELECTED = "the selected tests at the head"
    BASE_SELECTED = "the selected tests at the base"
    HEAD = "all tests at the head"
    BASE = "all tests at the base"
    HEAD_AGAIN = "all tests at the head again"


@dataclass(frozen=True)
class Figure:
    """One measure of the whole suite on one tree."""

    total: int
    misses: int  # at most


Figures = Mapping[str, Figure]  # by measure


@dataclass(frozen=True)
class Facts:
    command: str
    hunks: Mapping[str, Sequence[Hunk]] = field(default_factory=dict)  # for every changed file, even a deleted one
    deleted: frozenset[str] = frozenset()
    loaded_by_others: frozenset[str] = frozenset()  # changed files that tests outside the selection import
    try_selected: bool = True  # the selection is small, and the limits' settings did not change
    kept: Figures = field(default_factory=dict)  # the base's, from earlier checks
    runs: Mapping[Request, Results] = field(default_factory=dict)


@dataclass(frozen=True)
class Decision:
    findings: tuple[Finding, ...] = ()
    head: Figures = field(default_factory=dict)  # what is now known of each side, for later checks
    base: Figures = field(default_factory=dict)


def decide(facts: Facts) -> Request | Decision:
    """The decision, or the next run that it needs."""
    if facts.try_selected and (answer := _from_selected_tests(facts)):
        return answer
    return _from_whole_runs(facts)


def _from_selected_tests(facts: Facts) -> Request | Decision | None:
    """None if they do not settle it."""
    if Request.HEAD_SELECTED not in facts.runs:
        return Request.HEAD_SELECTED
    head = _measured(facts.runs[Request.HEAD_SELECTED])
    if head is None or any(limit.measure not in head.tallies for limit in head.limits):
        return None
    if not head.limits:
        return Decision()
    if Request.BASE_SELECTED not in facts.runs:
        return Request.BASE_SELECTED
    shifts = _shifts(facts)
    figures = {
        measure: shift.applied_to(facts.kept[measure])
        for measure, shift in shifts.items()
        if measure in facts.kept and shift.is_summable
    }
    for limit in head.limits:
        if limit.measure not in shifts:
            return None
        if not (_is_no_worse(limit, shifts[limit.measure]) or _has_room(limit, figures.get(limit.measure))):
            return None
    return Decision(head=figures)


@dataclass(frozen=True)
class _Shift:
    """How one measure of the selected tests differs at the head."""

    new_misses: int
    lost_misses: int
    growth: int  # of the total
    shrinks: bool  # some file's total does
    is_summable: bool  # only changed files have another total, so the whole suite's grows by as much

    def applied_to(self, base: Figure) -> Figure:
        return Figure(base.total + self.growth, base.misses + self.new_misses)

    def undone_from(self, head: Figure) -> Figure:
        return Figure(head.total - self.growth, head.misses + self.lost_misses)


def _is_no_worse(limit: Limit, shift: _Shift) -> bool:
    """Removing covered code lowers a percentage, unless that is 100."""
    return not shift.new_misses and (not shift.shrinks or limit.floor in (None, 100))


def _has_room(limit: Limit, figure: Figure | None) -> bool:
    if figure is None or not limit.overall:
        return False
    if limit.floor is None:
        return figure.misses <= (limit.most or 0)
    # Rounded down to a whole number, so that no runner's own rounding can give less.
    return figure.total > 0 and math.floor(100 * (figure.total - figure.misses) / figure.total) >= limit.floor


def _shifts(facts: Facts) -> dict[str, _Shift]:
    """For each measure in which the two runs of the selected tests can be compared."""
    if Request.BASE_SELECTED not in facts.runs:
        return {}
    head_run, base_run = facts.runs[Request.HEAD_SELECTED], facts.runs[Request.BASE_SELECTED]
    head, base = _measured(head_run), _measured(base_run)
    if head is None or base is None or head.limits != base.limits or _is_hindered(base_run, head_run):
        return {}
    shifts = {}
    for measure in head.tallies.keys() & base.tallies.keys():
        before, after = base.tallies[measure], head.tallies[measure]
        # Other tests may load a file that the selected ones do not, and what they miss in it is not known.
        unseen = (before.keys() | facts.loaded_by_others) - after.keys() - facts.deleted
        if "" in after or not unseen:  # what is not counted by file is all under ""
            shifts[measure] = _shift(before, after, facts.hunks)
    return shifts


def _shift(before: Mapping[str, Tally], after: Mapping[str, Tally], hunks: Mapping[str, Sequence[Hunk]]) -> _Shift:
    new_misses = lost_misses = 0
    growth: dict[str, int] = {}
    for file in before.keys() | after.keys():
        old, new = before.get(file, Tally()), after.get(file, Tally())
        on_old_lines = {_at_the_base(miss, hunks.get(file, ())) for miss in new.misses}
        common = len(on_old_lines & old.misses)
        new_misses += len(new.misses) - common
        lost_misses += len(old.misses) - common
        if new.total != old.total:
            growth[file] = new.total - old.total
    shrinks = any(amount < 0 for amount in growth.values())
    return _Shift(new_misses, lost_misses, sum(growth.values()), shrinks, growth.keys() <= hunks.keys())


def _at_the_base(miss: Miss, hunks: Sequence[Hunk]) -> Miss | None:
    """None if it is on a line that the base lacks."""
    lines = []
    for line in miss.lines:
        if (old := _old_line(line, hunks)) is None:
            return None
        lines.append(old)
    return replace(miss, lines=tuple(lines))


def _old_line(line: int, hunks: Sequence[Hunk]) -> int | None:
    for hunk in hunks:
        if line in hunk.new:  # a line that was edited in place is still that line
            return hunk.old[line - hunk.new.start] if len(hunk.old) == len(hunk.new) else None
    old = line - sum(len(hunk.new) for hunk in hunks if hunk.new.start < line)
    for hunk in hunks:
        if hunk.old.start <= old:
            old += len(hunk.old)
    return old


def _is_hindered(base: Results, head: Results) -> bool:
    """Whether the base got less far in some test than the head, which would make its figures look worse."""
    stopped = (test for test, case in base.entries() if case.outcome.failing or case.outcome is Outcome.SKIPPED)
    return any(head[test].outcome is not base[test].outcome for test in stopped)


def _from_whole_runs(facts: Facts) -> Request | Decision:
    if Request.HEAD not in facts.runs:
        return Request.HEAD
    head = _measured(facts.runs[Request.HEAD])
    if head is None:
        return Decision((_unmeasured(facts, Request.HEAD),))
    figures = _figures(head)
    shifts = {measure: shift for measure, shift in _shifts(facts).items() if shift.is_summable}
    inferred = {measure: shift.undone_from(figures[measure]) for measure, shift in shifts.items() if measure in figures}
    if not head.crossed:
        return Decision(head=figures, base=inferred)

    if Request.BASE not in facts.runs:
        return Request.BASE
    base = _measured(facts.runs[Request.BASE])
    if base is None:
        return Decision((_unmeasured(facts, Request.BASE),))
    if head.crossed.keys() - base.crossed.keys() and Request.HEAD_AGAIN not in facts.runs:
        return Request.HEAD_AGAIN
    return Decision(tuple(_crossing(facts, name, head, base) for name in sorted(head.crossed)), figures, _figures(base))


def _crossing(facts: Facts, name: str, head: Measurement, base: Measurement) -> Finding:
    finding = Finding(
        Source.COMMAND,
        Cell.REGRESSED,
        f"{facts.command} ({name})",
        head.crossed[name],
        base="crossed" if name in base.crossed else "within the limit",
        head="crossed",
        reproduce=facts.command,
    )
    if name not in base.crossed:
        again = _measured(facts.runs[Request.HEAD_AGAIN])
        if again is not None and name not in again.crossed:
            return replace(finding, cell=Cell.FLAKY, head="crossed in 1 of 2 runs")
        return finding
    base_run = facts.runs[Request.BASE]
    if base_run.lacks and _is_hindered(base_run, facts.runs[Request.HEAD]):
        remedy = f"The base lacks {base_run.lacks[0]}. Give it that with baseline.carry or baseline.setup in gate.yaml."
        return replace(finding, cell=Cell.UNVERIFIED, base="could not run all tests", remedy=remedy)
    return replace(finding, cell=Cell.STILL_FAILING, detail=f"At the base: {base.crossed[name]}")


def _unmeasured(facts: Facts, request: Request) -> Finding:
    why, _, detail = (facts.runs[request].problem or "the runner gave no figures").partition("\n")
    message = f"It sets a limit on the whole run, which could not be measured on {request.value}: {why}"
    remedy = "Read the run's log in .gate/logs. For a suite that is only slow, raise --timeout."
    return Finding(Source.EVIDENCE, Cell.INCOMPLETE, facts.command, message, detail=detail, remedy=remedy)


def _measured(run: Results) -> Measurement | None:
    return None if run.problem else run.measurement


def _figures(whole: Measurement) -> dict[str, Figure]:
    return {
        measure: Figure(
            sum(tally.total for tally in files.values()), sum(len(tally.misses) for tally in files.values())
        )
        for measure, files in whole.tallies.items()
    }
