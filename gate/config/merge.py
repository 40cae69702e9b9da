"""Merges one configuration file over those beneath it."""

import typing
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from gate.formats.yaml import Where
from gate.model.config import Config


def merge(lower: Mapping[str, Any], upper: Mapping[str, Any], where: Where = ()) -> dict[str, Any]:
    """Mappings merge key by key, except for `when`. Any other value replaces the one beneath it.

    `false` removes an entry, and a key with no value changes nothing.
    """
    merged = dict(lower)
    for key, value in upper.items():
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
        if is_dataclass(kind):
            kind = next((field.type for field in fields(kind) if field.name == key), None)
        elif typing.get_origin(kind) is Mapping:
            kind = typing.get_args(kind)[1]
        else:
            return False
    return kind is bool
