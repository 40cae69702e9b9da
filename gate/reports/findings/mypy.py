"""Reads mypy's --output json."""

from collections.abc import Iterator
from typing import Any

from gate.model.diagnostic import Diagnostic
from gate.reports import data

_KEYS = {"file", "line", "column", "message", "hint", "severity"}


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and document.keys() >= _KEYS


def read(documents: Iterator[Any]) -> Iterator[Diagnostic]:
    for document in documents:
        for diagnostic in data.records([document], "diagnostics"):
            if diagnostic.get("severity") == "note":
                continue
            yield Diagnostic(
                data.text(diagnostic.get("message")),
                data.text(diagnostic.get("file")),
                data.line_number(diagnostic.get("line")),
                severity=data.text(diagnostic.get("severity")),
                tool="mypy",
                code=data.text(diagnostic.get("code")) or None,
                detail=data.text(diagnostic.get("hint")),
            )
