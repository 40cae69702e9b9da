"""The wording and grouping that the formats share."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence

from gate.model.change import Change
from gate.model.command import TESTING, Command
from gate.model.finding import CASES, REMARKS, Action, Cell, Class, Finding, Severity, Source, Verdict
from gate.model.plan import Method, Plan
from gate.model.report import Cells, Report
from gate.model.words import counted

_LONGEST_LIST = 4


def title(cell: Cell) -> str:
    return cell.replace("_", " ")


def label(finding: Finding) -> str:
    """What kind of thing it is, in a word or two."""
    if finding.source not in REMARKS:
        return title(finding.cell)
    if finding.class_ is not Class.OBSERVATION:
        return finding.class_
    return (
        "new high in diff" if finding.is_new_high else "new observation" if finding.cell is Cell.NEW else "observation"
    )


def name(finding: Finding) -> str:
    if finding.source not in REMARKS or not finding.path:
        return finding.subject
    return f"{finding.path}{f':{finding.line}' if finding.line else ''}  {finding.subject}"


def several(group: Sequence[Finding]) -> str:
    noun = {Source.TEST: "tests", Source.PROBE: "probes"}.get(group[0].source, "findings")
    return f"{len(group)} {noun}{', one cause' * bool(group[0].message)}"


def verdict(report: Report) -> str:
    judgement, plan = report.judgement, report.plan
    if override := judgement.override:
        return f"overridden from {override.verdict}: {override.reason}"
    if judgement.verdict is Verdict.BLOCK:
        worse = plan or judgement.headline.regressions
        return "something became worse" if worse else "a finding must be mended first"
    if judgement.verdict is Verdict.INCONCLUSIVE:
        return f"gate cannot vouch for {'this change' if plan else 'these results'}"
    if any(finding.lifted for finding in judgement.findings):
        return "with findings that are waived or allowed"
    if plan is None:
        return "nothing became worse" if report.command == "flip" else "no finding blocks"
    if not plan.change.files and not plan.commands:
        return "there is no change, so nothing was compared"
    if report.shard and not plan.commands:
        return "this share is empty"
    if plan.spared and not plan.commands:
        return "no test executes or reads what changed"
    return "nothing became worse" if plan.commands else "this change needs no verification"


def change(change: Change, kinds: Sequence[str] = ()) -> str:
    what = f"{counted(len(change.files), 'file')} changed" if change.files else "no change"
    kind = f" ({', '.join(kinds)})" if kinds else ""
    return f"{what}{kind} in the {change.head}, against {change.base.sha[:10]} ({change.base.why})"


def radius(plan: Plan) -> str:
    reach = plan.radius
    files = f"{len(reach.tests)} of {counted(len(plan.graph.tests), 'test file')}"
    if plan.commands and not plan.spared and not any(one.kind in TESTING for one in (*plan.commands, *plan.left_out)):
        return "none, as no test command is planned"
    if reach.degraded:
        return f"widened to whole suites ({files})" if plan.graph.tests else "widened to whole suites"
    return f"{files}, by {reach.method}" if reach.method is not Method.ALL else files


def command(planned: Command, whole: bool) -> str:
    files = planned.argv[len(planned.run) - len(planned.operands) :] if planned.focused else ()
    if whole or len(files) <= _LONGEST_LIST:
        return planned.typed()
    start = planned.typed(planned.argv[: -len(files)])
    return f"{start} {shlex.join(files[: _LONGEST_LIST - 1])} (and {len(files) - _LONGEST_LIST + 1} more files)"


def no_commands(plan: Plan) -> str:
    if not plan.change.files:
        return "There is no change, so there is nothing to compare."
    return "No command to run." if plan.code_test_required else "This change needs no verification."


def is_prominent(finding: Finding) -> bool:
    """Shown in full even without --verbose."""
    return finding.stops or finding.cell is Cell.REWRITTEN or finding.lifted


def is_notice(finding: Finding) -> bool:
    """Worth a line of its own: warnings about the run, and old failures that changed."""
    return (finding.action is Action.WARN and finding.source not in (*CASES, *REMARKS)) or finding.differs


def groups(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings with one cause, such as every test of a file that no longer imports, belong together."""
    grouped: dict[object, list[Finding]] = {}
    for finding in findings:
        is_pytests = finding.cell is Cell.REGRESSED and finding.tool == "pytest"  # its first line has the values
        cause = finding.message.partition("\n")[0] if is_pytests else finding.message
        own = (finding.source in (Source.COMMAND, *REMARKS) or finding.cell is Cell.STALE) and finding.subject
        key = (
            finding.action,
            label(finding),
            finding.note,
            cause,
            own,
            finding.source is Source.PROBE and finding.tool,
        )
        grouped.setdefault(key, []).append(finding)
    return list(grouped.values())


def states(finding: Finding) -> str | None:
    if finding.source is Source.REVIEW:
        return finding.base and f"baseline: {finding.base}"
    return f"base: {finding.base} · head: {finding.head}" if finding.base and finding.head else None


def statement(finding: Finding) -> str:
    """What is said about it in words, as opposed to quoted from a run."""
    return "" if finding.source in CASES or finding.message == finding.subject else finding.message


def evidence(finding: Finding) -> str:
    """The failing statement, then what was said about it."""
    if finding.source in CASES:
        if finding.message.partition("\n")[0] in finding.detail and "\n" in finding.detail.strip():
            return finding.detail  # a report's trace, which repeats its message
        if finding.cell in (Cell.SILENCED, Cell.REWRITTEN, Cell.UNVERIFIED):
            return finding.message
        return f"{finding.detail}\n{finding.message}".strip()
    return finding.detail


def account(finding: Finding) -> str:
    """All that is known of one finding, for the formats that have a single field for it."""
    reproduce = finding.reproduce and f"reproduce: {finding.reproduce}"
    parts = (statement(finding), states(finding), evidence(finding), finding.note, reproduce, finding.remedy)
    return "\n".join(filter(None, parts)) or finding.subject


def tallies(report: Report, findings: Iterable[Finding]) -> str:
    tabled = report.command == "flip"  # its cells have a line of their own
    counts = Counter(label(finding) for finding in findings if not (tabled and finding.cell in report.cells))
    if fixed := 0 if tabled else len(report.cells.get(Cell.FIXED, ())) + report.fixed_findings:
        counts["fixed"] = fixed
    return " · ".join(counted(n, name) if name.endswith("ion") else f"{n} {name}" for name, n in counts.items())


def settled(report: Report) -> list[tuple[Cell, str]]:
    """The cases that are worth listing and are no finding."""
    failing = {finding.subject for finding in report.judgement.findings}
    return [
        (cell, name)
        for prefix, cells in {"": report.cells, **{f"{name}: ": cells for name, cells in report.probes.items()}}.items()
        for cell in (Cell.FIXED, Cell.NEW)
        for test in cells.get(cell, ())
        if (name := prefix + test) not in failing
    ]


def table(cells: Cells) -> str:
    return " · ".join(f"{len(ids)} {title(cell)}" for cell, ids in cells.items() if ids or cell is Cell.REGRESSED)


def facts(report: Report) -> list[tuple[str, str]]:
    """What was compared, by name."""
    plan, found = report.plan, []
    if report.command == "flip":
        return [("Cases", table(report.cells)), ("Before", report.inputs[0]), ("After", report.inputs[1])]
    found += [("Read", ", ".join(report.inputs))] * bool(report.inputs)
    if lost := _unplaced(report):
        found.append(("Note", f"{counted(lost, 'high finding')} with no file of the repository cannot be in the diff"))
    found += [("Probes", f"{name}: {table(cells)}") for name, cells in report.probes.items()]
    found += [("Entry", said) for said in exercised(report)]
    if report.change:
        found.append(("Change", change(report.change, plan.classification.kinds if plan else ())))
    found += [("Shard", f"{report.shard}: this verdict is only for its share")] * bool(report.shard)
    origins = Counter((one.command, f", imported from {one.environment}" * one.imported) for one in report.reused)
    found += [("Reused", f"{counted(count, 'record')} of {line}{origin}") for (line, origin), count in origins.items()]
    return found + [("Ran", effort(report))] * bool(report.runs)


def _unplaced(report: Report) -> int:
    change = report.change
    high = (one for one in report.judgement.findings if one.source is Source.REVIEW and one.severity is Severity.HIGH)
    idle = (one for one in high if one.class_ is Class.OBSERVATION and one.action is Action.NONE)
    return (
        sum((one.severity_stated or not one.class_stated) and (one.path or "") not in change.after for one in idle)
        if change
        else 0
    )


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
