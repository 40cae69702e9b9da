"""A report as one self-contained HTML page. This prepares the values for templates/report.html."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gate.model.finding import FLIP_CELLS, Action, Cell, Class, Finding
from gate.model.report import Cells, Report
from gate.render import describe, diagram, grouping, page, phrases
from gate.render.grouping import Group
from gate.render.style import Style


class _Transition(NamedTuple):
    before: str
    after: str
    tone: str  # a class in templates/style.css


_MOST_ENTRIES = 300  # in each list, without --verbose
_TRANSITIONS = {
    Cell.REGRESSED: _Transition("pass", "fail", "bad"),
    Cell.NEW_FAILING: _Transition("absent or skipped", "fail", "bad"),
    Cell.SILENCED: _Transition("pass", "removed, and would fail", "bad"),
    Cell.MISSING: _Transition("present", "absent", "bad"),
    Cell.NEWLY_SKIPPED: _Transition("pass", "skipped", "bad"),
    Cell.FLAKY: _Transition("either", "mixed", "doubt"),
    Cell.REWRITTEN: _Transition("pass", "edited to pass", "doubt"),
    Cell.RETIRED: _Transition("either", "removed", "quiet"),
    Cell.STILL_FAILING: _Transition("fail", "fail", "quiet"),
    Cell.FIXED: _Transition("fail", "pass", "good"),
    Cell.HELD: _Transition("pass", "pass", "good"),
    Cell.NEW: _Transition("absent or skipped", "present", "quiet"),
}
# The tone of each action and verdict.
_TONES = {"block": "bad", "inconclusive": "doubt", "warn": "doubt", "pass": "good", "none": "quiet"}


@dataclass(frozen=True)
class _FindingList:
    count: int
    groups: list[Group]  # those that are shown
    hidden: int


@dataclass(frozen=True)
class _Section:
    """The findings behind one of the headline's four numbers."""

    anchor: str
    title: str
    total: int
    findings: _FindingList  # without the inconclusive ones, which have a list of their own


def report(report: Report, style: Style) -> str:
    findings, plan = report.judgement.findings, report.plan
    regressions = [finding for finding in findings if finding.class_ is Class.REGRESSION]
    pre_existing = [finding for finding in findings if finding.class_ is Class.PRE_EXISTING]
    new_high = [finding for finding in findings if finding.is_new_high]
    observations = [finding for finding in findings if finding.class_ is Class.OBSERVATION and not finding.is_new_high]
    inconclusive = [finding for finding in findings if finding.action is Action.INCONCLUSIVE]
    return page.render(
        "report.html",
        report=report,
        style=style,
        inconclusive=_finding_list(inconclusive, style),
        worse=[
            _section("class0", "Regressions", regressions, style),
            _section("class1", "New, high, in the diff", new_high, style),
        ],
        not_worse=[
            _section("class2", "Pre-existing", pre_existing, style),
            _section("class3", "Observations", observations, style),
        ],
        diagram=diagram.of_radius(plan, findings) if plan and plan.code and plan.graph.tests else None,
        most_entries=_MOST_ENTRIES,
        tones=_TONES,
        transitions=_TRANSITIONS,
        describe=describe,
        phrases=phrases,
        is_prominent=grouping.is_prominent,
        names_in=_names_in,
        table_sides=_table_sides,
    )


def _section(anchor: str, title: str, findings: Sequence[Finding], style: Style) -> _Section:
    listed = [finding for finding in findings if finding.action is not Action.INCONCLUSIVE]
    return _Section(anchor, title, len(findings), _finding_list(listed, style))


def _finding_list(findings: Sequence[Finding], style: Style) -> _FindingList:
    groups = grouping.by_cause(findings)
    shown = groups if style.verbose else groups[:_MOST_ENTRIES]
    return _FindingList(len(findings), shown, hidden=len(findings) - sum(len(group) for group in shown))


def _names_in(group: Group) -> list[str]:
    return [describe.name(finding) for finding in group]


def _table_sides(cells: Cells) -> tuple[str, str]:
    return ("Before", "After") if tuple(cells) == FLIP_CELLS else ("Base", "Head")
