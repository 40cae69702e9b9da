"""Reads gate's own format for findings, which schemas/findings.json describes."""

import re
from collections.abc import Iterator
from typing import Any

from gate.model.diagnostic import Diagnostic
from gate.reports import data

# a.py:12, a.py:12:5, a.py:12-14 or a.py#L12-L14
_PATH_WITH_LINES = re.compile(
    r"(?P<path>.+?)(?::|#L)(?P<first>\d{1,9})(?::\d+)?(?:\s*-\s*L?(?P<last>\d{1,9})(?::\d+)?)?"
)
_LINE_RANGE = re.compile(r"\s*L?\d+\s*(?:-|\N{EN DASH}|\.\.)\s*L?(?P<last>\d{1,9})")


def recognises(document: Any) -> bool:
    """It is a list, bare or under `findings`, or else a single finding."""
    if not isinstance(document, dict):
        return data.is_list(document)
    keys = {key.strip().lower() for key in document}
    has_text = bool(keys & {"title", "message"})
    has_details = bool(keys & {"class", "severity", "file", "path"})
    return "findings" in keys or (has_text and has_details)


def read(documents: Iterator[Any]) -> Iterator[Diagnostic]:
    number = 0
    for document in documents:
        if isinstance(document, dict):
            document = data.with_lowercase_keys(document).get("findings", [document])
        for record in data.records(document, "findings"):
            number += 1
            yield _diagnostic(data.with_lowercase_keys(record), number)


def _diagnostic(record: dict[str, Any], number: int) -> Diagnostic:
    def text(*keys: str) -> str:
        return data.first_text(record, keys)

    if not text("title", "message"):
        raise data.Malformed(f"finding {number} has no title or message")
    path = text("file", "path", "filename", "location").strip("`")
    line = data.line_number(record.get("line"))
    line_range = _LINE_RANGE.match(text("line"))
    last_line = data.line_number(line_range["last"] if line_range else record.get("end_line"))
    if place := _PATH_WITH_LINES.fullmatch(path):
        path = place["path"]
        line = line or data.line_number(place["first"])
        last_line = last_line or data.line_number(place["last"])
    severity_is_a_word = isinstance(record.get("severity"), str | None)
    return Diagnostic(
        text("message", "title"),
        path,
        line,
        severity=text("severity") if severity_is_a_word else "unknown",
        code=text("code") or None,
        title=text("title", "message"),
        last_line=last_line,
        class_=text("class"),
        status=text("status"),
        baseline=text("baseline"),
    )
