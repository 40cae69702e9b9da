"""The radius as a drawing: changed files, what depends on them, and the test files that this reaches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from gate.engine.radius import origins
from gate.model.finding import Action, Finding, Source
from gate.model.plan import Plan
from gate.render.page import safe

_ROWS = 14
_WIDTH, _GAP, _HEIGHT, _STEP, _TOP = 300, 70, 24, 32, 28
_LETTERS = 36
_HEADINGS = ("changed", "depends on it", "test files")
_KEY = {
    "marked": "changed",
    "bad": "has a blocker",
    "doubt": "has a warning or a doubt",
    "good": "selected, and nothing worse",
    "empty": "reached, and ruled out by traces (dashed)",
}
_SEVERITY = ("bad", "doubt", "good", "marked", "quiet", "empty")


@dataclass(frozen=True)
class _Box:
    column: int
    row: int
    tone: str

    @property
    def x(self) -> int:
        return 1 + self.column * (_WIDTH + _GAP)

    @property
    def y(self) -> int:
        return _TOP + self.row * _STEP


def radius(plan: Plan, findings: Sequence[Finding]) -> Iterator[str]:
    came_from = origins(plan.graph, plan.code)
    columns = _columns(plan, findings, came_from)
    boxes = {
        path: _Box(column, row, tone)
        for column, tones in enumerate(columns)
        for row, (path, tone) in enumerate(list(tones.items())[:_ROWS])
    }
    height = _TOP + _STEP * min(_ROWS + 1, max(map(len, columns)))
    width = 3 * _WIDTH + 2 * _GAP + 2
    yield f'<figure><svg viewBox="0 0 {width} {height}" role="img" aria-label="The radius of the change">'
    for path, box in boxes.items():
        source = next(
            (boxes[one] for one in _ancestors(path, came_from) if one in boxes and boxes[one].column < box.column), None
        )
        if source or (box.column == 2 and (source := boxes.get(path + "\0"))):
            yield _link(source, box)
    for path, box in boxes.items():
        name = path.removesuffix("\0")
        short = name if len(name) <= _LETTERS else "…" + name[1 - _LETTERS :]
        yield f'<g class="{box.tone}"><title>{safe(name)}</title>'
        yield f'<rect x="{box.x}" y="{box.y}" width="{_WIDTH}" height="{_HEIGHT}" rx="4"/>'
        yield f'<text x="{box.x + 8}" y="{box.y + 16}">{safe(short)}</text></g>'
    for column, tones in enumerate(columns):
        corner = _Box(column, _ROWS, "")
        yield f'<text class="heading" x="{corner.x}" y="16">{_HEADINGS[column]}: {len(tones)}</text>'
        if len(tones) > _ROWS:
            yield f'<text class="heading" x="{corner.x}" y="{corner.y + 14}">and {len(tones) - _ROWS} more</text>'
    key = (
        f'<span class="{tone}">■ {said}</span>'
        for tone, said in _KEY.items()
        if any(tone in one.values() for one in columns)
    )
    yield f"</svg><figcaption>{' '.join(key)}</figcaption></figure>"


def _columns(plan: Plan, findings: Sequence[Finding], came_from: dict[str, str | None]) -> list[dict[str, str]]:
    """Each column's files with their tones, the most telling first. A changed test file is in the last one too."""
    tones = dict.fromkeys(came_from.keys() & plan.graph.tests, "empty") | dict.fromkeys(plan.radius.tests, "good")
    for finding in reversed(findings):
        if finding.source is Source.TEST and finding.path in tones and finding.action is not Action.NONE:
            tones[finding.path] = "bad" if finding.action is Action.BLOCK else "doubt"
    tests = dict(sorted(tones.items(), key=lambda item: (_SEVERITY.index(item[1]), item[0])))
    on_the_way = (one for test in tests for one in reversed(list(_ancestors(test, came_from))))
    between = (path for path in (*on_the_way, *came_from) if path not in plan.code and path not in tests)
    changed = (path + "\0" * (path in tests) for path in sorted(plan.code))
    return [dict.fromkeys(changed, "marked"), {path: "quiet" for path in between if path[0] != "\0"}, tests]


def _ancestors(path: str, came_from: dict[str, str | None]) -> Iterator[str]:
    step = came_from.get(path)
    while step is not None:
        yield step
        step = came_from[step]


def _link(source: _Box, target: _Box) -> str:
    """One that skips the middle column passes behind it, in the gap above a row."""
    x1, y1, x2, y2 = source.x + _WIDTH, source.y + _HEIGHT // 2, target.x, target.y + _HEIGHT // 2
    points = [(x1, y1), (x2, y2)]
    if target.column - source.column == 2:
        lane = source.y - (_STEP - _HEIGHT) // 2
        points[1:1] = [(x1 + _GAP, lane), (x2 - _GAP, lane)]
    curves = (f"C{(a + c) // 2} {b} {(a + c) // 2} {d} {c} {d}" for (a, b), (c, d) in pairwise(points))
    return f'<path class="{target.tone}" d="M{x1} {y1}{"".join(curves)}"/>'
