"""Finding the repository's file for a path that a tool or a reviewer wrote."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property

from gate.engine.roots import tidy
from gate.model import paths


def file_among(group: str, folder: str, exists: Callable[[str], bool]) -> str | None:
    """The file that the first part of a case's id stands for. pytest writes a dotted module, then classes."""
    parts = group.split(".") if re.fullmatch(r"\w+(\.\w+){0,20}", group) else []
    modules = ("/".join(parts[:end]) + ".py" for end in range(len(parts), 0, -1))
    candidates = (path for name in (group, *modules) for path in (paths.join(folder, name), name))
    return next((path for path in candidates if not path.startswith(("/", "..")) and exists(path)), None)


@dataclass
class Anchors:
    files: Collection[str]
    root: str
    folder: str = ""  # where the tool ran, from the root
    _known: dict[str, str] = field(default_factory=dict)

    def __call__(self, written: str) -> str:
        """A path that names no file of the repository is only tidied."""
        if written not in self._known:
            self._known[written] = written if written in self.files and not self.folder else self._find(tidy(written))
        return self._known[written]

    def _find(self, path: str) -> str:
        if path.startswith(self.root + "/") and (inside := paths.relative(path, self.root)) in self.files:
            return inside
        if path.startswith("/"):  # in another checkout, as on a CI machine
            parts = path.split("/")
            tails = ("/".join(parts[start:]) for start in range(1, len(parts)))
            found = (one for tail in tails for one in (paths.join(self.folder, tail), tail) if one in self.files)
            return next(found, None) or self._by_ending(path) or path.removeprefix(self.root + "/")
        as_in_a_diff = path[2:] if path.startswith(("a/", "b/")) else path
        candidates = (paths.join(self.folder, path), path, as_in_a_diff)
        return next((one for one in candidates if one in self.files), None) or self._by_ending("/" + path) or path

    def _by_ending(self, path: str) -> str | None:
        """A tool that ran in a package names files from there."""
        found = [file for file in self._by_name.get(paths.name(path), ()) if f"/{file}".endswith(path)]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        named: dict[str, list[str]] = {}
        for file in self.files:
            named.setdefault(paths.name(file), []).append(file)
        return named
