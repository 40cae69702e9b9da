"""Output to attach to a task or a pull request."""

from collections.abc import Iterable, Iterator

from gate.model.finding import Finding
from gate.model.plan import Plan
from gate.model.report import Report
from gate.render import escape, phrases, tables
from gate.render.text import Style

_SHOWN_NAMES = 20
_SHOWN_LINES = 30
_SHOWN_ENTRIES = 100


def plan(plan: Plan, style: Style) -> str:
    lines = [
        "# Verification plan",
        "",
        f"- **Change:** {escape.markdown(phrases.change(plan.change, plan.classification.kinds))}",
        *_radius(plan),
        "",
    ]
    if plan.commands:
        lines += ["## Commands", ""]
    for command in plan.commands:
        facts = f"{command.kind}, {command.cost} cost{'' if command.required else ', optional'}; {command.reason}"
        lines += [f"- [ ] {escape.code(phrases.command(command, whole=True))}", f"  ({escape.markdown(facts)})"]
    if not plan.commands:
        lines.append(phrases.no_commands(plan))
    if plan.findings:
        lines += ["", "## Notes", "", *_list(plan.findings)]
    if plan.change.files:
        owners = plan.classification.owners
        rows = [
            [
                escape.code(file.path, in_table=True),
                file.status,
                escape.markdown(owners[file.path].kind) if file.path in owners else "",
            ]
            for file in plan.change.files
        ]
        lines += ["", "## Changed files", "", *tables.markdown(["File", "Status", "Kind"], rows)]
    return "\n".join(lines) + "\n"


def report(report: Report, style: Style) -> str:
    return _report(report, style, None if style.verbose else _SHOWN_ENTRIES)


def within(report: Report, room: int) -> str:
    """At most `room` bytes, with as many of the blockers as fit."""
    shown = _SHOWN_ENTRIES
    while len((text := _report(report, Style(), shown)).encode()) > room:
        if not shown:
            return ""
        shown //= 2
    return text


def _report(report: Report, style: Style, shown: int | None) -> str:
    judgement = report.judgement
    lines = [
        f"# gate: {judgement.verdict.upper()}",
        "",
        f"**{judgement.headline}**: {escape.markdown(phrases.verdict(report))}",
    ]
    groups = phrases.groups(filter(phrases.is_prominent, judgement.findings))
    for group in groups[:shown]:
        lines += ["", *_entry(group, style)]
    if shown is not None and (hidden := sum(map(len, groups[shown:]))):
        lines += ["", f"**And {hidden} more.** The JSON output has them all."]
    others = [finding for finding in judgement.findings if not phrases.is_prominent(finding)]
    settled = [f"- {cell}: {escape.code(name)}" for cell, name in phrases.settled(report)]
    if listed := style.some([*_list(others), *settled], shown or 0):
        summary = phrases.tallies(report, others) or "the other cases"
        lines += ["", f"<details><summary>Also: {summary}</summary>", "", *listed, "", "</details>"]
    lines.append("")
    for name, said in phrases.facts(report):
        lines.append(f"- **{name}:** {escape.markdown(said)}")
        lines += _radius(report.plan) if name == "Change" and report.plan else []
    return "\n".join(lines) + "\n"


def _radius(plan: Plan) -> Iterator[str]:
    if plan.code_test_required:
        yield f"- **Radius:** {phrases.radius(plan)}"
        yield from (f"  - because {escape.markdown(why)}" for why in plan.radius.reasons[:_SHOWN_NAMES])


def _entry(group: list[Finding], style: Style) -> Iterator[str]:
    first = group[0]
    name = escape.code(phrases.name(first)) if len(group) == 1 else phrases.several(group)
    yield from (f"## {phrases.label(first)}: {name}", "")
    if len(group) > 1:
        yield from (*style.some([f"- {escape.code(phrases.name(one))}" for one in group], _SHOWN_NAMES), "")
    said = [phrases.statement(first), phrases.states(first), first.note, first.remedy]
    yield from (f"- {escape.markdown(text)}" for text in said if text)
    if first.reproduce:
        yield f"- Reproduce: {escape.code(first.reproduce)}"
    if evidence := phrases.evidence(first):
        yield from ("", *escape.block("\n".join(style.some(evidence.split("\n"), _SHOWN_LINES, " lines"))))


def _list(findings: Iterable[Finding]) -> Iterator[str]:
    for finding in findings:
        said = " ".join(
            filter(None, (finding.message.partition("\n")[0].removeprefix(finding.subject), finding.remedy))
        )
        yield f"- {phrases.label(finding)}: {escape.code(phrases.name(finding))} {escape.markdown(said)}".rstrip()
