"""Lays out the radius in three columns: the changed files, what depends on them, and the test files that this reaches.

templates/radius.html draws the result. Lengths are in SVG units, and a tone is a class in templates/style.css.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from gate.engine.radius import origins
from gate.model.finding import Action, Finding, Source
from gate.model.plan import Plan

_Origins = Mapping[str, str | None]  # each file that is reached, with the file through which it is
_Tones = dict[str, str]  # by path, in the order in which the files are drawn

_MOST_ROWS = 14
_LONGEST_LABEL = 36
_BOX_WIDTH = 300
_BOX_HEIGHT = 24
_ROW_HEIGHT = 32
_COLUMN_GAP = 70
_HEADING_HEIGHT = 28
_LEGEND = {
    "marked": "changed",
    "bad": "has a blocker",
    "doubt": "has a warning, or is inconclusive",
    "good": "selected, and nothing worse",
    "empty": "reached, and ruled out by traces (dashed)",
}
_WORST_FIRST = ("bad", "doubt", "good", "empty")


@dataclass(frozen=True)
class Box:
    path: str
    tone: str
    x: int
    y: int
    width: int = _BOX_WIDTH
    height: int = _BOX_HEIGHT

    @property
    def label(self) -> str:
        if len(self.path) <= _LONGEST_LABEL:
            return self.path
        return "…" + self.path[-(_LONGEST_LABEL - 1) :]


@dataclass(frozen=True)
class Column:
    heading: str
    x: int
    boxes: list[Box]
    total: int

    @property
    def hidden(self) -> int:
        return self.total - len(self.boxes)


@dataclass(frozen=True)
class Link:
    tone: str
    curve: str  # SVG path data


@dataclass(frozen=True)
class Diagram:
    width: int
    height: int
    columns: list[Column]
    links: list[Link]
    legend: dict[str, str]  # what each tone in it means


def of_radius(plan: Plan, findings: Sequence[Finding]) -> Diagram:
    came_from = origins(plan.graph, plan.code)
    changed = dict.fromkeys(sorted(plan.code), "marked")
    tests = _test_files(plan, findings, came_from)
    between = _files_between(plan, tests, came_from)
    columns = [_column(0, "changed", changed), _column(1, "depends on it", between), _column(2, "test files", tests)]
    rows = min(_MOST_ROWS + 1, max(column.total for column in columns))  # one more for "and N more"
    tones = {*changed.values(), *tests.values()}
    return Diagram(
        width=columns[-1].x + _BOX_WIDTH + 1,
        height=_HEADING_HEIGHT + rows * _ROW_HEIGHT,
        columns=columns,
        links=list(_links(columns, came_from)),
        legend={tone: meaning for tone, meaning in _LEGEND.items() if tone in tones},
    )


def _test_files(plan: Plan, findings: Sequence[Finding], came_from: _Origins) -> _Tones:
    tones = dict.fromkeys(came_from.keys() & plan.graph.tests, "empty")
    tones |= dict.fromkeys(plan.radius.tests, "good")
    for finding in reversed(findings):  # blockers come first, and must have the last word
        if finding.source is Source.TEST and finding.path in tones and finding.action is not Action.NONE:
            tones[finding.path] = "bad" if finding.action is Action.BLOCK else "doubt"
    ordered = sorted(tones, key=lambda path: (_WORST_FIRST.index(tones[path]), path))
    return {path: tones[path] for path in ordered}


def _files_between(plan: Plan, tests: _Tones, came_from: _Origins) -> _Tones:
    """The other files that are reached, starting with those on the way to the first test files."""
    paths: list[str] = []
    for test in tests:
        paths += reversed(list(_ancestors(test, came_from)))
    paths += came_from
    files = (path for path in paths if not path.startswith("\0"))  # the graph's other nodes are groups of files
    return {path: "quiet" for path in files if path not in plan.code and path not in tests}


def _ancestors(path: str, came_from: _Origins) -> Iterator[str]:
    """The files on the way from `path` back to a changed file, nearest first."""
    ancestor = came_from.get(path)
    while ancestor is not None:
        yield ancestor
        ancestor = came_from[ancestor]


def _column(index: int, heading: str, tones: _Tones) -> Column:
    x = 1 + index * (_BOX_WIDTH + _COLUMN_GAP)
    boxes = [
        Box(path, tones[path], x, y=_HEADING_HEIGHT + row * _ROW_HEIGHT)
        for row, path in enumerate(islice(tones, _MOST_ROWS))
    ]
    return Column(heading, x, boxes, total=len(tones))


def _links(columns: list[Column], came_from: _Origins) -> Iterator[Link]:
    """Join each box to its nearest ancestor that is drawn to its left. A changed test file is joined to itself."""
    to_the_left: dict[str, Box] = {}
    for column in columns:
        for box in column.boxes:
            for path in (box.path, *_ancestors(box.path, came_from)):
                if path in to_the_left:
                    yield Link(box.tone, _curve(to_the_left[path], box))
                    break
        to_the_left |= {box.path: box for box in column.boxes}


def _curve(source: Box, target: Box) -> str:
    start_x, start_y = source.x + _BOX_WIDTH, source.y + _BOX_HEIGHT // 2
    points = [(start_x, start_y)]
    if target.x - start_x > _COLUMN_GAP:
        # It skips the middle column, so it passes through the gap above a row.
        lane_y = source.y - (_ROW_HEIGHT - _BOX_HEIGHT) // 2
        points += [(start_x + _COLUMN_GAP, lane_y), (target.x - _COLUMN_GAP, lane_y)]
    points.append((target.x, target.y + _BOX_HEIGHT // 2))

    curve = f"M{start_x} {start_y}"
    for (from_x, from_y), (to_x, to_y) in pairwise(points):
        middle_x = (from_x + to_x) // 2
        curve += f"C{middle_x} {from_y} {middle_x} {to_y} {to_x} {to_y}"
    return curve
