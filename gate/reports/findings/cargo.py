"""Reads cargo's --message-format json, from check, build and clippy."""

from collections.abc import Iterator
from typing import Any

from gate.model.diagnostic import Diagnostic
from gate.reports import data


def recognises(document: Any) -> bool:
    return data.text_at(document, "reason").startswith(("compiler-", "build-"))


def read(documents: Iterator[Any]) -> Iterator[Diagnostic]:
    seen: set[tuple[str, ...]] = set()  # --all-targets repeats each diagnostic
    last = None
    has_error = False
    for document in documents:
        last = document
        diagnostic = data.at(document, "message")
        span = next((span for span in data.items(data.at(diagnostic, "spans")) if data.at(span, "is_primary")), None)
        message, level = data.text_at(diagnostic, "message"), data.text_at(diagnostic, "level")
        path, line = data.text_at(span, "file_name"), data.text_at(span, "line_start")
        key = (message, path, line, data.text_at(span, "column_start"))
        if span is None or key in seen:
            continue
        seen.add(key)
        has_error = has_error or level.startswith("error")
        yield Diagnostic(
            message,
            path,
            data.line_number(line),
            severity=level,
            tool="cargo",
            code=data.text_at(diagnostic, "code", "code") or None,
            detail=data.text_at(span, "label"),
        )
    success = data.at(last, "success")
    if data.at(last, "reason") != "build-finished" or success is None:
        raise data.Malformed("it is cut short: there is no build-finished message")
    if success is False and not has_error:
        raise data.Malformed("the build failed, and no diagnostic says where")
