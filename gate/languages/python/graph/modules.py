"""Finding the files that importing a dotted name may run."""

import sys
from collections.abc import Collection, Iterable, Iterator

from gate.model import paths

SUFFIXES = (".py", ".pyi")


class Modules:
    """sys.path is not known without running the project, so every folder that could be on it counts.

    A module's stem is its path without the suffix, and a package's stem is its folder.
    """

    def __init__(self, files: Iterable[str], packages: Collection[str], roots: Collection[str], anywhere: bool) -> None:
        """`packages` are the folders with an __init__.py on both sides, and `roots` those known to be on sys.path.

        With `anywhere`, the project edits sys.path, so even a package's folder may be on it.
        """
        self._packages, self._roots = packages, roots
        self._files_by_stem: dict[str, list[str]] = {}
        self._folders: set[str] = set()
        self._homes: dict[str, set[str]] = {}  # for each top-level name, the folders from which it can be imported
        self._homes_in_packages: dict[str, set[str]] = {}  # these count only for a name that has no other home
        self._resolved: dict[str, tuple[str, ...]] = {}
        for path in files:
            stem = path.rpartition(".")[0].removesuffix("/__init__")
            self._files_by_stem.setdefault(stem, []).append(path)
            self._folders.update(paths.ancestors(path))
        for stem in {*self._files_by_stem, *self._folders} - {""}:
            home, _, name = stem.rpartition("/")
            if home not in packages or home in roots:
                self._homes.setdefault(name, set()).add(home)
            elif anywhere and name not in sys.stdlib_module_names:
                self._homes_in_packages.setdefault(name, set()).add(home)

    def resolve(self, name: str, importer: str) -> tuple[str, ...]:
        """The files along `name`, as far as it names modules."""
        if name.startswith("."):
            home, parts = _relative_start(name, importer)
            return tuple(self._files_along(home, parts))
        if name not in self._resolved:
            parts = name.split(".")
            homes = self._homes_of(parts[0])
            self._resolved[name] = tuple(file for home in homes for file in self._files_along(home, parts))
        return self._resolved[name]

    def stems(self, name: str, importer: str) -> list[str]:
        """How the paths would start of the modules whose names start with `name`."""
        if name.startswith("."):
            home, parts = _relative_start(name, importer)
            return [f"{home}/{'/'.join(parts)}".lstrip("/")]
        first_part, dot, _ = name.partition(".")
        if dot:
            homes = self._homes_of(first_part)
        else:  # Even the top-level name may be incomplete.
            homes = {home for top, folders in self._homes.items() if top.startswith(name) for home in folders}
        return [f"{home}/{name.replace('.', '/')}".lstrip("/") for home in homes]

    def package_of(self, name: str) -> list[str]:
        """The folders that `name` would be, if it is a package."""
        parts = name.split(".")
        return [paths.join(home, "/".join(parts)) for home in self._homes_of(parts[0])]

    def missing(self, name: str, importer: str) -> str | None:
        """The stem that an import expects, if it is certainly of the project's own code and there is no such module."""
        if name.startswith("."):
            home, parts = _relative_start(name, importer)
            return self._first_missing(home, parts)
        parts = name.split(".")
        importers_home = next(
            folder for folder in paths.ancestors(importer) if not folder or folder not in self._packages
        )
        homes = sorted(home for home in self._homes.get(parts[0], ()) if home in self._roots or home == importers_home)
        if not any(paths.join(home, parts[0]) in self._packages for home in homes):
            return None  # An installed package may have that name.
        stems = [self._first_missing(home, parts) for home in homes]
        return stems[0] if all(stems) else None

    def _homes_of(self, top_level_name: str) -> Collection[str]:
        return self._homes.get(top_level_name) or self._homes_in_packages.get(top_level_name) or ()

    def _files_along(self, stem: str, parts: list[str]) -> Iterator[str]:
        if not parts:
            yield from self._files_by_stem.get(stem or "__init__", ())
        for part in parts:
            stem = f"{stem}/{part}" if stem else part
            yield from self._files_by_stem.get(stem, ())
            if stem not in self._folders:
                return

    def _first_missing(self, stem: str, parts: list[str]) -> str | None:
        for part in parts:
            stem = f"{stem}/{part}" if stem else part
            if stem not in self._folders:
                return None if stem in self._files_by_stem else stem
        return None


def _relative_start(name: str, importer: str) -> tuple[str, list[str]]:
    """The folder that the leading dots of a relative name lead to, and the parts after them."""
    rest = name.lstrip(".")
    folder = importer
    for _ in range(len(name) - len(rest)):
        folder = paths.parent(folder)
    return folder, rest.split(".") if rest else []
