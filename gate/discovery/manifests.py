"""Decides whether a manifest changed in the keys that matter."""

from collections.abc import Collection
from typing import Any

from gate.discovery.packages import canonical
from gate.formats import documents
from gate.model.change import Change


def keys_differ(change: Change, path: str, keys: tuple[str, ...], local_packages: Collection[str]) -> bool:
    """Whether any of `keys` differs between the sides, or either side is unreadable.

    The versions of `local_packages`, which are the repository's own, do not count.
    """
    if "*" in keys and (path in change.before) != (path in change.after):
        return True
    sides = []
    for snapshot in (change.before, change.after):
        content = snapshot.read(path)
        try:
            data = {} if content is None else documents.read("auto", path, content)
        except documents.Unreadable:
            return True
        sides.append([documents.lookup(without_versions(data, local_packages), key) for key in keys])
    return bool(sides[0] != sides[1])


def without_versions(data: Any, local_packages: Collection[str]) -> Any:
    if isinstance(data, list):
        return [without_versions(item, local_packages) for item in data]
    if not isinstance(data, dict):
        return data
    is_local = canonical(str(data.get("name"))) in local_packages
    return {
        key: without_versions(value, local_packages)
        for key, value in data.items()
        if not (is_local and key == "version")
    }
