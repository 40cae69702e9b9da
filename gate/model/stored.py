"""Reads back short-lived state that was saved under its own field names. Lasting formats have explicit keys instead."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any


def known(kind: Any, found: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that are fields of the dataclass `kind`. A later gate may have added others."""
    return {field.name: found[field.name] for field in fields(kind) if field.name in found}
