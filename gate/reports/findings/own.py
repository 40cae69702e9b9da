"""gate's own format, which schemas/findings.json describes."""

import re
from collections.abc import Iterator
from typing import Any

from gate.model.remark import Remark
from gate.reports import data

_PLACE = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?::\d+)?(?:\s*-\s*L?(\d{1,9})(?::\d+)?)?")
_RANGE = re.compile(r"\s*L?\d+\s*(?:-|–|\.\.)\s*L?(\d{1,9})")  # noqa: RUF001


def recognises(document: Any) -> bool:
    keys = {key.strip().lower() for key in document} if isinstance(document, dict) else set()
    return (
        data.is_list(document)
        or "findings" in keys
        or (
            bool(keys & {"title", "message"})
            and len(keys) > 1
            and not keys.isdisjoint(("class", "severity", "file", "path"))
        )
    )


def read(documents: Iterator[Any]) -> Iterator[Remark]:
    number = 0
    for document in documents:
        if isinstance(document, dict):
            document = data.folded(document).get("findings", [document])
        for record in data.records(document, "findings"):
            yield _remark(data.folded(record), number := number + 1)


def _remark(record: dict[str, Any], number: int) -> Remark:
    def text(*keys: str) -> str:
        return next(filter(None, (data.words(record.get(key)).strip() for key in keys)), "")

    if not text("title", "message"):
        raise data.Misshapen(f"finding {number} has no title or message")
    path, line = text("file", "path", "filename", "location").strip("`"), data.line_number(record.get("line"))
    span = _RANGE.match(text("line"))
    last = data.line_number(span[1] if span else record.get("end_line"))
    if place := _PLACE.fullmatch(path):
        path, line, last = place[1], line or data.line_number(place[2]), last or data.line_number(place[3])
    odd_severity = record.get("severity") not in (None, "") and not isinstance(record["severity"], str)
    return Remark(
        text("message", "title"),
        path,
        line,
        "unknown" if odd_severity else text("severity"),
        code=text("code") or None,
        title=text("title", "message"),
        last_line=last,
        class_=text("class"),
        status=text("status"),
        baseline=text("baseline"),
    )
