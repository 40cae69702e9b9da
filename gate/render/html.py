"""One self-contained page: no script, and nothing that it has to fetch."""

from collections.abc import Iterator, Sequence

from gate.model.finding import FLIP_CELLS, Action, Cell, Class, Finding
from gate.model.report import Cells, Report
from gate.render import phrases, picture
from gate.render.page import page, safe
from gate.render.text import Style

_SHOWN = 300  # in each list, without --verbose
_CLASSES = ("Regressions", "New, high, in the diff", "Pre-existing", "Observations")
_TRANSITIONS = {
    Cell.REGRESSED: ("pass", "fail", "bad"),
    Cell.NEW_FAILING: ("absent or skipped", "fail", "bad"),
    Cell.SILENCED: ("pass", "removed, and would fail", "bad"),
    Cell.MISSING: ("present", "absent", "bad"),
    Cell.NEWLY_SKIPPED: ("pass", "skipped", "bad"),
    Cell.FLAKY: ("either", "mixed", "doubt"),
    Cell.REWRITTEN: ("pass", "edited to pass", "doubt"),
    Cell.RETIRED: ("either", "removed", "quiet"),
    Cell.STILL_FAILING: ("fail", "fail", "quiet"),
    Cell.FIXED: ("fail", "pass", "good"),
    Cell.HELD: ("pass", "pass", "good"),
    Cell.NEW: ("absent or skipped", "present", "quiet"),
}
_TONES = {"block": "bad", "inconclusive": "doubt", "warn": "doubt", "pass": "good", "none": "quiet"}


def report(report: Report, style: Style) -> str:
    judgement = report.judgement
    sections = _by_class(judgement.findings)
    doubts = [finding for finding in judgement.findings if finding.action is Action.INCONCLUSIVE]
    tones = ("bad", "bad", "quiet", "quiet")
    body = [
        f'<header class="{_TONES[judgement.verdict]}"><p>gate {report.command}</p><h1>{judgement.verdict.upper()}</h1>',
        f"<p>{safe(phrases.verdict(report))}</p></header>",
        '<div class="tiles">',
        *(
            f'<a href="#class{at}" class="{tone if found else "quiet"}"><b>{len(found)}</b>{title}</a>'
            for at, (title, found, tone) in enumerate(zip(_CLASSES, sections, tones, strict=True))
        ),
        "</div>",
        *_facts(report),
    ]
    if doubts:
        body += ["<h2>Why gate cannot vouch for it</h2>", *_findings(doubts, style)]
    for at, (title, found) in enumerate(zip(_CLASSES, sections, strict=True)):
        if at == 2:
            body += _evidence(report, style)
        if rest := [finding for finding in found if finding.action is not Action.INCONCLUSIVE]:
            body += [f'<h2 id="class{at}">{title} <small>{len(rest)}</small></h2>', *_findings(rest, style)]
    return page(f"gate {report.command}: {judgement.verdict.upper()}", body)


def _by_class(findings: Sequence[Finding]) -> list[list[Finding]]:
    sections: list[list[Finding]] = [[], [], [], []]
    for finding in findings:
        place = {Class.REGRESSION: 0, Class.PRE_EXISTING: 2}.get(finding.class_, 1 if finding.is_new_high else 3)
        sections[place].append(finding)
    return sections


def _facts(report: Report) -> Iterator[str]:
    yield "<dl>"
    yield from (f"<dt>{name}</dt><dd>{safe(said)}</dd>" for name, said in phrases.facts(report))
    yield "</dl>"


def _evidence(report: Report, style: Style) -> Iterator[str]:
    if report.ran or any(report.cells.values()):
        yield "<h2>Flip table</h2>"
        yield from _table(report.cells, style)
    for name, cells in report.probes.items():
        yield f"<h2>Probes: {safe(name)}</h2>"
        yield from _table(cells, style)
    if report.plan and report.plan.code and report.plan.graph.tests:
        yield f"<h2>Radius <small>{safe(phrases.radius(report.plan))}</small></h2>"
        yield from picture.radius(report.plan, report.judgement.findings)
        yield from (f'<p class="aside">{safe(why)}</p>' for why in style.some(list(report.plan.radius.reasons), 10))


def _table(cells: Cells, style: Style) -> Iterator[str]:
    before, after = ("Before", "After") if tuple(cells) == FLIP_CELLS else ("Base", "Head")
    yield f'<table><tr><th>Cell<th>{before}<th>{after}<th class="count">Count<th>Cases'
    for cell, (old, new, tone) in _TRANSITIONS.items():
        if cell in cells:
            names = "".join(f"<li>{safe(name)}" for name in style.some(list(cells[cell]), _SHOWN))
            listed = f"<details><summary>{safe(cells[cell][0])}</summary><ul>{names}</ul></details>" if names else ""
            listed = safe(cells[cell][0]) if len(cells[cell]) == 1 else listed
            yield f'<tr class="{tone if names else "empty"}"><th>{phrases.title(cell)}<td>{old}<td>{new}'
            yield f'<td class="count">{len(cells[cell])}<td class="ids">{listed}'
    yield "</table>"


def _findings(findings: Sequence[Finding], style: Style) -> Iterator[str]:
    groups = phrases.groups(findings)
    shown = groups if style.verbose else groups[:_SHOWN]
    for at, group in enumerate(shown):
        first = group[0]
        name = phrases.name(first) if len(group) == 1 else phrases.several(group)
        hint = first.message.partition("\n")[0][:200] if first.message != first.subject or len(group) > 1 else ""
        yield f'<details class="finding {_TONES[first.action]}"{" open" * (phrases.is_prominent(first) and at < 10)}>'
        tag = f'<span class="tag">{phrases.label(first)}</span>'
        yield f"<summary>{tag} <code>{safe(name)}</code> <i>{safe(hint)}</i></summary>"
        if len(group) > 1:
            names = style.some([phrases.name(one) for one in group], 20)
            yield "<ul>" + "".join(f"<li>{safe(one)}" for one in names) + "</ul>"
        yield f"<pre>{safe(phrases.account(first))}</pre>"
        ruling = f"rule {safe(first.rule)}: {first.action}" if first.rule else "no rule matches"
        yield f'<p class="aside">{first.severity} severity · {ruling}</p>'
        yield "</details>"
    if hidden := sum(map(len, groups[len(shown) :])):
        yield f'<p class="aside">And {hidden} more; --verbose lists them.</p>'
