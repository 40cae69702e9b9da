"""Output to attach to a task or a pull request."""

from collections.abc import Iterable, Iterator

from gate.model.finding import Cell, Finding, Source
from gate.model.plan import Plan
from gate.model.report import Report
from gate.render import escape, phrases, tables
from gate.render.text import Style

_SHOWN_NAMES = 20
_SHOWN_LINES = 30


def plan(plan: Plan, style: Style) -> str:
    lines = ["# Verification plan", "", *_context(plan), ""]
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
    judgement = report.judgement
    lines = [
        f"# gate: {judgement.verdict.upper()}",
        "",
        f"**{judgement.headline}**: {escape.markdown(phrases.verdict(report))}",
    ]
    for group in phrases.groups(filter(phrases.is_prominent, judgement.findings)):
        lines += ["", *_entry(group, style)]
    others = [finding for finding in judgement.findings if not phrases.is_prominent(finding)]
    if summary := phrases.tallies(report, others):
        fixed = [f"- fixed: {escape.code(test)}" for test in report.cells[Cell.FIXED]]
        listed = style.some([*_list(others), *fixed], 5 * _SHOWN_NAMES)
        lines += ["", f"<details><summary>Also: {summary}</summary>", "", *listed, "", "</details>"]
    lines += ["", *_context(report.plan), f"- **Ran:** {phrases.effort(report)}"]
    lines += [f"- **Entry point:** {escape.markdown(said)}" for said in phrases.exercised(report)]
    return "\n".join(lines) + "\n"


def _context(plan: Plan) -> Iterator[str]:
    yield f"- **Change:** {escape.markdown(phrases.change(plan))}"
    if plan.code_test_required:
        yield f"- **Radius:** {phrases.radius(plan)}"
        yield from (f"  - because {escape.markdown(why)}" for why in plan.radius.reasons[:_SHOWN_NAMES])


def _entry(group: list[Finding], style: Style) -> Iterator[str]:
    first = group[0]
    name = escape.code(first.subject) if len(group) == 1 else f"{len(group)} with one cause"
    yield from (f"## {phrases.title(first.cell)}: {name}", "")
    if len(group) > 1:
        yield from (*style.some([f"- {escape.code(one.subject)}" for one in group], _SHOWN_NAMES), "")
    said = [first.message if first.source is not Source.TEST else None, phrases.states(first), first.note, first.remedy]
    yield from (f"- {escape.markdown(text)}" for text in said if text)
    if first.reproduce:
        yield f"- Reproduce: {escape.code(first.reproduce)}"
    if evidence := phrases.evidence(first):
        yield from ("", *escape.block("\n".join(style.some(evidence.split("\n"), _SHOWN_LINES, " lines"))))


def _list(findings: Iterable[Finding]) -> Iterator[str]:
    for finding in findings:
        said = " ".join(filter(None, (finding.message.partition("\n")[0], finding.remedy)))
        yield f"- {phrases.title(finding.cell)}: {escape.code(finding.subject)} {escape.markdown(said)}".rstrip()
