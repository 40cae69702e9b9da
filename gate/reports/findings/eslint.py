"""ESLint's --format json."""

from collections.abc import Iterator
from typing import Any

from gate.model.remark import Remark
from gate.reports import data


def recognises(document: Any) -> bool:
    return data.at(data.first(_files(document)), "filePath") is not None


def read(documents: Iterator[Any]) -> Iterator[Remark]:
    for document in documents:
        for file in data.records(_files(document), "files"):
            for one in data.records(file.get("messages"), "messages"):
                yield Remark(
                    data.words(one.get("message")),
                    data.words(file.get("filePath")),
                    data.line_number(one.get("line")),
                    "warning" if one.get("severity") == 1 else "error",
                    "eslint",
                    data.words(one.get("ruleId")) or None,
                )


def _files(document: Any) -> Any:
    return data.at(document, "results") or document  # json-with-metadata
