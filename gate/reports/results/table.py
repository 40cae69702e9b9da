"""Reads plain probes from a table, as a spreadsheet saves it."""

import csv
import io
import re
import sys
from collections.abc import Collection, Iterator
from typing import Any

from gate.formats import text
from gate.model.config import ResultWords
from gate.model.sheet import Sheet
from gate.reports import data
from gate.reports.results import probes
from gate.reports.results.grading import Grader
from gate.reports.source import Source

_SEPARATORS = "\t;,|"
_USUAL_ID_COLUMNS = ("id", "name")
_RUNNER_LOG = re.compile(r"^(TAP version \d+$|1\.\.\d+$|(not )?ok \d|running \d+ tests?$)", re.MULTILINE)


def recognises(source: Source, document: Any) -> bool:
    """A runner's log may quote a table, and a table a log: whichever begins first is the file."""
    if document is not None:
        return False
    if source.name.lower().endswith((".csv", ".tsv")):
        return True
    log = _RUNNER_LOG.search(source.head)
    before_any_log = source.head[: log.start()] if log else source.head
    return _separator(before_any_log, _USUAL_ID_COLUMNS) is not None


def looks_like_a_table(source: Source, words: ResultWords) -> bool:
    """Whether a file that has no usual id column is a table all the same."""
    known_cells = (*words.ids, *words.keys, *words.scores, *words.pass_, *words.fail)
    first_lines = source.head.lstrip().split("\n")[:2]
    return _separator("\n".join(first_lines), known_cells) is not None


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    words = grader.words
    content = text.decode_spreadsheet(source.path.read_bytes())
    separator = _separator(content[: len(source.head)], words.ids)
    if separator is None:
        raise data.Malformed(
            f"it is a table with no id column: its header needs a cell called {' or '.join(words.ids)}, and one for "
            "the result. Rename the column, or add its name to results.ids in gate.yaml"
        )
    result_columns = (*words.keys, *words.scores)
    wanted = {*words.ids, *words.trials, *words.messages, *result_columns}
    header: list[str] = []
    for line, row in _rows(content, separator, is_whole_file=True):
        # The header may come again, where two exports were joined.
        if _is_header(row, words.ids) and (not header or _column_names(row) == header):
            header = _column_names(row)
            if repeated := [name for name in sorted(wanted) if header.count(name) > 1]:
                raise data.Malformed(f"line {line} has two columns called {repeated[0]}")
            continue
        if not header:
            continue  # a title above the table
        if any(row[len(header) :]):
            raise data.Malformed(f"line {line} has more cells than the header")
        cells = dict(zip(header, row, strict=False))
        record = {name: cells.get(name, "") for name in header if name in wanted}
        is_blank = not any(record.get(key) for key in (*words.ids, *result_columns))
        if not is_blank and not _is_footer(record, words):
            probes.add_record(sheet, record, f"line {line}", grader)


def _separator(start: str, header_cells: Collection[str]) -> str | None:
    """Choose the separator that finds a header soonest, and then the widest header."""
    candidates = []
    for separator in _SEPARATORS:
        for line, row in _rows(start, separator, is_whole_file=False):
            if _is_header(row, header_cells):
                candidates.append((line, -len(row), separator))
                break
    if not candidates:
        return None
    _, _, best = min(candidates)
    return best


def _rows(content: str, separator: str, is_whole_file: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's last line number and its trimmed cells."""
    csv.field_size_limit(sys.maxsize)
    reached_the_end = False

    def lines() -> Iterator[str]:
        nonlocal reached_the_end
        yield from io.StringIO(content, newline=None)
        reached_the_end = True

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    for row in reader:
        # The csv module reads past the last line before it gives a row only if it is still inside quotes.
        if reached_the_end and is_whole_file:
            raise data.Malformed(f"it is cut short, or a quote is never closed, at line {reader.line_num}")
        yield reader.line_num, [cell.strip() for cell in row]


def _is_footer(record: dict[str, str], words: ResultWords) -> bool:
    """A row such as "Total" is a footer, unless it has a pass or a fail of its own."""
    name = data.first_text(record, words.ids).lower().rstrip(":")
    return name in words.footers and bool(Grader(words).grade(record).obstacle)


def _column_names(row: list[str]) -> list[str]:
    return [cell.lstrip("\ufeff").lower() for cell in row]


def _is_header(row: list[str], header_cells: Collection[str]) -> bool:
    filled = [name for name in _column_names(row) if name]
    return len(filled) > 1 and any(name in header_cells for name in filled)
