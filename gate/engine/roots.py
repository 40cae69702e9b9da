"""Paths as tools write them, made comparable: two sides may have run in different folders."""

import posixpath
import re
from collections.abc import Collection, Iterable
from urllib.parse import unquote

from gate.model import paths


def tidy(path: str) -> str:
    """With forward slashes, and without file://, ./ or a trailing slash."""
    if path.startswith("file:"):
        path = unquote(re.sub(r"^file:(//[^/]*)?", "", path), errors="surrogateescape")
    path = re.sub(r"^/?([A-Za-z]):/", lambda drive: f"/{drive[1].upper()}:/", path.replace("\\", "/"))
    return posixpath.normpath(path) if path else ""


def line_up(before: Collection[str], after: Collection[str], root: str) -> tuple[dict[str, str], dict[str, str]]:
    """New names for the absolute paths of each side: equal for one file, and relative where its root can be told."""
    old, new = ({path: tidied for path in side if (tidied := tidy(path)).startswith("/")} for side in (before, after))
    if not old and not new:
        return {}, {}

    def shared(homes: tuple[str, str]) -> tuple[int, int]:
        left = {_under(old.get(path, path), homes[0]) for path in before}
        right = {_under(new.get(path, path), homes[1]) for path in after}
        return len(left & right), -len("".join(homes))

    homes = max(((one, other) for one in _homes(old.values()) for other in _homes(new.values())), key=shared)
    if not shared(homes)[0] or homes[0] == homes[1]:
        homes = root, root
    # Where both sides are absolute and the later one is in the repository, its paths are given from there.
    prefix = paths.relative(homes[1], root) if old and new and homes[1].startswith(root + "/") else ""
    old_names, new_names = (
        {path: posixpath.join(prefix, _under(tidied, home)) for path, tidied in side.items()}
        for side, home in zip((old, new), homes, strict=True)
    )
    return old_names, new_names


def _homes(absolute: Iterable[str]) -> list[str]:
    """The folders that hold them all, where "" leaves a path as it is."""
    folders = [paths.parent(path) or "/" for path in absolute]
    deepest = posixpath.commonpath(folders).rstrip("/") if folders else ""
    return paths.upwards(deepest)


def _under(path: str, folder: str) -> str:
    return path[len(folder) + 1 :] if folder and path.startswith(folder + "/") else path
