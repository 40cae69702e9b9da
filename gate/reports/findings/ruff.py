"""Reads ruff's --output-format json and json-lines."""

from collections.abc import Iterator
from typing import Any

from gate.model.diagnostic import Diagnostic
from gate.reports import data


def recognises(document: Any) -> bool:
    diagnostic = data.first(document) or document
    return data.at(diagnostic, "filename") is not None and data.at(diagnostic, "location", "row") is not None


def read(documents: Iterator[Any]) -> Iterator[Diagnostic]:
    for document in documents:
        diagnostics = [document] if isinstance(document, dict) else document
        for diagnostic in data.records(diagnostics, "diagnostics"):
            yield Diagnostic(
                data.text(diagnostic.get("message")),
                data.text(diagnostic.get("filename")),
                data.line_number(data.at(diagnostic, "location", "row")),
                severity=data.text(diagnostic.get("severity")) or "error",
                tool="ruff",
                code=data.text(diagnostic.get("code")) or "invalid-syntax",
            )
