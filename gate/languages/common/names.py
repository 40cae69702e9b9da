"""Tells from the words of its failure whether a test fails only because the change removed a name that it uses."""

import re
from collections.abc import Collection, Iterable, Mapping

from gate.model.change import Change

_NAME = re.compile(r"[A-Za-z_$][\w$]*")


def removed_names(change: Change, code: Collection[str], test_sources: Iterable[bytes | None]) -> frozenset[str]:
    """The names that the files in `code` had and no longer have, and that the given tests use."""
    before = _names_in(change.before.read(path) for path in code)
    after = _names_in(change.after.read(path) for path in code)
    return frozenset((before - after) & _names_in(test_sources))


def missing_name(message: str, removed: Collection[str], patterns: Mapping[str, str]) -> str | None:
    """The first removed name on a line of `message` which says, by one of `patterns`, that a name does not exist."""
    if not removed:
        return None
    for line in message.split("\n"):
        if any(re.search(pattern, line) for pattern in patterns.values()):
            for name in _NAME.finditer(line):
                if name[0] in removed:
                    return name[0]
    return None


def _names_in(sources: Iterable[bytes | None]) -> set[str]:
    return {name for source in sources if source for name in _NAME.findall(source.decode(errors="replace"))}
