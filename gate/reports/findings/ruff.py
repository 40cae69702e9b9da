"""ruff's --output-format json and json-lines."""

from collections.abc import Iterator
from typing import Any

from gate.model.remark import Remark
from gate.reports import data


def recognises(document: Any) -> bool:
    one = data.first(document) or document
    return data.at(one, "filename") is not None and data.at(one, "location", "row") is not None


def read(documents: Iterator[Any]) -> Iterator[Remark]:
    for document in documents:
        for one in data.records([document] if isinstance(document, dict) else document, "diagnostics"):
            yield Remark(
                data.words(one.get("message")),
                data.words(one.get("filename")),
                data.line_number(data.at(one, "location", "row")),
                data.words(one.get("severity")) or "error",
                "ruff",
                data.words(one.get("code")) or "invalid-syntax",
            )
