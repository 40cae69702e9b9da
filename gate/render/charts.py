"""The page of `gate quality stats --html`: one file, with its charts as SVG and no script."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gate.model.clock import DAY
from gate.model.stats import Day, Distribution, Summary, Timeline
from gate.model.words import counted
from gate.render import stats
from gate.render.page import page, safe

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _EDGE, _AXIS = 1040, 260, 40, 16, 12, 28
_ROW, _NAMES, _LETTERS = 34, 240, 28
_COLOURS = ("#2f7fd6", "#d9730d", "#1f9d6b", "#a05cd6", "#c9457a", "#8a8a2e")
_TONES = {"severe": "bad", "moderate": "doubt", "minor": "quiet"}
_TICKS = 6


@dataclass(frozen=True)
class _Point:
    at: float
    score: float
    title: str
    severity: str | None = None


def html(view: stats.View, spreads: Sequence[Distribution]) -> str:
    first, *others = stats.sections(view)
    body = [
        f'<header class="marked"><h1>{safe(first.title)}</h1>',
        *(f"<p>{safe(line)}</p>" for line in first.lines),
        "</header>",
    ]
    if isinstance(view, Summary) and view.models:
        body += [*_tiles(view), *_by_day({one.model_id: one.days for one in view.models})]
    elif isinstance(view, Distribution):
        body += _by_day({view.model_id: view.days})
    if spreads:
        body += ["<h2>Distribution <small>least, quartiles and greatest</small></h2>", *_boxes(spreads)]
    if isinstance(view, Timeline):
        body += _session(view)
    body += _table(first)
    for section in others:
        body += [
            f"<h2>{safe(section.title)}</h2>",
            *(f"<p>{safe(line)}</p>" for line in section.lines),
            *_table(section),
        ]
    if isinstance(view, Summary) and view.latest_session:
        body += _session(view.latest_session)
    return page(f"gate: {first.title}", body)


def _tiles(view: Summary) -> Iterator[str]:
    tone = "quiet" if not view.week.change else "good" if view.week.change > 0 else "bad"
    tiles = [
        ("marked", stats.number(view.mean), "overall"),
        (tone, stats.change(view.week), "on last week"),
        ("quiet", str(view.count), "responses"),
        ("quiet", str(len(view.models)), "models"),
    ]
    yield '<div class="tiles">'
    yield from (f'<a class="{tone}"><b>{safe(figure)}</b>{name}</a>' for tone, figure, name in tiles)
    yield "</div>"


def _by_day(models: dict[str, Sequence[Day]]) -> Iterator[str]:
    def date(day: float) -> str:
        return stats.minute(int(day) * DAY)[:10]

    series = {
        name: [
            _Point(
                day.start // DAY,
                day.mean,
                f"{name}, {date(day.start // DAY)}: {day.mean:.1f} over {counted(day.count, 'response')}",
            )
            for day in days
        ]
        for name, days in list(models.items())[: len(_COLOURS)]
    }
    yield f"<h2>Mean score by day{' <small>of the most used models</small>' * (len(models) > len(series))}</h2>"
    yield from _lines(series, {at: date(at) for at in _ticks(series)}, "Mean score by day")


def _session(view: Timeline) -> Iterator[str]:
    points = [
        _Point(
            at,
            one.composite_score,
            f"{stats.minute(one.timestamp)}: {one.composite_score:.1f} {one.diagnostic_notes}",
            one.severity,
        )
        for at, one in enumerate(view.responses, 1)
    ]
    series = {"score of each response": points}
    yield from _lines(series, {at: str(at) for at in _ticks(series)}, "The session's responses")


def _ticks(series: dict[str, list[_Point]]) -> range:
    places = [int(point.at) for points in series.values() for point in points]
    return range(min(places), max(places) + 1, (max(places) - min(places)) // _TICKS + 1)


def _lines(series: dict[str, list[_Point]], ticks: dict[int, str], label: str) -> Iterator[str]:
    every = [point for points in series.values() for point in points]
    start, end = min(point.at for point in every) - 0.5, max(point.at for point in every) + 0.5
    floor = min(int(min(point.score for point in every)) // 20 * 20, 80)

    def x(at: float) -> str:
        return f"{_LEFT + (at - start) / (end - start) * (_WIDTH - _LEFT - _RIGHT):.1f}"

    def y(score: float) -> str:
        return f"{_EDGE + (100 - score) / (100 - floor) * (_HEIGHT - _EDGE - _AXIS):.1f}"

    yield f'<figure><svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{safe(label)}">'
    for score in range(floor, 101, (100 - floor) // 4):
        yield f'<line class="grid" x1="{_LEFT}" x2="{_WIDTH - _RIGHT}" y1="{y(score)}" y2="{y(score)}"/>'
        yield f'<text class="heading" x="{_LEFT - 8}" y="{y(score)}" dy="4" text-anchor="end">{score}</text>'
    yield from (
        f'<text class="heading" x="{x(at)}" y="{_HEIGHT - 6}" text-anchor="middle">{text}</text>'
        for at, text in ticks.items()
    )
    for points, colour in zip(series.values(), _COLOURS, strict=False):
        corners = " ".join(f"{x(one.at)},{y(one.score)}" for one in points)
        yield f'<g style="--tone:{colour}"><polyline points="{corners}"/>'
        for one in points:
            marked = f'class="{_TONES[one.severity]}" r="6"' if one.severity else 'r="3"'
            yield f'<circle {marked} cx="{x(one.at)}" cy="{y(one.score)}"><title>{safe(one.title)}</title></circle>'
        yield "</g>"
    key = [
        f'<span style="--tone:{colour}">■ {safe(name)}</span>' for name, colour in zip(series, _COLOURS, strict=False)
    ]
    key += [
        f'<span class="{tone}">● {name} regression</span>'
        for name, tone in _TONES.items()
        if any(one.severity == name for one in every)
    ]
    yield f"</svg><figcaption>{' '.join(key)}</figcaption></figure>"


def _boxes(spreads: Sequence[Distribution]) -> Iterator[str]:
    def x(score: float) -> float:
        return round(_NAMES + score / 100 * (_WIDTH - _NAMES - _RIGHT), 1)

    shown = spreads[: len(_COLOURS)]
    height = len(shown) * _ROW + _AXIS
    yield f'<figure><svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="The distribution of scores">'
    for score in range(0, 101, 20):
        yield f'<line class="grid" x1="{x(score)}" x2="{x(score)}" y1="0" y2="{height - _AXIS}"/>'
        yield f'<text class="heading" x="{x(score)}" y="{height - 6}" text-anchor="middle">{score}</text>'
    for row, (one, colour) in enumerate(zip(shown, _COLOURS, strict=False)):
        y, name = row * _ROW + _ROW // 2, one.model_id[: _LETTERS - 1] + "…" * (len(one.model_id) >= _LETTERS)
        figures = ", ".join(map(stats.number, (one.min, one.q1, one.median, one.q3, one.max)))
        yield f'<g style="--tone:{colour}"><title>{safe(one.model_id)}: {figures}</title>'
        yield f'<text x="0" y="{y + 4}">{safe(name)}</text>'
        yield f'<line x1="{x(one.min)}" x2="{x(one.max)}" y1="{y}" y2="{y}"/>'
        yield f'<rect x="{x(one.q1)}" y="{y - 9}" width="{max(x(one.q3) - x(one.q1), 1):.1f}" height="18"/>'
        yield f'<line x1="{x(one.median)}" x2="{x(one.median)}" y1="{y - 9}" y2="{y + 9}"/></g>'
    yield "</svg></figure>"


def _table(section: stats.Section) -> Iterator[str]:
    if section.rows:
        yield f"<figure><table><tr>{''.join(f'<th>{safe(name)}</th>' for name in section.headers)}</tr>"
        yield from (f"<tr>{''.join(f'<td>{safe(cell)}</td>' for cell in row)}</tr>" for row in section.rows)
        yield "</table></figure>"
