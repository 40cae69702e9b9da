"""Reading back what gate stored."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin

_LARGEST = 1 << 35  # as seconds, still a date on either side of 1970


def known(kind: Any, found: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that are fields of the dataclass `kind`. A later gate may have added others."""
    return {field.name: found[field.name] for field in fields(kind) if field.name in found}


def fits(value: Any, kind: Any) -> bool:
    """Whether a value that came from elsewhere is what its annotation says."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return any(fits(value, one) for one in inner)
    if origin is Mapping:
        return isinstance(value, Mapping) and all(fits(key, inner[0]) and fits(value[key], inner[1]) for key in value)
    if origin in (tuple, frozenset):
        return isinstance(value, origin) and all(fits(one, inner[0]) for one in value)  # none here mixes types
    if kind in (int, float):
        return isinstance(value, int | kind) and abs(value) < _LARGEST
    parts = fields(kind) if is_dataclass(kind) else ()
    return isinstance(value, kind) and all(fits(getattr(value, part.name), part.type) for part in parts)
