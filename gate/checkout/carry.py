"""What a clone needs from the working tree that git does not give it."""

import os
import re
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from gate.checkout.builds import Builds
from gate.engine.moves import Moves
from gate.git import trees
from gate.git.repository import Repository
from gate.ledger.ledger import FOLDER
from gate.ledger.state import content_of
from gate.model import paths
from gate.model.config import Baseline
from gate.model.globs import Globs
from gate.model.plan import Plan


@dataclass(frozen=True)
class Ignored:
    """The working tree's ignored files."""

    repo: Repository
    plan: Plan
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
        if path not in self or path in self.caches or path + "/" in self.caches or paths.within(path, FOLDER):
            return False
        with suppress(OSError):
            return (self.repo.root / path).stat().st_mtime < self.since
        return False

    @cached_property
    def builds(self) -> Builds:
        return Builds(self.repo.root, self.plan, self.settings, self.entries)

    @cached_property
    def carried(self) -> list[tuple[str, str]]:
        """The files of baseline.carry, each with a digest."""
        roots = [self.repo.root / entry for entry in self._stated()]
        files = (file for top in roots for file in (top.rglob("*") if top.is_dir() else [top]))
        return [(file.relative_to(self.repo.root).as_posix(), content_of(file)) for file in files]

    @cached_property
    def left_behind(self) -> list[str]:
        """The ignored files and folders that no clone gets, and that a command might need."""
        given = (*self._stated(), *(f"{name}/" for name in self.settings.linked))
        others = (entry for entry in self.entries if entry not in self.settings.generated and entry not in given)
        return [entry for entry in others if self.is_input(entry.rstrip("/"))]

    def copy_into(self, clone: Path) -> None:
        generated = [entry for entry in self.entries if entry in self.settings.generated]
        for entry in dict.fromkeys([*generated, *self.builds.carried, *self._stated()]):
            if not self.builds.is_stale(entry):
                _copy(self.repo.root / entry, clone / entry)

    def link_into(self, clone: Path, but: Collection[str]) -> None:
        """`but` names the dependency folders that the clone will install for itself."""
        moves = Moves.of(self.plan.change, self.plan.packages)
        homes = {package.folder for package in self.plan.packages}
        homes.update(
            paths.parent(entry[:-1]) for entry in self.entries if paths.name(entry[:-1]) in self.settings.linked
        )
        for folder in sorted(
            paths.join(home, name) for home in homes for name in self.settings.linked if name not in but
        ):
            source, target = self.repo.root / folder, clone / folder
            target = target if target.parent.is_dir() else clone / moves.back(folder)
            if source.is_dir() and target.parent.is_dir() and not target.exists():
                self._link_entries(source, target, clone)

    def _link_entries(self, source: Path, target: Path, clone: Path) -> None:
        """One link for each entry, so that an installer in the clone replaces links and never the user's files."""
        target.mkdir()
        for entry in source.iterdir():
            if entry.is_symlink():
                (target / entry.name).symlink_to(self._destination(entry, clone))
            elif entry.is_file():
                shutil.copy2(entry, target / entry.name)
            elif entry.name.startswith("@") or entry.name == ".bin":
                self._link_entries(entry, target / entry.name, clone)
            elif entry.name not in self.settings.unlinked:
                (target / entry.name).symlink_to(entry)

    def _destination(self, link: Path, clone: Path) -> Path:
        """A workspace's own package is the clone's, however the link is written, and also where pnpm copied it."""
        root = self.repo.root
        written = Path(os.path.normpath(link.parent.resolve() / os.readlink(link)))
        if copied := re.search(r"/\.pnpm/[^/]*?file\+([^/_(]+)", str(written)):
            own = (one.folder for one in self.plan.packages if one.folder.replace("/", "+") == copied[1])
            written = next((root / folder for folder in own), written)
        inside = next((one for one in (written, link.resolve()) if one.is_relative_to(root)), None)
        return clone / inside.relative_to(root) if inside else written

    def _stated(self) -> Iterator[str]:
        carry = self.settings.carry
        for entry in self.entries if carry else ():
            if paths.within(entry, FOLDER):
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
