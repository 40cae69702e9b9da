"""Whether a manifest changed in the keys that matter."""

from collections.abc import Collection
from typing import Any

from gate.discovery.packages import canonical
from gate.formats import documents
from gate.model.change import Change


def keys_differ(change: Change, path: str, keys: tuple[str, ...], own: Collection[str]) -> bool:
    """`own` names the repository's packages, whose versions do not count. An unreadable side differs."""
    if "*" in keys and (path in change.before) != (path in change.after):
        return True
    sides = []
    for snapshot in (change.before, change.after):
        content = snapshot.read(path)
        try:
            data = {} if content is None else documents.read("auto", path, content)
        except documents.Unreadable:
            return True
        sides.append([documents.lookup(_without_versions(data, own), key) for key in keys])
    return bool(sides[0] != sides[1])


def _without_versions(data: Any, own: Collection[str]) -> Any:
    if isinstance(data, list):
        return [_without_versions(item, own) for item in data]
    if not isinstance(data, dict):
        return data
    ours = canonical(str(data.get("name"))) in own
    return {key: _without_versions(value, own) for key, value in data.items() if not (ours and key == "version")}
