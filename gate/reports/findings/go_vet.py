"""Reads `go vet -json`, which lists diagnostics by package and then by analyser."""

import re
from collections.abc import Iterator
from typing import Any

from gate.model.diagnostic import Diagnostic
from gate.reports import data


def recognises(document: Any) -> bool:
    """A clean package is {}, which by itself could be anything."""
    if not isinstance(document, dict):
        return False
    packages = [package for package in document.values() if isinstance(package, dict)]
    results = (result for package in packages for result in package.values())
    return any(data.at(data.first(result), "posn") or data.at(result, "error") for result in results)


def read(documents: Iterator[Any]) -> Iterator[Diagnostic]:
    seen = set()  # a package and its tests repeat each other
    for analyser, diagnostic in _diagnostics(documents):
        position, message = data.text(diagnostic.get("posn")), data.text(diagnostic.get("message"))
        if (position, message) in seen:
            continue
        seen.add((position, message))
        path, *numbers = re.split(r":(?=\d)", position)
        line = data.line_number(data.first(numbers))
        yield Diagnostic(message, path, line, severity="error", tool="go-vet", code=analyser)


def _diagnostics(documents: Iterator[Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for document in data.records(list(documents), "packages"):
        for package in data.records(list(document.values()), "packages"):
            for analyser, result in package.items():
                if error := data.at(result, "error"):
                    raise data.Malformed(f"the analyser {analyser} failed: {data.text(error)}")
                for diagnostic in data.records(result, "diagnostics"):
                    yield analyser, diagnostic
