"""The page of `gate quality stats --html`. This prepares the values for templates/stats.html."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from gate.model.clock import DAY_MILLISECONDS
from gate.model.stats import Day, Distribution, Summary, Timeline, Trend
from gate.model.words import counted
from gate.render import page, stats

# A chart has one model for each colour, and leaves out the rest.
_COLOURS = ("#2f7fd6", "#d9730d", "#1f9d6b", "#a05cd6", "#c9457a", "#8a8a2e")
_MOST_TICKS = 6


@dataclass(frozen=True)
class _Point:
    position: int  # on the horizontal axis: a day since the epoch, or a response's number
    score: float
    tooltip: str
    severity: str | None = None  # of its regression


@dataclass(frozen=True)
class _LineChart:
    title: str
    series: dict[str, list[_Point]]
    first: int  # the range of the positions
    last: int
    ticks: dict[int, str]  # the labels of the horizontal axis, by position
    floor: int  # the vertical axis goes from here to 100
    severities: set[str]


def html(view: stats.View, distributions: Sequence[Distribution]) -> str:
    summary = view if isinstance(view, Summary) and view.models else None
    days_by_model: Mapping[str, Sequence[Day]] = {}
    if summary:
        days_by_model = {model.model_id: model.days for model in summary.models}
    elif isinstance(view, Distribution):
        days_by_model = {view.model_id: view.days}
    return page.render(
        "stats.html",
        sections=stats.sections(view),
        summary=summary,
        daily_chart=_daily_chart(days_by_model) if days_by_model else None,
        omits_models=len(days_by_model) > len(_COLOURS),
        distributions=distributions[: len(_COLOURS)],
        session_chart=_session_chart(view) if isinstance(view, Timeline) else None,
        latest_session_chart=_session_chart(summary.latest_session) if summary and summary.latest_session else None,
        colours=_COLOURS,
        stats=stats,
        trend_tone=_trend_tone,
    )


def _trend_tone(trend: Trend) -> str:
    if not trend.change:
        return "quiet"
    return "good" if trend.change > 0 else "bad"


def _daily_chart(days_by_model: Mapping[str, Sequence[Day]]) -> _LineChart:
    models = list(days_by_model)[: len(_COLOURS)]
    series = {model: [_daily_point(model, day) for day in days_by_model[model]] for model in models}
    return _line_chart("Mean score by day", series, tick_label=lambda day: stats.date(day * DAY_MILLISECONDS))


def _daily_point(model: str, day: Day) -> _Point:
    tooltip = f"{model}, {stats.date(day.start)}: {day.mean:.1f} over {counted(day.count, 'response')}"
    return _Point(day.start // DAY_MILLISECONDS, day.mean, tooltip)


def _session_chart(timeline: Timeline) -> _LineChart:
    points = []
    for number, entry in enumerate(timeline.responses, 1):
        tooltip = f"{stats.date_and_time(entry.timestamp)}: {entry.composite_score:.1f} {entry.diagnostic_notes}"
        points.append(_Point(number, entry.composite_score, tooltip, entry.severity))
    return _line_chart("The session's responses", {"score of each response": points}, tick_label=str)


def _line_chart(title: str, series: dict[str, list[_Point]], tick_label: Callable[[int], str]) -> _LineChart:
    points = [point for line in series.values() for point in line]
    first = min(point.position for point in points)
    last = max(point.position for point in points)
    tick_step = (last - first) // _MOST_TICKS + 1
    lowest_score = int(min(point.score for point in points))
    return _LineChart(
        title,
        series,
        first,
        last,
        ticks={position: tick_label(position) for position in range(first, last + 1, tick_step)},
        floor=min(lowest_score // 20 * 20, 80),
        severities={point.severity for point in points if point.severity},
    )
