"""Laying one configuration over another."""

import typing
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from gate.formats.yaml import Where
from gate.model.config import Config


def merge(under: Mapping[str, Any], over: Mapping[str, Any], where: Where = ()) -> dict[str, Any]:
    """Mappings merge key by key; lists and `when` replace; `false` removes; an empty section changes nothing."""
    merged = dict(under)
    for key, value in over.items():
        if value is False and not _is_a_switch((*where, key)):
            merged.pop(key, None)
        elif isinstance(value, dict) and key != "when":
            old = merged.get(key)
            merged[key] = merge(old if isinstance(old, dict) else {}, value, (*where, key))
        elif value is not None:
            merged[key] = value
    return merged


def _is_a_switch(where: Where) -> bool:
    """Whether `false` there is a setting's value, and not a request to remove it."""
    kind: Any = Config
    for key in where:
        inner = typing.get_args(kind)[1:] if typing.get_origin(kind) is Mapping else ()
        own = (one.type for one in fields(kind) if one.name == key) if is_dataclass(kind) else inner
        kind = next(iter(own), None)
    return kind is bool
