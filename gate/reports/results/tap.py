"""The Test Anything Protocol, up to version 14, with subtests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gate.model.results import Case
from gate.model.sheet import Sheet
from gate.reports import data
from gate.reports.results.grading import Grader
from gate.reports.results.node import SCRIPT
from gate.reports.source import Source

_SIGNS = re.compile(r"^(TAP version \d+$|1\.\.\d+\s*(#|$)|(not )?ok \d+( |$))", re.MULTILINE)
_POINT = re.compile(r"(not )?ok(?: +(\d+))?(?: +-)?(?: +(.*))?$")
_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(?:(skip|todo)|time=[\d.]+m?s)", re.IGNORECASE)
_PLAN = re.compile(r"1\.\.(\d{1,12})\s*(#|$)")
_TOTAL = re.compile(r"# tests +(\d{1,12})$")
_FIELD = re.compile(r"(error|message|type|failureType): *(.*)")
_DEEPEST = 200


@dataclass
class _Point:
    name: str
    failed: bool
    idle: bool
    children: list["_Point"]
    is_named: bool
    notes: str = ""


@dataclass
class _Level:
    indent: int
    points: list[_Point] = field(default_factory=list)
    plan: int | None = None


def recognises(source: Source, document: Any) -> bool:
    return document is None and bool(_SIGNS.search(source.head))


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    levels, last, block, bailed, totals = [_Level(0)], None, None, False, list[int]()
    for whole in source.lines():
        line = whole.strip()
        indent = len(whole) - len(whole.lstrip())
        if block is not None and last and (not line or indent >= block):
            if line == "..." and indent == block:
                block = None
            elif len(last.notes) < data.LONGEST and (last.failed or line.startswith("type:")):
                last.notes += whole[block:] + "\n"
            continue
        block = None
        if line == "---" and last:
            block = indent
        elif match := _POINT.match(line):
            last = _point(match, levels, indent, sheet)
        elif match := _PLAN.match(line):
            _descend(levels, indent)
            level = next(level for level in reversed(levels) if level.indent <= indent)
            level.plan = (level.plan or 0) + int(match[1])  # streams may be concatenated
        elif match := _TOTAL.match(whole):
            totals.append(int(match[1]))
        elif line.lower().startswith("bail out!"):
            sheet.errors.append(("the run", "", "", data.failure(line)))
            bailed = True
            break
        elif line.startswith("# ") and last and last.failed and not line.startswith("# Subtest"):
            last.notes += line[2:] + "\n" if len(last.notes) < data.LONGEST else ""
        elif line.startswith("# Subtest"):
            last = None
    top = levels[0]
    if not bailed and top.plan != len(top.points):
        planned = "no plan" if top.plan is None else f"a plan of {top.plan}"
        raise data.Misshapen(f"it has {planned} and {len(top.points)} results, so it may be cut short")
    points = list(_walk(top.points, ""))
    for name, point in points:
        _add(sheet, name, point)
    if sum(totals) > max(len(points), len(top.points)):  # fewer is no mistake: the tools differ on counting parents
        sheet.miscounts.append(f"it counts {sum(totals)} tests, and lists {len(points)}")


def _descend(levels: list[_Level], indent: int) -> None:
    if indent > levels[-1].indent:
        if len(levels) > _DEEPEST:
            raise data.Misshapen(f"its subtests are nested deeper than {_DEEPEST} levels")
        levels.append(_Level(indent))


def _point(match: re.Match[str], levels: list[_Level], indent: int, sheet: Sheet) -> _Point:
    """Children come before their parent, and a first child may be deeper than one level."""
    children: list[_Point] = []
    while levels[-1].indent > indent:
        inner = levels.pop()
        children = inner.points + children
        if inner.plan not in (None, len(inner.points)):
            sheet.miscounts.append(f"a subtest plans {inner.plan} results, and has {len(inner.points)}")
    _descend(levels, indent)
    text = match[3] or ""
    directive = _DIRECTIVE.search(text)
    name = re.sub(r"\\([\\#])", r"\1", text[: directive.start()] if directive else text).strip().removesuffix(" {")
    idle = bool(directive and directive[1] and (directive[1].lower() == "skip" or match[1]))
    number = match[2] or len(levels[-1].points) + 1
    point = _Point(name or f"test {number}", bool(match[1]) and not idle, idle, children, bool(name))
    levels[-1].points.append(point)
    return point


def _walk(points: list[_Point], outer: str) -> Iterator[tuple[str, _Point]]:
    has_names = any(point.is_named for point in points)
    for point in points:
        if has_names and point.idle and not (point.is_named or point.children):
            continue  # Perl drops the name of what it skips, and the number moves with each test that is added
        yield outer + point.name, point
        # Node 18 and tap wrap each file's tests in a point that is named by its path.
        is_path = not outer and point.name.startswith("/") and SCRIPT.search(point.name)
        yield from _walk(point.children, "" if is_path else f"{outer}{point.name} > ")


def _add(sheet: Sheet, name: str, point: _Point) -> None:
    fields = {match[1]: match[2].strip("'\"") for match in map(_FIELD.match, point.notes.split("\n")) if match}
    case = _failure(point, fields) if point.failed else data.SKIPPED if point.idle else data.PASSED
    is_file = SCRIPT.search(name) and " > " not in name and ("exitCode:" in point.notes or name.startswith("/"))
    row = (name, "", "", case) if is_file else ("", name, "", case)
    if point.children or fields.get("type") == "suite" or (is_file and point.failed):
        if point.failed and not any(child.failed for child in point.children):
            sheet.errors.append(row)
    else:
        sheet.rows.append(row)


def _failure(point: _Point, fields: dict[str, str]) -> Case:
    said = fields.get("error") or fields.get("message") or ""
    if said[:1] in ("|", ">"):
        block = re.search(r"^(?:error|message):.*\n((?: .*\n|\n)*)", point.notes, re.MULTILINE)
        said = "\n".join(line.strip() for line in block[1].split("\n")) if block else ""
    return data.failure(said, "" if said else point.notes)
