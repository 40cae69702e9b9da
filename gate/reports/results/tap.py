"""Reads the Test Anything Protocol, up to version 14, with subtests. TAP calls each `ok` or `not ok` line a point."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gate.model.results import Case
from gate.model.sheet import Row, Sheet
from gate.reports import data
from gate.reports.results.grading import Grader
from gate.reports.results.node import SCRIPT
from gate.reports.source import Source

_SIGNS = re.compile(r"^(TAP version \d+$|1\.\.\d+\s*(#|$)|(not )?ok \d+( |$))", re.MULTILINE)
_POINT = re.compile(r"(?P<failed>not )?ok(?: +(?P<number>\d+))?(?: +-)?(?: +(?P<text>.*))?$")
_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(?:(?P<word>skip|todo)|time=[\d.]+m?s)", re.IGNORECASE)
_PLAN = re.compile(r"1\.\.(\d{1,12})\s*(#|$)")
_TOTAL = re.compile(r"# tests +(\d{1,12})$")
_FIELD = re.compile(r"(error|message|type|failureType): *(.*)")
_MULTILINE_MESSAGE = re.compile(r"^(?:error|message):.*\n((?: .*\n|\n)*)", re.MULTILINE)
_DEEPEST = 200


@dataclass
class _Point:
    name: str
    is_named: bool
    failed: bool
    skipped: bool
    children: list["_Point"]
    notes: str = ""  # the YAML block or the comments that follow it

    def add_note(self, line: str) -> None:
        if len(self.notes) < data.LONGEST:
            self.notes += line + "\n"


@dataclass
class _Level:
    """The points at one indentation, which are the subtests of the next point that is indented less."""

    indent: int
    points: list[_Point] = field(default_factory=list)
    plan: int | None = None


def recognises(source: Source, document: Any) -> bool:
    return document is None and bool(_SIGNS.search(source.head))


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    parser = _Parser()
    for line in source.lines():
        parser.take(line)
        if parser.bail_out:
            sheet.errors.append(Row("the run", "", "", data.failure(parser.bail_out)))
            break
    top = parser.levels[0]
    if not parser.bail_out and top.plan != len(top.points):
        planned = "no plan" if top.plan is None else f"a plan of {top.plan}"
        raise data.Malformed(f"it has {planned} and {len(top.points)} results, so it may be cut short")
    points = list(_with_full_names(top.points, ""))
    for name, point in points:
        _add(sheet, name, point)
    sheet.miscounts += parser.miscounts
    if parser.total > max(len(points), len(top.points)):  # fewer is no mistake: the tools differ on counting parents
        sheet.miscounts.append(f"it counts {parser.total} tests, and lists {len(points)}")


class _Parser:
    def __init__(self) -> None:
        self.levels = [_Level(0)]
        self.total = 0  # from Node's closing `# tests N`
        self.bail_out = ""
        self.miscounts: list[str] = []
        self._last: _Point | None = None  # the point that notes belong to
        self._block_indent: int | None = None  # of the YAML block that is being read

    def take(self, raw: str) -> None:
        line = raw.strip()
        indent = len(raw) - len(raw.lstrip())
        last, block = self._last, self._block_indent
        if last and block is not None and (not line or indent >= block):
            if line == "..." and indent == block:
                self._block_indent = None
            elif last.failed or line.startswith("type:"):
                last.add_note(raw[block:])
            return
        self._block_indent = None
        if line == "---" and last:
            self._block_indent = indent
        elif match := _POINT.match(line):
            self._add_point(match, indent)
        elif match := _PLAN.match(line):
            self._open_level(indent)
            level = next(level for level in reversed(self.levels) if level.indent <= indent)
            level.plan = (level.plan or 0) + int(match[1])  # streams may be concatenated
        elif match := _TOTAL.match(raw):
            self.total += int(match[1])
        elif line.lower().startswith("bail out!"):
            self.bail_out = line
        elif line.startswith("# Subtest"):
            self._last = None
        elif line.startswith("# ") and last and last.failed:
            last.add_note(line[2:])

    def _open_level(self, indent: int) -> None:
        if indent > self.levels[-1].indent:
            if len(self.levels) > _DEEPEST:
                raise data.Malformed(f"its subtests are nested deeper than {_DEEPEST} levels")
            self.levels.append(_Level(indent))

    def _close_levels(self, indent: int) -> list[_Point]:
        """Return the points that are indented further. A first child may be deeper than one level."""
        children: list[_Point] = []
        while self.levels[-1].indent > indent:
            inner = self.levels.pop()
            children = inner.points + children
            if inner.plan not in (None, len(inner.points)):
                self.miscounts.append(f"a subtest plans {inner.plan} results, and has {len(inner.points)}")
        return children

    def _add_point(self, match: re.Match[str], indent: int) -> None:
        children = self._close_levels(indent)
        self._open_level(indent)
        siblings = self.levels[-1].points
        text, word = match["text"] or "", ""
        if directive := _DIRECTIVE.search(text):
            text, word = text[: directive.start()], (directive["word"] or "").lower()
        name = re.sub(r"\\([\\#])", r"\1", text).strip().removesuffix(" {")
        not_ok = bool(match["failed"])
        skipped = word == "skip" or (word == "todo" and not_ok)
        self._last = _Point(
            name or f"test {match['number'] or len(siblings) + 1}",
            is_named=bool(name),
            failed=not_ok and not skipped,
            skipped=skipped,
            children=children,
        )
        siblings.append(self._last)


def _with_full_names(points: list[_Point], prefix: str) -> Iterator[tuple[str, _Point]]:
    has_names = any(point.is_named for point in points)
    for point in points:
        if has_names and point.skipped and not (point.is_named or point.children):
            continue  # Perl drops the name of what it skips, and the number moves with each test that is added
        yield prefix + point.name, point
        # Node 18 and tap wrap each file's tests in a point that is named by its path.
        is_path = not prefix and point.name.startswith("/") and SCRIPT.search(point.name)
        yield from _with_full_names(point.children, "" if is_path else f"{prefix}{point.name} > ")


def _add(sheet: Sheet, name: str, point: _Point) -> None:
    """A point that holds others is no case, and its failure counts only if none of them explains it."""
    fields = {match[1]: match[2].strip("'\"") for match in map(_FIELD.match, point.notes.split("\n")) if match}
    if point.failed:
        case = _failure(point, fields.get("error") or fields.get("message") or "")
    else:
        case = data.SKIPPED if point.skipped else data.PASSED
    is_file = SCRIPT.search(name) and " > " not in name and ("exitCode:" in point.notes or name.startswith("/"))
    row = Row(name, "", "", case) if is_file else Row("", name, "", case)
    holds_others = point.children or fields.get("type") == "suite" or (is_file and point.failed)
    if not holds_others:
        sheet.rows.append(row)
    elif point.failed and not any(child.failed for child in point.children):
        sheet.errors.append(row)


def _failure(point: _Point, message: str) -> Case:
    if message.startswith(("|", ">")):  # YAML's marks for text that follows on the next lines
        block = _MULTILINE_MESSAGE.search(point.notes)
        message = "\n".join(line.strip() for line in block[1].split("\n")) if block else ""
    return data.failure(message, "" if message else point.notes)
