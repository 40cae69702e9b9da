"""reviewdog's rdjson and rdjsonl."""

from collections.abc import Iterator
from typing import Any

from gate.model.remark import Remark
from gate.reports import data

_SEVERITIES = {"0": "", "UNKNOWN_SEVERITY": "", "1": "error", "2": "warning", "3": "info"}


def recognises(document: Any) -> bool:
    is_result = data.at(document, "diagnostics") is not None or data.at(document, "source", "name") is not None
    return (is_result and "findings" not in document) or data.at(document, "location", "path") is not None


def read(documents: Iterator[Any]) -> Iterator[Remark]:
    for document in documents:
        listed = [document] if data.at(document, "message") else data.at(document, "diagnostics") or []
        for one in data.records(listed, "diagnostics"):
            tool = data.words(data.at(one, "source", "name") or data.at(document, "source", "name")).lower()
            # ruff heads this format with WARNING, even over a syntax error. Its other formats say error.
            usual = "error" if tool == "ruff" else data.words(data.at(document, "severity"))
            severities = data.words(one.get("severity")), usual
            yield Remark(
                data.words(one.get("message")),
                data.words(data.at(one, "location", "path")),
                data.line_number(data.at(one, "location", "range", "start", "line")),
                next(filter(None, (_SEVERITIES.get(severity, severity) for severity in severities)), ""),
                tool or "rdjson",
                data.words(data.at(one, "code", "value")) or None,
            )
