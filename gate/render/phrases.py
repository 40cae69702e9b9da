"""The wording and grouping that text and Markdown share."""

import shlex
from collections import Counter
from collections.abc import Iterable

from gate.model.command import Command, typed
from gate.model.finding import Action, Cell, Finding, Source, Verdict
from gate.model.plan import Method, Plan
from gate.model.report import Report
from gate.model.words import counted

_LONGEST_LIST = 4


def title(cell: Cell) -> str:
    return cell.replace("_", " ")


def verdict(report: Report) -> str:
    judgement, plan = report.judgement, report.plan
    if override := judgement.override:
        return f"overridden from {override.verdict}: {override.reason}"
    if judgement.verdict is Verdict.BLOCK:
        return "something became worse"
    if judgement.verdict is Verdict.INCONCLUSIVE:
        return "gate cannot vouch for this change"
    if any(finding.lifted for finding in judgement.findings):
        return "with findings that are waived or allowed"
    if not plan.change.files and not plan.commands:
        return "there is no change, so nothing was compared"
    if plan.spared and not plan.commands:
        return "no test executes or reads what changed"
    return "nothing became worse" if plan.commands else "this change needs no verification"


def change(plan: Plan) -> str:
    change, kinds = plan.change, plan.classification.kinds
    what = f"{counted(len(change.files), 'file')} changed" if change.files else "no change"
    kind = f" ({', '.join(kinds)})" if kinds else ""
    return f"{what}{kind} in the {change.head}, against {change.base.sha[:10]} ({change.base.why})"


def radius(plan: Plan) -> str:
    reach = plan.radius
    files = f"{len(reach.tests)} of {counted(len(plan.graph.tests), 'test file')}"
    if reach.degraded:
        return f"widened to whole suites ({files})" if plan.graph.tests else "widened to whole suites"
    return f"{files}, by {reach.method}" if reach.method is not Method.ALL else files


def command(planned: Command, whole: bool) -> str:
    files = planned.argv[len(planned.run) - len(planned.operands) :] if planned.focused else ()
    if whole or len(files) <= _LONGEST_LIST:
        return typed(planned.argv, planned.folder, planned.env)
    start = typed(planned.argv[: -len(files)], planned.folder, planned.env)
    return f"{start} {shlex.join(files[: _LONGEST_LIST - 1])} (and {len(files) - _LONGEST_LIST + 1} more files)"


def no_commands(plan: Plan) -> str:
    if not plan.change.files:
        return "There is no change, so there is nothing to compare."
    return "No command to run." if plan.code_test_required else "This change needs no verification."


def is_prominent(finding: Finding) -> bool:
    """Shown in full even without --verbose."""
    return finding.action in (Action.BLOCK, Action.INCONCLUSIVE) or finding.cell is Cell.REWRITTEN or finding.lifted


def is_notice(finding: Finding) -> bool:
    """Worth a line of its own: warnings about the run, and old failures that changed."""
    return (finding.action is Action.WARN and finding.source is not Source.TEST) or finding.differs


def groups(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings with one cause, such as every test of a file that no longer imports, belong together."""
    grouped: dict[object, list[Finding]] = {}
    for finding in findings:
        cause = finding.message.partition("\n")[0] if finding.cell is Cell.REGRESSED else finding.message
        key = (finding.action, finding.cell, finding.note, cause, finding.source is Source.COMMAND and finding.subject)
        grouped.setdefault(key, []).append(finding)
    return list(grouped.values())


def states(finding: Finding) -> str | None:
    return f"base: {finding.base} · head: {finding.head}" if finding.base and finding.head else None


def evidence(finding: Finding) -> str:
    """The failing statement, then what was said about it."""
    if finding.source is Source.TEST:
        if finding.cell in (Cell.SILENCED, Cell.REWRITTEN, Cell.UNVERIFIED):
            return finding.message
        return f"{finding.detail}\n{finding.message}".strip()
    return finding.detail


def tallies(report: Report, findings: Iterable[Finding]) -> str:
    counts = Counter(title(finding.cell) for finding in findings)
    if fixed := len(report.cells[Cell.FIXED]):
        counts["fixed"] = fixed
    return " · ".join(f"{count} {name}" for name, count in counts.items())


def exercised(report: Report) -> list[str]:
    """The changed entry points that a test counts for, and how that is known."""
    how = {
        "trace": "is executed by",
        "graph": "is reached, by the graph only, from",
        "stated": "is stated to be covered by",
    }
    return [f"{one.subject} {how[one.method]} {one.test}" for one in report.entry_points if one.test]


def effort(report: Report) -> str:
    started = counted(len(report.runs), "run")
    return f"{counted(report.ran, 'test')} at the head, in {started}" if report.ran else started
