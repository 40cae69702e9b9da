"""Functions for repository paths, which are relative, use forward slashes, and are "" for the root."""

import posixpath
from collections.abc import Iterator


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def name(path: str) -> str:
    return path.rpartition("/")[2]


def join(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def relative(path: str, folder: str) -> str:
    """`path` as it is written from `folder`."""
    if not folder:
        return path
    if path.startswith(folder + "/"):
        return path[len(folder) + 1 :]
    return posixpath.relpath("/" + path, "/" + folder)


def upwards(folder: str) -> list[str]:
    """The folder itself, then its ancestors."""
    return [folder, *ancestors(folder)]


def ancestors(path: str) -> Iterator[str]:
    """The folders that hold `path`, nearest first, ending with the root."""
    while path:
        path = parent(path)
        yield path
