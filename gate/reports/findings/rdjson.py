"""Reads reviewdog's rdjson and rdjsonl."""

from collections.abc import Iterator
from typing import Any

from gate.model.diagnostic import Diagnostic
from gate.reports import data

_SEVERITIES = {"0": "", "UNKNOWN_SEVERITY": "", "1": "error", "2": "warning", "3": "info"}


def recognises(document: Any) -> bool:
    is_result = data.at(document, "diagnostics") is not None or data.at(document, "source", "name") is not None
    is_diagnostic = data.at(document, "location", "path") is not None
    return is_diagnostic or (is_result and "findings" not in document)


def read(documents: Iterator[Any]) -> Iterator[Diagnostic]:
    for document in documents:
        # In rdjsonl, each document is one diagnostic.
        diagnostics = [document] if data.at(document, "message") else data.at(document, "diagnostics")
        for diagnostic in data.records(diagnostics or [], "diagnostics"):
            tool = (data.text_at(diagnostic, "source", "name") or data.text_at(document, "source", "name")).lower()
            # ruff heads this format with WARNING, even over a syntax error. Its other formats say error.
            default_severity = "error" if tool == "ruff" else _severity(document)
            yield Diagnostic(
                data.text(diagnostic.get("message")),
                data.text_at(diagnostic, "location", "path"),
                data.line_number(data.at(diagnostic, "location", "range", "start", "line")),
                severity=_severity(diagnostic) or default_severity,
                tool=tool or "rdjson",
                code=data.text_at(diagnostic, "code", "value") or None,
            )


def _severity(holder: Any) -> str:
    """A severity is a name or its number."""
    stated = data.text_at(holder, "severity")
    return _SEVERITIES.get(stated, stated)
