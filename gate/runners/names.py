"""Whether a test fails only for a name that the change took away, by the words of its failure."""

import re
from collections.abc import Collection, Iterable, Mapping

from gate.model.change import Change

_NAME = re.compile(r"[A-Za-z_$][\w$]*")


def removed_names(change: Change, code: Collection[str], tests: Iterable[bytes | None]) -> frozenset[str]:
    """Those that the changed code had and no longer has, and that the base's changed tests use."""
    before, after = (_names(map(side.read, code)) for side in (change.before, change.after))
    return frozenset((before - after) & _names(tests))


def missing_name(message: str, removed: Collection[str], patterns: Mapping[str, str]) -> str | None:
    lines = (line for line in message.split("\n") if removed and any(re.search(one, line) for one in patterns.values()))
    return next((name for line in lines for name in _NAME.findall(line) if name in removed), None)


def _names(sources: Iterable[bytes | None]) -> set[str]:
    return {name for source in sources for name in _NAME.findall((source or b"").decode(errors="replace"))}
