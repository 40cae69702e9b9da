"""Reads ESLint's --format json."""

from collections.abc import Iterator
from typing import Any

from gate.model.diagnostic import Diagnostic
from gate.reports import data

_WARNING = 1


def recognises(document: Any) -> bool:
    return data.at(data.first(_files(document)), "filePath") is not None


def read(documents: Iterator[Any]) -> Iterator[Diagnostic]:
    for document in documents:
        for file in data.records(_files(document), "files"):
            for diagnostic in data.records(file.get("messages"), "messages"):
                yield Diagnostic(
                    data.text(diagnostic.get("message")),
                    data.text(file.get("filePath")),
                    data.line_number(diagnostic.get("line")),
                    severity="warning" if diagnostic.get("severity") == _WARNING else "error",
                    tool="eslint",
                    code=data.text(diagnostic.get("ruleId")) or None,
                )


def _files(document: Any) -> Any:
    """The format json-with-metadata has the same list under `results`."""
    return data.at(document, "results") or document
