"""The views of `gate quality stats`, as sections that text, Markdown and HTML each lay out."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from gate.model.clock import utc
from gate.model.stats import Distribution, Entry, Summary, Timeline, Trend
from gate.model.words import counted
from gate.render import escape, json, tables

View = Summary | Timeline | Distribution
_BARS = "▁▂▃▄▅▆▇█"
_WIDEST_SPARKLINE = 30
_NOTHING = "No response is on record for these days. `gate hook install` or `gate quality record` adds them."


@dataclass(frozen=True)
class Section:
    title: str
    lines: Sequence[str] = ()
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


def as_text(view: View) -> str:
    blocks = []
    for section in sections(view):
        rows = [list(map(escape.line, row)) for row in (section.headers, *section.rows) if section.rows]
        body = [*map(escape.line, section.lines), *tables.plain(rows)]
        blocks.append("\n".join([escape.line(section.title), *(f"  {line}" for line in body)]))
    return "\n\n".join(blocks) + "\n"


def as_markdown(view: View) -> str:
    blocks = []
    for section in sections(view):
        blocks += [f"### {escape.markdown(section.title)}", *map(escape.markdown, section.lines)]
        rows = [list(map(escape.markdown, row)) for row in section.rows]
        blocks += ["\n".join(tables.markdown(section.headers, rows))] if rows else []
    return "\n\n".join(blocks) + "\n"


def as_json(view: View) -> str:
    kind = "summary" if isinstance(view, Summary) else "session" if isinstance(view, Timeline) else "model"
    return json.dumps({kind: asdict(view)})


def as_csv(columns: Sequence[str], rows: Iterable[dict[str, Any]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)
    return out.getvalue()


def sections(view: View) -> Iterator[Section]:
    if isinstance(view, Timeline):
        headers = ("time", "response", "model", "score", "correctness", "feedback", "analysis", "regression", "notes")
        yield Section(f"Session {view.session_id}", [_session(view)], headers, list(map(_step, view.responses)))
    elif isinstance(view, Distribution):
        figures = ("min", "q1", "median", "q3", "max", "mean")
        row = [number(getattr(view, name)) for name in figures]
        yield Section(f"Model {view.model_id}: {counted(view.count, 'response')}", (), figures, [row])
        trends = [[f"{one.days} days", number(one.mean), str(one.count), change(one)] for one in view.trends]
        by_day = f"By day  {sparkline([day.mean for day in view.days])}"
        yield Section("Trends", [by_day], ("last", "mean", "responses", "on as many before"), trends)
    else:
        yield from _summary(view)


def sparkline(scores: Sequence[float]) -> str:
    """From the lowest score, or 80, up to 100. Of many scores, each bar is the mean of a few."""
    count, floor = min(len(scores), _WIDEST_SPARKLINE), min(*scores, 80)
    parts = (scores[at * len(scores) // count : (at + 1) * len(scores) // count] for at in range(count))
    return "".join(_BARS[round((sum(part) / len(part) - floor) / (100 - floor) * (len(_BARS) - 1))] for part in parts)


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"


def change(trend: Trend) -> str:
    if trend.change is None:
        return "-"
    rounded = round(trend.change, 1) + 0.0
    return f"{'↑' if rounded > 0 else '↓' if rounded < 0 else '→'} {rounded:+.1f}"


def minute(timestamp: int) -> str:
    return utc(timestamp / 1000)[:16].replace("T", " ")


def _summary(view: Summary) -> Iterator[Section]:
    title = f"Quality, last {counted(view.days, 'day')}"
    if view.mean is None:
        yield Section(title, [_NOTHING])
        return
    week = f"{change(view.week)} on last week" if view.week.change is not None else "no last week to compare with"
    yield Section(title, [f"Overall {view.mean:.1f} of 100 over {counted(view.count, 'response')}; {week}"])
    models = [
        [one.model_id, number(one.mean), str(one.count), change(one.trend), sparkline([day.mean for day in one.days])]
        for one in view.models
    ]
    yield Section("Models", (), ("model", "mean", "responses", "week", "by day"), models)
    worse = [
        [
            minute(one.timestamp),
            one.severity or "",
            f"{one.score_delta:+.1f}",
            one.model_id,
            one.component or "",
            one.diagnostic_notes,
        ]
        for one in view.regressions
    ]
    yield Section(
        "Latest regressions", ["None."] * (not worse), ("time", "severity", "drop", "model", "in", "signals"), worse
    )
    if view.latest_session:
        yield Section(f"Latest session {view.latest_session.session_id}", [_session(view.latest_session)])


def _session(view: Timeline) -> str:
    scores, worse = [one.composite_score for one in view.responses], sum(bool(one.severity) for one in view.responses)
    return (
        f"{counted(len(scores), 'response')}, mean {view.mean:.1f}, {counted(worse, 'regression')}  {sparkline(scores)}"
    )


def _step(one: Entry) -> list[str]:
    scores = (one.composite_score, one.correctness_score, one.feedback_score, one.analysis_score)
    return [minute(one.timestamp), one.id, one.model_id, *map(number, scores), one.severity or "", one.diagnostic_notes]


def _cell(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula."""
    if not isinstance(value, str):
        return int(value) if isinstance(value, bool) else value
    text = escape.line(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
