"""cargo's --message-format json, from check, build and clippy."""

from collections.abc import Iterator
from typing import Any

from gate.model.remark import Remark
from gate.reports import data


def recognises(document: Any) -> bool:
    return data.words(data.at(document, "reason")).startswith(("compiler-", "build-"))


def read(documents: Iterator[Any]) -> Iterator[Remark]:
    seen: set[tuple[str, ...]] = set()  # --all-targets repeats each one
    success, errors = None, 0
    for document in documents:
        success = data.at(document, "success") if data.at(document, "reason") == "build-finished" else None
        message = data.at(document, "message")
        span = next((one for one in data.each(data.at(message, "spans")) if data.at(one, "is_primary")), None)
        text, level = data.words(data.at(message, "message")), data.words(data.at(message, "level"))
        place = tuple(data.words(data.at(span, key)) for key in ("file_name", "line_start", "column_start"))
        if span and (text, *place) not in seen:
            seen.add((text, *place))
            errors += level.startswith("error")
            code = data.words(data.at(message, "code", "code")) or None
            label = data.words(span.get("label"))
            yield Remark(text, place[0], data.line_number(place[1]), level, "cargo", code, label)
    if success is None:
        raise data.Misshapen("it is cut short: there is no build-finished message")
    if success is False and not errors:
        raise data.Misshapen("the build failed, and no diagnostic says where")
