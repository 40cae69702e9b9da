"""The views of `gate quality stats`. A view becomes sections, which text, Markdown and HTML each lay out."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from gate.model.clock import utc
from gate.model.stats import Day, Distribution, Entry, Model, Summary, Timeline, Trend
from gate.model.words import counted
from gate.render import escape, json, tables

View = Summary | Timeline | Distribution

_JSON_KEYS = {Summary: "summary", Timeline: "session", Distribution: "model"}
_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 30
_NO_RESPONSES = "No response is on record for these days. `gate hook install` or `gate quality record` adds them."


@dataclass(frozen=True)
class Section:
    """A title, some sentences, and a table if there are rows. Nothing in it is escaped yet."""

    title: str
    lines: Sequence[str] = ()
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


def as_text(view: View) -> str:
    blocks = []
    for section in sections(view):
        body = [escape.line(line) for line in section.lines]
        if section.rows:
            body += tables.plain([[escape.line(cell) for cell in row] for row in (section.headers, *section.rows)])
        blocks.append("\n  ".join([escape.line(section.title), *body]))
    return "\n\n".join(blocks) + "\n"


def as_markdown(view: View) -> str:
    blocks = []
    for section in sections(view):
        blocks.append(f"### {escape.markdown(section.title)}")
        blocks += [escape.markdown(line) for line in section.lines]
        if section.rows:
            rows = [[escape.markdown(cell) for cell in row] for row in section.rows]
            blocks.append("\n".join(tables.markdown(section.headers, rows)))
    return "\n\n".join(blocks) + "\n"


def as_json(view: View) -> str:
    return json.dumps({_JSON_KEYS[type(view)]: asdict(view)})


def as_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        writer.writerow([_csv_cell(row[column]) for column in columns])
    return buffer.getvalue()


def sections(view: View) -> list[Section]:
    if isinstance(view, Timeline):
        return [_timeline_section(view)]
    if isinstance(view, Distribution):
        return list(_distribution_sections(view))
    return list(_summary_sections(view))


def sparkline(scores: Sequence[float]) -> str:
    """Bars from the lowest score, or 80 if that is lower, up to 100. With many scores, a bar is the mean of several."""
    bar_count = min(len(scores), _MOST_BARS)
    floor = min(*scores, 80)
    bars = []
    for index in range(bar_count):
        start = index * len(scores) // bar_count
        end = (index + 1) * len(scores) // bar_count
        height = (fmean(scores[start:end]) - floor) / (100 - floor)
        bars.append(_BARS[round(height * (len(_BARS) - 1))])
    return "".join(bars)


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"


def change(trend: Trend) -> str:
    if trend.change is None:
        return "-"
    rounded = round(trend.change, 1)
    if rounded == 0:
        return "→ +0.0"
    return f"↑ {rounded:+.1f}" if rounded > 0 else f"↓ {rounded:+.1f}"


def date(milliseconds: int) -> str:
    return utc(milliseconds / 1000).partition("T")[0]


def date_and_time(milliseconds: int) -> str:
    """To the minute, such as 2026-01-31 09:30."""
    return utc(milliseconds / 1000).rpartition(":")[0].replace("T", " ")


def _timeline_section(timeline: Timeline) -> Section:
    return Section(
        f"Session {timeline.session_id}",
        lines=[_session_line(timeline)],
        headers=("time", "response", "model", "score", "correctness", "feedback", "analysis", "regression", "notes"),
        rows=[_response_row(entry) for entry in timeline.responses],
    )


def _distribution_sections(model: Distribution) -> Iterator[Section]:
    figures = (model.min, model.q1, model.median, model.q3, model.max, model.mean)
    yield Section(
        f"Model {model.model_id}: {counted(model.count, 'response')}",
        headers=("min", "q1", "median", "q3", "max", "mean"),
        rows=[[number(figure) for figure in figures]],
    )
    yield Section(
        "Trends",
        lines=[f"By day  {_daily_sparkline(model.days)}"],
        headers=("last", "mean", "responses", "against the period before"),
        rows=[[f"{trend.days} days", number(trend.mean), str(trend.count), change(trend)] for trend in model.trends],
    )


def _summary_sections(summary: Summary) -> Iterator[Section]:
    title = f"Quality, last {counted(summary.days, 'day')}"
    if summary.mean is None:
        yield Section(title, lines=[_NO_RESPONSES])
        return
    overall = f"Overall {summary.mean:.1f} of 100 over {counted(summary.count, 'response')}"
    week = "no last week to compare with" if summary.week.change is None else f"{change(summary.week)} on last week"
    yield Section(title, lines=[f"{overall}; {week}"])
    yield Section(
        "Models",
        headers=("model", "mean", "responses", "week", "by day"),
        rows=[_model_row(model) for model in summary.models],
    )
    yield Section(
        "Latest regressions",
        lines=[] if summary.regressions else ["None."],
        headers=("time", "severity", "drop", "model", "component", "signals"),
        rows=[_regression_row(entry) for entry in summary.regressions],
    )
    if session := summary.latest_session:
        yield Section(f"Latest session {session.session_id}", lines=[_session_line(session)])


def _session_line(timeline: Timeline) -> str:
    scores = [entry.composite_score for entry in timeline.responses]
    regressions = [entry for entry in timeline.responses if entry.severity]
    figures = f"{counted(len(scores), 'response')}, mean {timeline.mean:.1f}, {counted(len(regressions), 'regression')}"
    return f"{figures}  {sparkline(scores)}"


def _daily_sparkline(days: Sequence[Day]) -> str:
    return sparkline([day.mean for day in days])


def _model_row(model: Model) -> list[str]:
    return [model.model_id, number(model.mean), str(model.count), change(model.trend), _daily_sparkline(model.days)]


def _regression_row(entry: Entry) -> list[str]:
    return [
        date_and_time(entry.timestamp),
        entry.severity or "",
        f"{entry.score_delta:+.1f}",
        entry.model_id,
        entry.component or "",
        entry.diagnostic_notes,
    ]


def _response_row(entry: Entry) -> list[str]:
    return [
        date_and_time(entry.timestamp),
        entry.id,
        entry.model_id,
        number(entry.composite_score),
        number(entry.correctness_score),
        number(entry.feedback_score),
        number(entry.analysis_score),
        entry.severity or "",
        entry.diagnostic_notes,
    ]


def _csv_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return int(value)
    if not isinstance(value, str):
        return value
    text = escape.line(value)
    # A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
