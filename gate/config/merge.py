"""Laying one configuration over another."""

from collections.abc import Mapping
from typing import Any

from gate.formats.yaml import Where

# Where `false` is a setting's value and not a request to remove it.
_SWITCHES = frozenset(
    {
        "flag",
        "trailer",
        "fallback",
        "code",
        "tests",
        "dependencies",
        "widens",
        "focus",
        "required",
        "nested",
        "default",
        "steps",
        "in_scripts",
        "enabled",
        "logging",
        "check_on_stop",
    }
)
_NAMED = frozenset(
    {
        "rules",
        "waivers",
        "allowances",
        "commands",
        "classifiers",
        "stages",
        "sources",
        "edges",
        "entry_points",
        "probes",
    }
)


def merge(under: Mapping[str, Any], over: Mapping[str, Any], where: Where = ()) -> dict[str, Any]:
    """Mappings merge key by key; lists and `when` replace; `false` removes; an empty section changes nothing."""
    merged = dict(under)
    for key, value in over.items():
        if value is False and (key not in _SWITCHES or (where[-1:] and where[-1] in _NAMED)):
            merged.pop(key, None)
        elif isinstance(value, dict) and key != "when":
            old = merged.get(key)
            merged[key] = merge(old if isinstance(old, dict) else {}, value, (*where, key))
        elif value is not None:
            merged[key] = value
    return merged
