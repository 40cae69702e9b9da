"""Tells the edits to manifests and settings that can matter only to their readers, by the rules in `radius.harmless`.

Paths here are from the folder of the file's package.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

from gate.model.globs import Globs
from gate.model.radius_settings import HarmlessSettings

Rules = Mapping[str, HarmlessSettings]

_BELOW = "\0"  # joins the keys on the way to a value, since a key may have dots in it
_REMOVED = object()


def of_whole_file(path: str, rules: Rules) -> list[str]:
    """The names of the rules by which any edit to this file is harmless."""
    return [name for name, rule in rules.items() if path in _anchored(rule.files.patterns)]


def of_lockfile(path: str, rules: Rules) -> list[str]:
    """The names of the rules by which the repository's own versions are harmless in this file."""
    return [name for name, rule in rules.items() if path in _anchored(rule.locks.patterns)]


def keys_of(path: str, rules: Rules) -> dict[str, tuple[str, ...]]:
    """The harmless keys of a file, by the name of their rule."""
    found = {
        name: tuple(key for pattern, keys in rule.keys.items() if path in _anchored((pattern,)) for key in keys)
        for name, rule in rules.items()
    }
    return {name: keys for name, keys in found.items() if keys}


def of_edit(old: Any, new: Any, keys: Mapping[str, tuple[str, ...]]) -> list[str] | None:
    """The names of the rules whose `keys` differ between two documents. None if anything else differs too."""

    def same_without(names: Iterable[str]) -> bool:
        pattern = _pattern_of(tuple(key for name in names for key in keys[name]))
        # Unlike ==, this tells 1 from true, and notices the order of keys, which some tools go by.
        return repr(_without(old, pattern)) == repr(_without(new, pattern))

    if not same_without(keys):
        return None
    return [name for name in keys if not same_without(other for other in keys if other != name)]


def other_key(old: Any, new: Any, keys: Mapping[str, tuple[str, ...]]) -> str:
    """The first key that differs and is not among `keys`, as far down as both documents have a table."""
    pattern = _pattern_of(tuple(key for of_rule in keys.values() for key in of_rule))
    old, new = _without(old, pattern), _without(new, pattern)
    way = []
    while isinstance(old, dict) and isinstance(new, dict):
        key = next((key for key in (*new, *old) if repr(old.get(key)) != repr(new.get(key))), None)
        if key is None:
            break
        way.append(str(key))
        old, new = old.get(key), new.get(key)
    return ".".join(way)


def reading_code(rules: Collection[HarmlessSettings]) -> tuple[str, str]:
    """Two patterns: for code that imports or uses one of the rules' tools, and for a string that starts one."""
    tools = _any_of(tool for rule in rules for tool in rule.read_by)
    imports = rf"""\b(?:import|from|require)[\s("']+{tools}(?!\w)"""
    uses = "|".join([imports, *(rule.mentions for rule in rules if rule.mentions)])
    return uses, rf"""(?:["'`](?:[^\s"']*/)?|(?:-m|run|uvx|npx|&&) ){tools}[\s"'`]"""


def naming_code(names: Iterable[str]) -> str:
    """A pattern for one of these as a string of its own, or as a part of a path."""
    name = _any_of(names)
    return rf"""["'`/]{name}["'`/]|\s{name}/"""


def plugin_option(rules: Collection[HarmlessSettings]) -> str:
    """A pattern for the option with which a test runner's plugin is told to start one of the rules' tools."""
    return rf"--{_any_of(tool for rule in rules for tool in rule.read_by)}\b"


def _any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, words)) or '(?!)'})"


@cache
def _anchored(patterns: tuple[str, ...]) -> Globs:
    """A namesake in a folder further down is a template or a test's data, so each pattern starts at the package."""
    return Globs(tuple(re.sub(r"^(!?)/?", r"\1/", pattern) for pattern in patterns))


@cache
def _pattern_of(keys: tuple[str, ...]) -> re.Pattern[str]:
    escaped = (re.escape(key).replace(r"\.", f"[.{_BELOW}]").replace(r"\*", f"[^{_BELOW}]*") for key in keys)
    return re.compile(f"{_BELOW}(?:{'|'.join(escaped) or '(?!)'})")


def _without(value: Any, keys: re.Pattern[str], place: str = "") -> Any:
    """A table or a list goes too if it held nothing else. One that was empty before stays, as it may be a switch."""
    if keys.fullmatch(place):
        return _REMOVED
    kept: Any
    if isinstance(value, dict):
        items = ((key, _without(item, keys, f"{place}{_BELOW}{key}")) for key, item in value.items())
        kept = {key: item for key, item in items if item is not _REMOVED}
    elif isinstance(value, list):
        kept = [item for item in (_without(item, keys, place) for item in value) if item is not _REMOVED]
    else:
        return value
    return _REMOVED if place and value and not kept else kept
