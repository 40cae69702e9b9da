"""Reads values out of an agent's JSON. Its shape changes between versions, so a value of the wrong type is absent."""

from typing import Any

from gate.formats.documents import at
from gate.quality.strings import storable

_LARGEST_AMOUNT = 2**48


def text(payload: Any, *keys: str) -> str:
    value = at(payload, *keys)
    return storable(value) if isinstance(value, str) else ""


def amount(payload: Any, *keys: str) -> float:
    value = at(payload, *keys)
    return value if type(value) in (int, float) and 0 <= value < _LARGEST_AMOUNT else 0


def items(payload: Any, *keys: str) -> list[Any]:
    value = at(payload, *keys)
    return value if isinstance(value, list) else []
