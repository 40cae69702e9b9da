"""Output for a person in a hurry."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from gate.model.command import typed
from gate.model.finding import Action, Cell, Finding, Source, Verdict
from gate.model.plan import Plan
from gate.model.report import Explanation, Report
from gate.model.results import function_of
from gate.render import escape, phrases, tables

_COLOURS = {"block": "1;31", "inconclusive": "1;33", "pass": "1;32", "warn": "33", "none": "2"}
_SHOWN_NAMES = 5
_SHOWN_LINES = 12
_SHOWN_GROUPS = 20
_SHOWN_CASES = 4  # of one test function
_WIDEST = 300
_SELF_EVIDENT = ("regression", "new-failing", "new-high-in-diff")  # rules that the label already names


@dataclass(frozen=True)
class Style:
    verbose: bool = False
    colour: bool = False

    def paint(self, text: str, meaning: Action | Verdict) -> str:
        return f"\x1b[{_COLOURS[meaning]}m{text}\x1b[0m" if self.colour else text

    def some(self, lines: list[str], limit: int, noun: str = "") -> list[str]:
        if self.verbose or len(lines) <= limit + 1:
            return lines
        return [*lines[:limit], f"... and {len(lines) - limit} more{noun}"]


def plan(plan: Plan, style: Style) -> str:
    lines = [
        escape.line(f"Change  {phrases.change(plan.change, plan.classification.kinds)}"),
        *_radius(plan, style),
        "",
    ]
    if style.verbose and plan.change.files:
        owners = plan.classification.owners
        rows = [
            [
                file.status,
                escape.line(file.path),
                escape.line(f"{owner.kind}: {owner.why}") if (owner := owners.get(file.path)) else "",
            ]
            for file in plan.change.files
        ]
        lines += [*(f"  {row}" for row in tables.plain(rows)), ""]
    for number, command in enumerate(plan.commands, 1):
        facts = f"{command.kind}, {command.cost} cost{'' if command.required else ', optional'}"
        lines += [
            escape.line(f"{number}. {phrases.command(command, style.verbose)}"),
            escape.line(f"   {facts}; {command.reason}"),
        ]
    if not plan.commands:
        lines.append(phrases.no_commands(plan))
    notes = [line for group in phrases.groups(plan.findings) for line in _notice(group, style)]
    lines += ["", *notes] if notes else []
    if style.verbose:
        found = [
            [one.kind, escape.line(typed(one.run, one.folder)), escape.line(one.source), f"{one.confidence} confidence"]
            for one in plan.discovered
        ]
        lines += ["", "Discovered:" if found else "Discovered: nothing", *(f"  {row}" for row in tables.plain(found))]
        lines += [escape.line(f"  {one.path}: {one.message}") for one in plan.rejected]
    return "\n".join(lines) + "\n"


def report(report: Report, style: Style) -> str:
    judgement = report.judgement
    word = style.paint(judgement.verdict.upper(), judgement.verdict)
    lines = [f"{word}: {escape.line(phrases.verdict(report))}", str(judgement.headline)]
    prominent = [one for one in judgement.findings if style.verbose or phrases.is_prominent(one)]
    others = [] if style.verbose else [one for one in judgement.findings if not phrases.is_prominent(one)]
    shown: Counter[str] = Counter()
    for group in phrases.groups(prominent):
        family = function_of(group[0].subject) if group[0].source is Source.TEST else str(shown.total())
        has_room = shown.total() < _SHOWN_GROUPS and shown[family] < _SHOWN_CASES
        if style.verbose or has_room or group[0].cell is Cell.REWRITTEN:
            shown[family] += 1
            lines += ["", *_entry(group, style)]
        else:
            others += group
    notices = [line for group in phrases.groups(filter(phrases.is_notice, others)) for line in _notice(group, style)]
    lines += ["", *notices] if notices else []
    if style.verbose and (settled := phrases.settled(report)):
        lines += ["", *(f"{cell}  {escape.line(name)}" for cell, name in settled)]
    lines.append("")
    if rest := phrases.tallies(report, (one for one in others if not phrases.is_notice(one))):
        lines.append(
            f"Also    {rest}" + " (--verbose lists them)" * bool(others or (report.plan and not style.verbose))
        )
    for name, facts in itertools.groupby(phrases.facts(report), key=lambda fact: fact[0]):
        said = [f"{name:8}{escape.line(text)}" for _, text in facts]
        lines += style.some(said, 3, " entry points") if name == "Entry" else said
        lines += _radius(report.plan, style) if name == "Change" and report.plan else []
    if report.runs and (log := report.runs[0].log):
        lines[-1] += f"; logs in {log.rpartition('/')[0]}"
    if style.verbose:
        rows = [
            [
                one.side,
                escape.line(typed(one.argv, one.folder)),
                one.purpose,
                escape.line(str(one.exit)),
                f"{one.exit.seconds:.1f} s",
            ]
            for one in report.runs
        ]
        lines += [f"        {row}" for row in tables.plain(rows)]
    return "\n".join(lines) + "\n"


def explanation(explanation: Explanation) -> str:
    lines = [explanation.subject, *explanation.facts, *(f"  {test}" for test in explanation.tests)]
    return "\n  ".join(map(escape.line, [*lines, *explanation.definition.splitlines()])) + "\n"


def _radius(plan: Plan, style: Style) -> Iterator[str]:
    if plan.code_test_required and (plan.commands or plan.graph.tests):
        yield f"Radius  {phrases.radius(plan)}"
        yield from (f"        {escape.line(why)}" for why in style.some(list(plan.radius.reasons), 3, " reasons"))


def _entry(group: list[Finding], style: Style) -> Iterator[str]:
    first = group[0]
    label = style.paint(phrases.label(first), first.action)
    if len(group) == 1:
        yield f"{label}  {escape.line(phrases.name(first))}"
    else:
        yield f"{label}  {phrases.several(group)}"
        yield from (
            f"  {escape.line(name)}"
            for name in style.some(list(map(phrases.name, group)), _SHOWN_NAMES if first.message else _SHOWN_GROUPS)
        )
    if said := phrases.statement(first):
        yield from (f"  {line}" for line in style.some(escape.lines(said), _SHOWN_LINES, " lines"))
    if states := phrases.states(first):
        yield f"  {escape.line(states)}"
    if evidence := phrases.evidence(first):
        for line in style.some(escape.lines(evidence), _SHOWN_LINES, " lines"):
            yield f"  | {line if style.verbose or len(line) <= _WIDEST else line[:_WIDEST] + '...'}".rstrip()
    if first.note:
        yield escape.line(f"  {first.note}" if first.lifted else f"  rule {first.rule}: {first.note}")
    elif first.action is Action.BLOCK and first.rule not in _SELF_EVIDENT:
        yield escape.line(f"  blocked by the rule {first.rule}")
    if first.reproduce:
        yield f"  reproduce: {escape.line(first.reproduce)}"
    if first.remedy:
        yield f"  next: {escape.line(first.remedy)}"


def _notice(group: list[Finding], style: Style) -> Iterator[str]:
    first = group[0]
    names = ", ".join(style.some([one.subject for one in group], 3))
    message = first.message.rpartition("\n")[2] if first.differs else first.message
    yield f"{style.paint(phrases.title(first.cell), Action.WARN)}  {escape.line(names)}"
    yield f"  {escape.line(' '.join(filter(None, (message, first.remedy))))}"
