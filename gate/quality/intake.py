"""Responses as `gate quality record` is given them."""

import datetime
import hashlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gate.config.schema import suggest
from gate.errors import GateError
from gate.model.clock import DAY
from gate.model.quality import KINDS, Counts, Response, Signals
from gate.quality.store import now
from gate.reports import json_stream, source

_NAMES = ("id", "session_id", "model_id", "provider_id")
_OTHERS = ("timestamp", "prompt", "response", "tokens_input", "tokens_output", "cost", "is_collaborative", "error")
_KEYS = (*_NAMES, *_OTHERS, "tools", "test_regressions", "diagnostics", "schema")
_LARGEST = 1 << 53
_EARLIEST = 10**11  # any smaller number is in seconds
_SHOWN = 10


class _Mistake(Exception):
    pass


def read(name: str, folder: Path) -> list[Response]:
    """One object, JSON Lines or a list. Any mistake refuses them all."""
    found, mistakes = [], []
    with source.opened(name, None if name == source.STDIN else folder / name) as given:
        for number, record in enumerate(_records(given), 1):
            try:
                found.append(_response(record))
            except _Mistake as mistake:
                mistakes.append(f"{given.name}: record {number}: {mistake}")
        if not (found or mistakes):
            raise given.refusal("it is empty", "Give one JSON object, or one on each line.")
    if mistakes:
        more = [f"... and {len(mistakes) - _SHOWN} more"] * (len(mistakes) > _SHOWN)
        raise GateError(
            "\n".join([*mistakes[:_SHOWN], *more]), "Nothing was recorded. Mend them, and record them all again."
        )
    return found


def hashed(text: str | None) -> str | None:
    return None if text is None else hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def storable(text: str) -> str:
    """JSON and command lines can carry half of a character, which SQLite cannot."""
    return text.encode(errors="backslashreplace").decode()


def _records(given: source.Source) -> Iterator[Any]:
    for document in json_stream.documents(given):
        yield from [document] if isinstance(document, dict) else document


def _response(record: Any) -> Response:
    record = _table(record, "it", _KEYS)
    if lacking := [key for key in _NAMES if record.get(key) in (None, "")]:
        raise _Mistake(f"it needs {', '.join(lacking)}")
    if odd := [key for key in _NAMES if type(record[key]) not in (str, int)]:
        raise _Mistake(f"{odd[0]} must be text")
    tools = _table(record.get("tools", {}), "tools", ("ok", "failed"))
    diagnostics = _table(record.get("diagnostics", {}), "diagnostics", ("before", "after"))
    if len(diagnostics) == 1:
        raise _Mistake("diagnostics needs both before and after")
    signals = Signals(
        _flag(record, "error", or_text=True),
        _count(tools, "ok", "tools.") or 0,
        _count(tools, "failed", "tools.") or 0,
        _count(record, "test_regressions") or 0,
        _counts(diagnostics, "before"),
        _counts(diagnostics, "after"),
    )
    name, session, model, provider = (storable(str(record[key])) for key in _NAMES)
    return Response(
        *(name, session, model, provider),
        timestamp=_timestamp(record.get("timestamp")),
        prompt_hash=_hash_of(record, "prompt"),
        response_hash=_hash_of(record, "response"),
        tokens_input=_count(record, "tokens_input"),
        tokens_output=_count(record, "tokens_output"),
        cost=_amount(record, "cost"),
        is_collaborative=_flag(record, "is_collaborative"),
        signals=signals,
    )


def _table(value: Any, what: str, keys: tuple[str, ...]) -> dict[str, Any]:
    """A misspelt signal would go unscored, so an unknown key is a mistake."""
    if not isinstance(value, dict):
        raise _Mistake(f"{what} must be an object")
    if unknown := [key for key in value if key not in keys]:
        raise _Mistake(f"{what} has an unknown key {unknown[0]!r}; {suggest(unknown[0], keys)}")
    return {key: one for key, one in value.items() if one is not None}


def _counts(diagnostics: dict[str, Any], side: str) -> Counts | None:
    if side not in diagnostics:
        return None
    table = _table(diagnostics[side], f"diagnostics.{side}", KINDS)
    return {kind: count for kind in KINDS if (count := _count(table, kind, f"diagnostics.{side}."))}


def _amount(table: dict[str, Any], key: str, where: str = "") -> float | None:
    value = table.get(key)
    if value is not None and not (type(value) in (int, float) and 0 <= value < _LARGEST):
        raise _Mistake(f"{where}{key} must be a number from 0 to 2^53")
    return value


def _count(table: dict[str, Any], key: str, where: str = "") -> int | None:
    value = _amount(table, key, where)
    if value is not None and value != int(value):
        raise _Mistake(f"{where}{key} must be a whole number")
    return None if value is None else int(value)


def _flag(record: dict[str, Any], key: str, or_text: bool = False) -> bool:
    """`error` may be the error itself."""
    value = record.get(key, False)
    is_a_word = isinstance(value, str) and value.strip().lower() in ("true", "false")
    if is_a_word or not (value in (0, 1) or (or_text and isinstance(value, str | dict))):
        raise _Mistake(f"{key} must be true or false, without quotes")
    return bool(value)


def _hash_of(record: dict[str, Any], key: str) -> str | None:
    if not isinstance(record.get(key, ""), str):
        raise _Mistake(f"{key} must be text")
    return hashed(record.get(key))


def _timestamp(value: Any) -> int | None:
    """One without a zone is in UTC."""
    if value is None:
        return None
    try:
        if isinstance(value, str) and not (value.isdigit() and len(value) > len("20260101")):
            moment = datetime.datetime.fromisoformat(value.strip())
            value = moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp() * 1000
        milliseconds = float(value)
    except (ValueError, TypeError, OverflowError):
        milliseconds = math.nan
    if not _EARLIEST <= milliseconds <= now() + DAY:
        raise _Mistake("timestamp must be ISO 8601 or epoch milliseconds (not seconds), and not in the future")
    return round(milliseconds)
