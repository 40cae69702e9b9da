"""What a clone needs from the working tree that git does not give it."""

import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from gate.git import trees
from gate.git.repository import Repository
from gate.ledger.state import content_of
from gate.model import paths
from gate.model.change import Change
from gate.model.config import Baseline, Built
from gate.model.globs import Globs


@dataclass(frozen=True)
class Ignored:
    """The working tree's ignored files."""

    repo: Repository
    change: Change
    settings: Baseline
    caches: Globs
    since: float = field(default_factory=time.time)

    @cached_property
    def entries(self) -> list[str]:
        return trees.ignored(self.repo)

    def __contains__(self, path: str) -> bool:
        return any(path == entry.rstrip("/") or (entry[-1] == "/" and path.startswith(entry)) for entry in self.entries)

    def is_input(self, path: str) -> bool:
        """Whether a clone that looked for `path` missed something: not a cache, nor what this check's runs wrote."""
        if path not in self or path in self.caches or path + "/" in self.caches or paths.within(path, ".gate"):
            return False
        with suppress(OSError):
            return (self.repo.root / path).stat().st_mtime < self.since
        return False

    @cached_property
    def stale(self) -> dict[str, str]:
        """Built output whose sources the change touches, each with one such source."""
        found = {}
        for built in self.settings.built.values():
            if sources := [path for path in self.change.paths if path in built.sources]:
                for output, home in self._outputs(built):
                    if source := next((path for path in sources if paths.within(path, home)), None):
                        found[output] = source
        return found

    @cached_property
    def carried(self) -> list[tuple[str, str]]:
        """The files of baseline.carry, each with a digest."""
        roots = [self.repo.root / entry for entry in self._stated()]
        files = (file for top in roots for file in (top.rglob("*") if top.is_dir() else [top]))
        return [(file.relative_to(self.repo.root).as_posix(), content_of(file)) for file in files]

    @property
    def left_behind(self) -> list[str]:
        """The ignored files and folders that no clone gets, and that a command might need."""
        given = (*self._stated(), *(f"{name}/" for name in self.settings.linked))
        others = (entry for entry in self.entries if entry not in self.settings.generated and entry not in given)
        return [entry for entry in others if self.is_input(entry.rstrip("/"))]

    def copy_into(self, clone: Path) -> None:
        built = [output for one in self.settings.built.values() for output, _ in self._outputs(one)]
        generated = [entry for entry in self.entries if entry in self.settings.generated]
        for entry in dict.fromkeys([*generated, *built, *self._stated()]):
            if not any(paths.within(entry.rstrip("/"), output.rstrip("/")) for output in self.stale):
                _copy(self.repo.root / entry, clone / entry)

    def link_into(self, clone: Path, packages: Collection[str], but: Collection[Path]) -> None:
        for folder in (paths.join(package, name) for package in packages for name in self.settings.linked):
            source, target = self.repo.root / folder, clone / folder
            if source.is_dir() and target.parent.is_dir() and not target.exists() and target not in but:
                _link_entries(source, target)

    def _outputs(self, built: Built) -> Iterator[tuple[str, str]]:
        for entry in self.entries:
            home = paths.parent(entry.rstrip("/")) if built.beside else ""
            if entry in built.outputs and (not built.beside or paths.join(home, built.beside) in self.change.after):
                yield entry, home

    def _stated(self) -> Iterator[str]:
        carry = self.settings.carry
        for entry in self.entries if carry else ():
            if entry.startswith(".gate/"):
                continue
            if entry in carry:
                yield entry
            elif entry.endswith("/") and entry not in self.caches:
                for folder, _, names in os.walk(self.repo.root / entry):
                    inner = (Path(folder, name).relative_to(self.repo.root).as_posix() for name in names)
                    yield from (path for path in inner if path in carry)


def _copy(source: Path, target: Path) -> None:
    """Copies keep their times, so that a build tool sees them as older than the clone's sources."""
    if source.is_dir() and not source.is_symlink():
        target.mkdir(parents=True, exist_ok=True)
        for child in source.iterdir():
            _copy(child, target / child.name)
    elif not os.path.lexists(target) and (source.is_file() or source.is_symlink()):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target, follow_symlinks=False)


def _link_entries(source: Path, target: Path) -> None:
    """One link for each entry, so that an installer in the clone replaces links and never the user's files.

    Relative links are copied as they are, which points a workspace's own packages at the clone.
    """
    target.mkdir()
    for entry in source.iterdir():
        if entry.is_symlink() or entry.is_file():
            shutil.copy2(entry, target / entry.name, follow_symlinks=False)
        elif entry.name.startswith("@") or entry.name == ".bin":
            _link_entries(entry, target / entry.name)
        elif entry.name not in (".cache", ".vite"):
            (target / entry.name).symlink_to(entry)
