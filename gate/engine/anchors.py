"""Finding the repository's file for a path that a tool or a reviewer wrote."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from gate.engine.roots import tidy
from gate.model import paths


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
            in_this_checkout = (file for tail in tails for file in (paths.join(self.folder, tail), tail))
            return self._first_known(in_this_checkout) or self._by_ending(path) or path.removeprefix(self.root + "/")
        as_in_a_diff = path[2:] if path.startswith(("a/", "b/")) else path
        candidates = (paths.join(self.folder, path), path, as_in_a_diff)
        return self._first_known(candidates) or self._by_ending("/" + path) or path

    def _first_known(self, candidates: Iterable[str]) -> str | None:
        return next((path for path in candidates if path in self.files), None)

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
