"""Reads and validates the JSON that `gate quality record` is given."""

import datetime
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gate.config.schema import suggest
from gate.errors import GateError
from gate.model.clock import DAY_MILLISECONDS
from gate.model.quality import KINDS, Counts, Response, Signals
from gate.quality.store import now
from gate.quality.strings import hashed, storable
from gate.reports import json_stream, source

_JsonObject = dict[str, Any]

_REQUIRED_KEYS = ("id", "session_id", "model_id", "provider_id")
_OPTIONAL_KEYS = (
    "timestamp",
    "prompt",
    "response",
    "tokens_input",
    "tokens_output",
    "cost",
    "is_collaborative",
    "error",
    "tools",
    "test_regressions",
    "diagnostics",
    "schema",
)
_LARGEST_NUMBER = 2**53
_EARLIEST_TIMESTAMP = 10**11  # in 1973; a smaller number was surely meant as seconds
_MOST_PROBLEMS = 10


class _InvalidRecord(Exception):
    pass


def read(name: str, folder: Path) -> list[Response]:
    """Read one object, a list of them, or JSON Lines. If any record is invalid, all are refused."""
    responses = []
    problems = []
    with source.opened(name, None if name == source.STDIN else folder / name) as file:
        for number, record in enumerate(_records(file), 1):
            try:
                responses.append(_response(record))
            except _InvalidRecord as problem:
                problems.append(f"{file.name}: record {number}: {problem}")
        if not responses and not problems:
            raise file.refusal("it is empty", "Give one JSON object, or one on each line.")
    if problems:
        lines = problems[:_MOST_PROBLEMS]
        if len(problems) > len(lines):
            lines.append(f"... and {len(problems) - len(lines)} more")
        raise GateError("\n".join(lines), "Nothing was recorded. Fix these records, and record them all again.")
    return responses


def _records(file: source.Source) -> Iterator[Any]:
    for document in json_stream.documents(file):
        if isinstance(document, dict):
            yield document
        else:
            yield from document


def _response(value: Any) -> Response:
    record = _object(value, "it", _REQUIRED_KEYS + _OPTIONAL_KEYS)
    if missing := [key for key in _REQUIRED_KEYS if record.get(key, "") == ""]:
        raise _InvalidRecord(f"it needs {', '.join(missing)}")
    return Response(
        id=_identifier(record, "id"),
        session_id=_identifier(record, "session_id"),
        model_id=_identifier(record, "model_id"),
        provider_id=_identifier(record, "provider_id"),
        signals=_signals(record),
        timestamp=_timestamp(record.get("timestamp")),
        prompt_hash=_hash_of(record, "prompt"),
        response_hash=_hash_of(record, "response"),
        tokens_input=_whole_number(record, "tokens_input"),
        tokens_output=_whole_number(record, "tokens_output"),
        cost=_number(record, "cost"),
        is_collaborative=_flag(record, "is_collaborative"),
    )


def _signals(record: _JsonObject) -> Signals:
    tools = _object(record.get("tools", {}), "tools", ("ok", "failed"))
    diagnostics = _object(record.get("diagnostics", {}), "diagnostics", ("before", "after"))
    if len(diagnostics) == 1:
        raise _InvalidRecord("diagnostics needs both before and after")
    return Signals(
        error=_has_error(record),
        tools_ok=_whole_number(tools, "ok", prefix="tools.") or 0,
        tools_failed=_whole_number(tools, "failed", prefix="tools.") or 0,
        test_regressions=_whole_number(record, "test_regressions") or 0,
        before=_diagnostic_counts(diagnostics, "before"),
        after=_diagnostic_counts(diagnostics, "after"),
    )


def _object(value: Any, name: str, known_keys: tuple[str, ...]) -> _JsonObject:
    """Return it without its nulls. An unknown key is refused, because a misspelt signal would go unscored."""
    if not isinstance(value, dict):
        raise _InvalidRecord(f"{name} must be an object")
    for key in value:
        if key not in known_keys:
            raise _InvalidRecord(f"{name} has an unknown key {key!r}; {suggest(key, known_keys)}")
    return {key: item for key, item in value.items() if item is not None}


def _identifier(record: _JsonObject, key: str) -> str:
    if type(record[key]) not in (str, int):
        raise _InvalidRecord(f"{key} must be text")
    return storable(str(record[key]))


def _diagnostic_counts(diagnostics: _JsonObject, side: str) -> Counts | None:
    if side not in diagnostics:
        return None
    stated = _object(diagnostics[side], f"diagnostics.{side}", KINDS)
    counts = {kind: _whole_number(stated, kind, prefix=f"diagnostics.{side}.") for kind in KINDS}
    return {kind: count for kind, count in counts.items() if count}


def _number(parent: _JsonObject, key: str, prefix: str = "") -> float | None:
    value = parent.get(key)
    if value is not None and not (type(value) in (int, float) and 0 <= value < _LARGEST_NUMBER):
        raise _InvalidRecord(f"{prefix}{key} must be a number from 0 to 2^53")
    return value


def _whole_number(parent: _JsonObject, key: str, prefix: str = "") -> int | None:
    value = _number(parent, key, prefix)
    if value is None:
        return None
    if value != int(value):
        raise _InvalidRecord(f"{prefix}{key} must be a whole number")
    return int(value)


def _flag(record: _JsonObject, key: str) -> bool:
    value = record.get(key, False)
    if value not in (True, False):
        raise _InvalidRecord(f"{key} must be true or false, without quotes")
    return bool(value)


def _has_error(record: _JsonObject) -> bool:
    """`error` is a flag, or the error itself as text or an object. A quoted "false" must not count as an error."""
    value = record.get("error")
    is_message = isinstance(value, str) and value.strip().lower() not in ("true", "false")
    if is_message or isinstance(value, dict):
        return bool(value)
    return _flag(record, "error")


def _hash_of(record: _JsonObject, key: str) -> str | None:
    if not isinstance(record.get(key, ""), str):
        raise _InvalidRecord(f"{key} must be text")
    return hashed(record.get(key))


def _timestamp(value: Any) -> int | None:
    if value is None:
        return None
    try:
        milliseconds = _milliseconds(value)
    except (ValueError, TypeError, OverflowError):
        milliseconds = math.nan
    if not _EARLIEST_TIMESTAMP <= milliseconds <= now() + DAY_MILLISECONDS:
        raise _InvalidRecord("timestamp must be ISO 8601 or epoch milliseconds (not seconds), and not in the future")
    return round(milliseconds)


def _milliseconds(value: Any) -> float:
    """Eight digits in quotes are a date, and more are a number. A time without a zone is in UTC."""
    if not isinstance(value, str) or (value.isdigit() and len(value) > len("20260101")):
        return float(value)
    time = datetime.datetime.fromisoformat(value.strip())
    return time.replace(tzinfo=time.tzinfo or datetime.UTC).timestamp() * 1000
