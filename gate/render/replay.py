"""The result of `gate replay`, as text, as JSON and as a page."""

import json
import math
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from gate.model.finding import Finding, Verdict
from gate.model.globs import exactly
from gate.model.replay import Advice, Agreement, Lever, Replay, Replayed, SuiteVerdict
from gate.model.results import file_of
from gate.model.words import counted, short_list
from gate.render import describe, escape
from gate.render.json import dumps
from gate.render.style import Style

_MOST_NAMES = 5
_MOST_REMARKS = 2  # under each commit, without --verbose
_WIDEST_SUBJECT = 60
_LINE_WIDTH = 110
_LARGE_SHARE = 0.5  # above this, a commit's line says why so many tests ran
_BY_GRAPH = "the graph reaches these tests, and no trace rules any out"  # a plan gives no reason for that
_ROW = "{:8}  {}  {:10}  {:>9}  {:>9}  {:>9}  {}"
_VERDICT_WIDTH = len(Verdict.INCONCLUSIVE)
_TONES = {
    Agreement.AGREED: "good",
    Agreement.CAUGHT: "good",
    Agreement.MISSED: "bad",
    Agreement.WAIVED: "doubt",
    Agreement.BLOCKED: "doubt",
    Agreement.INCONCLUSIVE: "doubt",
    Agreement.NOT_COMPARED: "quiet",
}


@dataclass(frozen=True)
class _Passage:
    """Some sentences, and the lines for gate.yaml that go with them."""

    title: str
    lines: Sequence[str]
    yaml: str = ""


def as_text(replay: Replay, style: Style) -> str:
    header = _ROW.format(
        "Commit", "gate".ljust(_VERDICT_WIDTH), "Full suite", "Tests run", "gate time", "Full time", ""
    )
    rows = [line for commit in replay.commits for line in _rows(commit, style)]
    verdict, headline = _headline(replay)
    paragraphs = [
        [header.rstrip(), *rows] if rows else [],
        [style.paint(headline, verdict), *map(escape.line, _totals(replay))],
        *(_passage(passage) for passage in (*_misses(replay), *_advice(replay))),
        [escape.line(note) for note in _notes(replay)],
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def as_json(replay: Replay, style: Style) -> str:
    totals = replay.totals
    return dumps(
        {
            "complete": len(replay.commits) == replay.planned,
            "planned": replay.planned,
            "config": replay.config_file,
            "recording_seconds": replay.recording_seconds and round(replay.recording_seconds, 3),
            "commits": [_commit_document(commit) for commit in replay.commits],
            "totals": {
                "commits": len(replay.commits),
                "broken": totals.broken,
                **totals.agreements,
                "share": totals.share,
                "gate_seconds": round(totals.gate_seconds, 3),
                "suite_seconds": round(totals.suite_seconds, 3),
            },
            "misses": [commit.commit.sha for commit in replay.commits if commit.agreement is Agreement.MISSED],
            "advice": [_advice_document(advice) for advice in replay.advice],
            "notes": list(_notes(replay)),
        }
    )


def as_html(replay: Replay, style: Style) -> str:
    from gate.render import page  # Jinja is slow to load

    verdict, headline = _headline(replay)
    longest = max((max(commit.gate.seconds, commit.suite.seconds) for commit in replay.commits), default=0)
    return page.render(
        "replay.html",
        replay=replay,
        headline=headline,
        tone={Verdict.PASS: "good", Verdict.BLOCK: "bad", Verdict.INCONCLUSIVE: "doubt"}[verdict],
        totals=list(_totals(replay)),
        misses=list(_misses(replay)),
        advice=list(_advice(replay)),
        notes=list(_notes(replay)),
        ticks=_ticks(longest),
        tones=_TONES,
        remarks=_remarks,
        percent=_percent,
        duration=_duration,
    )


FORMATS: dict[str, Callable[[Replay, Style], str]] = {"text": as_text, "json": as_json, "html": as_html}


def _rows(replayed: Replayed, style: Style) -> Iterator[str]:
    gate, suite = replayed.gate, replayed.suite
    subject = replayed.commit.subject
    if len(subject) > _WIDEST_SUBJECT and not style.verbose:
        subject = subject[: _WIDEST_SUBJECT - 3] + "..."
    if replayed.agreement is Agreement.MISSED:
        verdict = style.paint("pass (MISS)".ljust(_VERDICT_WIDTH), Verdict.BLOCK)
    else:
        verdict = style.paint(gate.verdict.ljust(_VERDICT_WIDTH), gate.verdict)
    figures = (_percent(replayed.share), _duration(gate.seconds), _duration(suite.seconds))
    yield _ROW.format(replayed.commit.short, verdict, suite.verdict, *figures, escape.line(subject)).rstrip()
    for remarks in _remarks(replayed):
        for remark in style.shorten(remarks, _MOST_REMARKS):
            yield " " * 10 + escape.line(remark)


def _remarks(replayed: Replayed) -> list[list[str]]:
    """Why gate did not pass, what the full suite found, and why so many tests ran."""
    gate, suite = replayed.gate, replayed.suite
    findings = list(map(_finding, gate.findings))
    named = {finding.subject for finding in gate.findings}
    by_suite = []
    if others := [test for test in suite.broken if test not in named]:
        label = "broke, and is waived" if replayed.agreement is Agreement.WAIVED else "broke in the full suite"
        by_suite.append(f"{label}: {short_list(others, 2)}")
    if suite.flaky:
        by_suite.append(f"flaky in the full suite: {short_list(suite.flaky, 2)}")
    if suite.problem:
        by_suite.append("not compared: " + suite.problem.partition("\n")[0])
    reasons = []
    if gate.widened:
        reasons = [f"widened: {reason}" for reason in gate.reasons]
    elif (replayed.share or 0) > _LARGE_SHARE:
        reasons = [f"radius: {reason}" for reason in gate.reasons or [_BY_GRAPH]]
    return [remarks for remarks in (findings, by_suite, reasons) if remarks]


def _finding(finding: Finding) -> str:
    named = f"{describe.label(finding)}: {describe.name(finding)}"
    statement = describe.statement(finding).partition("\n")[0]
    return f"{named}. {statement}" if statement else named


def _headline(replay: Replay) -> tuple[Verdict, str]:
    totals = replay.totals
    if missed := totals.agreements[Agreement.MISSED]:
        return Verdict.BLOCK, f"gate missed {counted(missed, 'break')} in {counted(totals.compared, 'commit')}"
    if not totals.compared:
        return Verdict.INCONCLUSIVE, "No commit could be compared with the full suite"
    return Verdict.PASS, f"gate missed no break in {counted(totals.compared, 'commit')}"


def _totals(replay: Replay) -> Iterator[str]:
    totals, counts = replay.totals, replay.totals.agreements
    if len(replay.commits) < replay.planned:
        yield f"The replay was stopped after {len(replay.commits)} of {counted(replay.planned, 'commit')}."
    if not totals.compared:
        return
    if totals.broken:
        caught = counts[Agreement.CAUGHT]
        yield f"The full suite broke at {counted(totals.broken, 'commit')}, and gate blocked {caught}."
    else:
        yield "The full suite broke at none of them, so there was no break to catch."
    good = totals.compared - totals.broken
    unsure = sum(
        (commit.gate.verdict, commit.suite.verdict) == (Verdict.INCONCLUSIVE, SuiteVerdict.PASS)
        for commit in replay.commits
    )
    if good:
        yield (
            f"Of {counted(good, 'good commit')}, gate passed {counts[Agreement.AGREED]}, "
            f"blocked {counts[Agreement.BLOCKED]} and left {unsure} inconclusive."
        )
    if totals.share is not None:
        yield f"It ran {_percent(totals.share)} of the tests on average."
    if totals.suite_seconds:
        times = f"{_duration(totals.gate_seconds)} against the full suite's {_duration(totals.suite_seconds)}"
        yield f"It took {times}, or {totals.gate_seconds / totals.suite_seconds:.2f} times as long."
    if replay.recording_seconds is not None:
        yield f"Before that, one check of the whole suite took {_duration(replay.recording_seconds)}."


def _misses(replay: Replay) -> Iterator[_Passage]:
    for replayed in replay.commits:
        if replayed.agreement is not Agreement.MISSED:
            continue
        broken = replayed.suite.broken
        lines = [
            f"It changed {short_list(replayed.paths, _MOST_NAMES)}.",
            f"It broke {short_list(broken, _MOST_NAMES)}.",
        ]
        files = sorted({exactly(file_of(test)) for test in broken if "::" in test})
        if files:
            lines.append("To run these tests for every change to code, add them to this list:")
        yaml = _yaml(("radius", "always"), tuple(files)) if files else ""
        yield _Passage(f"Missed: {replayed.commit.short} {replayed.commit.subject}", lines, yaml)


def _advice(replay: Replay) -> Iterator[_Passage]:
    for advice in replay.advice:
        saving = f"about {_duration(advice.seconds)}"
        if advice.tests:
            saving += f" and {counted(advice.tests, 'test run')}"
        title = f"{'.'.join(advice.key)} would have saved {saving}, over {counted(len(advice.commits), 'commit')}"
        yield _Passage(title, _explanation(advice), _yaml(advice.key, advice.value))


def _explanation(advice: Advice) -> list[str]:
    subjects = short_list(advice.setting.subjects, _MOST_NAMES)
    match advice.setting.lever:
        case Lever.INERT:
            return [
                f"gate saw no test use {subjects}.",
                "A change to an inert file runs nothing. This list replaces the present one, and so includes it.",
            ]
        case Lever.STAGES:
            return [f"A {subjects} change runs the whole suite. With this, it runs the tests that it reaches."]
        case Lever.TRACE:
            return ["Traces leave out the tests that never execute what changed."]


def _notes(replay: Replay) -> Iterator[str]:
    if replay.totals.compared and not replay.advice:
        yield "No setting was found that would have saved time safely."
    uncompared = replay.totals.agreements[Agreement.NOT_COMPARED]
    if uncompared:
        yield f"The totals leave out {counted(uncompared, 'commit')} for which the full suite gave no verdict."
    old_failures = max((commit.suite.old_failures for commit in replay.commits), default=0)
    if old_failures:
        yield f"Old failures count as no break. The most at any one commit was {old_failures}."
    if uncompared or old_failures:
        yield "Each commit ran with the packages installed now, and with only the ignored files in baseline.carry."
    if replay.config_file:
        yield f"Every commit was checked with {replay.config_file} as it is now."
    yield from replay.notes


def _passage(passage: _Passage) -> list[str]:
    lines = [passage.title, *(f"  {line}" for line in passage.lines)]
    return [escape.line(line) for line in (*lines, *(f"    {line}" for line in passage.yaml.splitlines()))]


def _yaml(key: Sequence[str], value: str | tuple[str, ...]) -> str:
    """One setting, as it is written in gate.yaml."""
    lines = [f"{'  ' * depth}{_scalar(name)}:" for depth, name in enumerate(key)]
    written = _scalar(value) if isinstance(value, str) else f"[{', '.join(map(_scalar, value))}]"
    if len(lines[-1]) + len(written) < _LINE_WIDTH:
        return "\n".join(lines) + f" {written}"
    indent = "  " * len(key)
    # A quoted name may be broken at a space too, since YAML reads the line break as that space.
    wrapper = textwrap.TextWrapper(_LINE_WIDTH, indent, indent + " ", break_long_words=False, break_on_hyphens=False)
    return "\n".join([*lines, *wrapper.wrap(written)])


def _scalar(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z/][\w./-]*", text, re.ASCII) and text.lower() not in ("true", "false", "null")
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _commit_document(replayed: Replayed) -> dict[str, Any]:
    gate = replayed.gate
    findings = [{"cell": found.cell, "subject": found.subject, "message": found.message} for found in gate.findings]
    return {
        **asdict(replayed.commit),
        "agreement": replayed.agreement,
        "share": replayed.share,
        "gate": {
            "verdict": gate.verdict,
            "tests": gate.tests,
            "seconds": round(gate.seconds, 3),
            "widened": gate.widened,
            "reasons": gate.reasons,
            "findings": findings,
        },
        "suite": asdict(replayed.suite) | {"seconds": round(replayed.suite.seconds, 3)},
    }


def _advice_document(advice: Advice) -> dict[str, Any]:
    return {
        "key": advice.key,
        "value": advice.value,
        "yaml": _yaml(advice.key, advice.value) + "\n",
        "subjects": advice.setting.subjects,
        "commits": advice.commits,
        "tests": advice.tests,
        "seconds": round(advice.seconds, 3),
    }


def _ticks(longest: float) -> list[float]:
    """Round values for the chart's axis of seconds, from 0 to at least `longest`."""
    longest = max(longest, 0.1)
    magnitude = 10 ** math.floor(math.log10(longest / 4))
    step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor * 5 >= longest)
    return [round(step * index, 2) for index in range(math.ceil(longest / step) + 1)]


def _percent(share: float | None) -> str:
    """Only none of the tests is 0%, and only all of them is 100%."""
    if share is None:
        return "-"
    if 0 < share < 0.01:
        return "<1%"
    return f"{min(share, 0.99) if share < 1 else 1:.0%}"


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 300 else f"{seconds / 60:.1f} min"
