"""From a dotted name to the files that importing it may run."""

import sys
from collections.abc import Collection, Iterable, Iterator

from gate.model import paths

SUFFIXES = (".py", ".pyi")


class Modules:
    """sys.path is not known without running the project, so every folder that could be on it counts."""

    def __init__(self, files: Iterable[str], packages: Collection[str], roots: Collection[str], anywhere: bool) -> None:
        """`packages` have an __init__.py on both sides. With `anywhere`, even they may be on sys.path."""
        self._files: dict[str, list[str]] = {}  # a module's path without its suffix
        self._homes: dict[str, set[str]] = {}  # a top-level name to the folders that offer it
        self._inner: dict[str, set[str]] = {}
        self._packages, self._roots = packages, roots
        self._folders: set[str] = set()
        self._resolved: dict[str, tuple[str, ...]] = {}
        for path in files:
            self._files.setdefault(path.rpartition(".")[0].removesuffix("/__init__"), []).append(path)
            self._folders.update(paths.ancestors(path))
        for stem in {*self._files, *self._folders} - {""}:
            home, _, name = stem.rpartition("/")
            if home not in packages or home in roots:
                self._homes.setdefault(name, set()).add(home)
            elif anywhere and name not in sys.stdlib_module_names:
                self._inner.setdefault(name, set()).add(home)

    def resolve(self, name: str, importer: str) -> tuple[str, ...]:
        """The files along `name`, as far as it names modules."""
        if name.startswith("."):
            return tuple(self._along(*self._anchor(name, importer)))
        if name not in self._resolved:
            parts = name.split(".")
            self._resolved[name] = tuple(file for home in self._offering(parts[0]) for file in self._along(home, parts))
        return self._resolved[name]

    def stems(self, name: str, importer: str) -> list[str]:
        """Where the module or the start of a module's name would be, as paths without a suffix."""
        if name.startswith("."):
            home, parts = self._anchor(name, importer)
            return ["/".join([home, *(parts or [""])]).lstrip("/")]
        top, dot, _ = name.partition(".")
        homes = self._offering(top) if dot else {h for n, hs in self._homes.items() if n.startswith(top) for h in hs}
        return [f"{home}/{name.replace('.', '/')}".lstrip("/") for home in homes]

    def package_of(self, name: str) -> list[str]:
        """The folders that `name` is, or is inside."""
        parts = name.split(".")
        return [paths.join(home, "/".join(parts)) for home in self._offering(parts[0])]

    def missing(self, name: str, importer: str) -> str | None:
        """For an import that is certainly local and names no module: the path that it expects."""
        if name.startswith("."):
            starts = [self._anchor(name, importer)]
        else:
            parts = name.split(".")
            own = next(folder for folder in paths.ancestors(importer) if not folder or folder not in self._packages)
            homes = (home for home in self._homes.get(parts[0], ()) if home in self._roots or home == own)
            starts = [(home, parts) for home in sorted(homes)]
            if not any(paths.join(home, parts[0]) in self._packages for home, _ in starts):
                return None
        gaps = [self._gap(home, parts) for home, parts in starts]
        return gaps[0] if all(gaps) else None

    def _offering(self, top: str) -> Collection[str]:
        return self._homes.get(top) or self._inner.get(top) or ()

    def _anchor(self, name: str, importer: str) -> tuple[str, list[str]]:
        rest, home = name.lstrip("."), importer
        for _ in range(len(name) - len(rest)):
            home = paths.parent(home)
        return home, rest.split(".") if rest else []

    def _along(self, stem: str, parts: list[str]) -> Iterator[str]:
        if not parts:
            yield from self._files.get(stem or "__init__", ())
        for part in parts:
            stem = f"{stem}/{part}" if stem else part
            yield from self._files.get(stem, ())
            if stem not in self._folders:
                return

    def _gap(self, stem: str, parts: list[str]) -> str | None:
        for part in parts:
            stem = f"{stem}/{part}" if stem else part
            if stem not in self._folders:
                return None if stem in self._files else stem
        return None
