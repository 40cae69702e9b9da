"""Paths as tools write them, made comparable: two sides may have run in different folders."""

import posixpath
import re
from collections.abc import Collection, Iterable
from itertools import product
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
    old, new = _absolute(before), _absolute(after)
    if not old and not new:
        return {}, {}

    def fit(candidates: tuple[str, str]) -> tuple[int, int]:
        """How many files the sides share under these two roots. Among equals, shorter roots are better."""
        old_files = {_under(old.get(path, path), candidates[0]) for path in before}
        new_files = {_under(new.get(path, path), candidates[1]) for path in after}
        return len(old_files & new_files), -len("".join(candidates))

    old_root, new_root = max(product(_possible_roots(old.values()), _possible_roots(new.values())), key=fit)
    shared_files, _ = fit((old_root, new_root))
    if not shared_files or old_root == new_root:
        old_root = new_root = root
    # Where both sides are absolute and the later one is in the repository, its paths are given from there.
    prefix = paths.relative(new_root, root) if old and new and new_root.startswith(root + "/") else ""
    return (
        {written: posixpath.join(prefix, _under(path, old_root)) for written, path in old.items()},
        {written: posixpath.join(prefix, _under(path, new_root)) for written, path in new.items()},
    )


def _absolute(written: Iterable[str]) -> dict[str, str]:
    """The absolute ones among these paths, each with its tidy form."""
    return {path: tidied for path in written if (tidied := tidy(path)).startswith("/")}


def _possible_roots(absolute: Iterable[str]) -> list[str]:
    """The folders that hold them all, where "" leaves a path as it is."""
    folders = [paths.parent(path) or "/" for path in absolute]
    deepest = posixpath.commonpath(folders).rstrip("/") if folders else ""
    return paths.upwards(deepest)


def _under(path: str, folder: str) -> str:
    return path[len(folder) + 1 :] if folder and path.startswith(folder + "/") else path
