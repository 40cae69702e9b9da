"""mypy's --output json."""

from collections.abc import Iterator
from typing import Any

from gate.model.remark import Remark
from gate.reports import data


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"file", "line", "column", "message", "hint", "severity"} <= document.keys()


def read(documents: Iterator[Any]) -> Iterator[Remark]:
    for document in documents:
        for one in data.records([document], "diagnostics"):
            message, file, severity, code = (
                data.words(one.get(key)) for key in ("message", "file", "severity", "code")
            )
            if severity != "note":
                line = data.line_number(one.get("line"))
                yield Remark(message, file, line, severity, "mypy", code or None, data.words(one.get("hint")))
