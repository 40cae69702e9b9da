"""Plain probes as a spreadsheet saves them."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from gate.formats.text import END_OF_FILE
from gate.model.sheet import Sheet
from gate.reports import data
from gate.reports.results import probes
from gate.reports.results.grading import Grader
from gate.reports.source import Source

_SEPARATORS = "\t;,|"
_IDS = ("id", "name")
_LOG = re.compile(r"^(TAP version \d+$|1\.\.\d+$|(not )?ok \d|running \d+ tests?$)", re.MULTILINE)


def recognises(source: Source, document: Any) -> bool:
    """A runner's log may quote a table, and a table a log: whichever begins first is the file."""
    log = _LOG.search(source.head)
    return document is None and _separator(source.head[: log.start() if log else None], _IDS) is not None


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    words = grader.words
    separator = _separator(source.head, words.ids)
    if separator is None:
        raise data.Misshapen(f"no row is a header: it needs a cell {' or '.join(words.ids)}, and one for the result")
    results = (*words.keys, *words.scores)
    wanted = {*words.ids, *words.trials, *words.messages, *results}
    header: list[str] = []
    with source.open() as file:
        for line, row in _rows(file, separator, strict=True):
            if _is_header(row, words.ids) and (not header or _names(row) == header):
                header = _names(row)
                if twice := [name for name in sorted(wanted) if header.count(name) > 1]:
                    raise data.Misshapen(f"line {line} has two columns called {twice[0]}")
            elif header and any(row[len(header) :]):
                raise data.Misshapen(f"line {line} has more cells than the header")
            elif header:
                record = {name: cell for name, cell in zip(header, row, strict=False) if name in wanted}
                if any(record.get(key) for key in (*words.ids, *results)) and not _is_footer(record, grader):
                    probes.add_record(
                        sheet, dict.fromkeys(wanted.intersection(header), "") | record, f"line {line}", grader
                    )


def _separator(head: str, ids: Iterable[str]) -> str | None:
    """The one that finds a header soonest, and then the widest."""
    found = []
    for separator in _SEPARATORS:
        rows = _rows(io.StringIO(head), separator, strict=False)
        found += [(line, -len(row), separator) for line, row in rows if _is_header(row, ids)][:1]
    return min(found)[2] if found else None


def _rows(lines: Iterable[str], separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(sys.maxsize)
    ended = False

    def fed() -> Iterator[str]:
        nonlocal ended
        yield from (line.removesuffix(END_OF_FILE) for line in lines)
        ended = True

    reader = csv.reader(fed(), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if ended and strict:
            raise data.Misshapen(f"it is cut short, or a quote is never closed, at line {reader.line_num}")
        yield reader.line_num, [cell.strip() for cell in row]


def _is_footer(record: dict[str, str], grader: Grader) -> bool:
    name = next(filter(None, map(record.get, grader.words.ids)), "")
    return name.lower().rstrip(":") in grader.words.footers and bool(Grader(grader.words).grade(record).obstacle)


def _names(row: list[str]) -> list[str]:
    return [cell.lstrip("\ufeff").lower() for cell in row]


def _is_header(row: list[str], ids: Iterable[str]) -> bool:
    return sum(map(bool, row)) > 1 and not set(_names(row)).isdisjoint(ids)
