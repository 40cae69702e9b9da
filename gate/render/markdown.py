"""Markdown, to attach to a task or a pull request."""

from collections.abc import Iterator

from gate.model.finding import Finding
from gate.model.plan import Plan
from gate.model.report import Report
from gate.render import describe, escape, grouping, phrases, tables
from gate.render.grouping import Group, SideNote
from gate.render.style import Style

# The limits apply without --verbose.
_MOST_ENTRIES = 100
_MOST_NAMES = 20
_MOST_LINES = 30
_MOST_SIDE_NOTE_LINES = 3


def plan(plan: Plan, style: Style) -> str:
    change = phrases.change(plan.change, plan.classification.kinds)
    lines = ["# Verification plan", "", f"- **Change:** {escape.markdown(change)}", *_radius(plan), ""]
    if plan.commands:
        lines += ["## Commands", "", *_checklist(plan)]
    else:
        lines.append(phrases.no_commands(plan))
    if plan.findings:
        lines += ["", "## Notes", "", *(_list_item(finding) for finding in plan.findings)]
    if plan.change.files:
        lines += ["", "## Changed files", "", *_changed_files(plan)]
    return "\n".join(lines) + "\n"


def report(report: Report, style: Style) -> str:
    return _report(report, style, limit=len(report.judgement.findings) if style.verbose else _MOST_ENTRIES)


def within(report: Report, most_bytes: int) -> str:
    """The report with as many of its blockers as fit in `most_bytes`. It is empty if not even the verdict fits."""
    limit = _MOST_ENTRIES
    while True:
        text = _report(report, Style(), limit)
        if len(text.encode()) <= most_bytes:
            return text
        if limit == 0:
            return ""
        limit //= 2


def _report(report: Report, style: Style, limit: int) -> str:
    """`limit` is the most entries that each list may have."""
    judgement = report.judgement
    lines = [
        f"# gate: {judgement.verdict.upper()}",
        "",
        f"**{judgement.headline}**: {escape.markdown(phrases.verdict(report))}",
    ]
    groups = grouping.by_cause(
        finding
        for finding in judgement.findings
        if grouping.is_prominent(finding) and not grouping.is_side_note(finding, judgement)
    )
    for group in groups[:limit]:
        lines += ["", *_entry(group, style)]
    lines += _more(groups[limit:])

    if side_notes := list(grouping.side_notes(judgement, groups[:limit])):
        lines += ["", f"## {phrases.SIDE_NOTES_HEADING}", ""]
        for note in side_notes[:limit]:
            lines += _side_note(note, style)
        lines += _more([note.group for note in side_notes[limit:]])

    lines += _other_findings(report, style, limit)
    lines.append("")
    for fact in phrases.facts(report):
        lines.append(f"- **{fact.label}:** {escape.markdown(fact.text)}")
        if fact.label == "Change" and report.plan:
            lines += _radius(report.plan)
    return "\n".join(lines) + "\n"


def _checklist(plan: Plan) -> Iterator[str]:
    for command in plan.commands:
        yield f"- [ ] {escape.code(phrases.command_line(command, whole=True))}"
        yield f"  ({escape.markdown(phrases.command_details(command))})"


def _changed_files(plan: Plan) -> list[str]:
    rows = []
    for file in plan.change.files:
        claim = plan.classification.owners.get(file.path)
        rows.append([escape.code(file.path, in_table=True), file.status, escape.markdown(claim.kind) if claim else ""])
    return tables.markdown(["File", "Status", "Kind"], rows)


def _radius(plan: Plan) -> Iterator[str]:
    if plan.code_test_required:
        yield f"- **Radius:** {phrases.radius(plan)}"
        for reason in plan.radius.reasons[:_MOST_NAMES]:
            yield f"  - because {escape.markdown(reason)}"


def _entry(group: Group, style: Style) -> list[str]:
    """A group in full. Its first finding speaks for the others."""
    first = group[0]
    if len(group) == 1:
        lines = [f"## {describe.label(first)}: {escape.code(describe.name(first))}", ""]
    else:
        names = [f"- {escape.code(describe.name(finding))}" for finding in group]
        lines = [f"## {describe.label(first)}: {describe.group_name(group)}", ""]
        lines += [*style.shorten(names, _MOST_NAMES), ""]
    for text in (describe.statement(first), describe.states(first), first.note, first.remedy):
        if text:
            lines.append(f"- {escape.markdown(text)}")
    if first.reproduce:
        lines.append(f"- Reproduce: {escape.code(first.reproduce)}")
    if excerpt := describe.excerpt(first):
        shortened = style.shorten(excerpt.split("\n"), _MOST_LINES, "lines")
        lines += ["", *escape.block("\n".join(shortened))]
    return lines


def _more(hidden_groups: list[Group]) -> list[str]:
    count = sum(len(group) for group in hidden_groups)
    return ["", f"**And {count} more.** The JSON output has them all."] if count else []


def _side_note(note: SideNote, style: Style) -> Iterator[str]:
    first = note.group[0]
    subjects = ", ".join(style.shorten([escape.code(finding.subject) for finding in note.group], _MOST_NAMES))
    yield f"- {describe.label(first)}: {subjects} {escape.markdown(note.reason)}"
    if style.verbose and first.remedy:
        yield f"  {escape.markdown(first.remedy)}"
    if excerpt := note.excerpt if style.verbose else note.excerpt[-_MOST_SIDE_NOTE_LINES:]:
        for line in escape.block("\n".join(excerpt)):
            yield f"  {line}"


def _other_findings(report: Report, style: Style, limit: int) -> list[str]:
    """A folded list of what does not affect the verdict."""
    findings = [finding for finding in report.judgement.findings if not grouping.is_prominent(finding)]
    items = [_list_item(finding) for finding in findings]
    items += [f"- {cell}: {escape.code(name)}" for cell, name in phrases.fixed_and_new_cases(report)]
    if not items:
        return []
    summary = phrases.tallies(report, findings) or "the other cases"
    return ["", f"<details><summary>Also: {summary}</summary>", "", *style.shorten(items, limit), "", "</details>"]


def _list_item(finding: Finding) -> str:
    message = describe.first_line(finding).removeprefix(finding.subject)
    advice = " ".join(part for part in (message, finding.remedy) if part)
    return f"- {describe.label(finding)}: {escape.code(describe.name(finding))} {escape.markdown(advice)}".rstrip()
