"""Packages that a change moved whole. The base runs them where they were, and is read as if it had moved too."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gate.model import paths
from gate.model.change import Change, FileChange, Status
from gate.model.command import Command, Package
from gate.model.results import Results, Selection, file_of


class Move(NamedTuple):
    old: str  # a package's folder at the base
    new: str


@dataclass(frozen=True)
class Moves:
    change: Change
    folders: tuple[Move, ...]  # the innermost new folder first

    @classmethod
    def of(cls, change: Change, packages: Sequence[Package]) -> "Moves":
        moves = []
        for package in packages:
            if (old := _old_folder(package, change)) is not None:
                moves.append(Move(old, package.folder))
        return cls(change, tuple(sorted(moves, key=lambda move: -len(move.new))))

    def __bool__(self) -> bool:
        return bool(self.folders)

    def forward(self, test: str) -> str:
        """A file or a test of the base, by its name at the head."""
        file = file_of(test)
        moves = [move for move in self.folders if paths.within(file, move.old)]
        if not (file and moves) or file in self.change.after:
            return test
        innermost = max(moves, key=lambda move: len(move.old))
        return _relocated(test, innermost.old, innermost.new)

    def back(self, test: str) -> str:
        """A file or a test of the head, by its name at the base."""
        file = file_of(test)
        move = next((move for move in self.folders if paths.within(file, move.new)), None)
        if move is None or file in self.change.before:
            return test
        return _relocated(test, move.new, move.old)

    def command(self, command: Command) -> Command:
        """As the base would run it. A program in the project's environment stays where it is."""
        folder, program = self.back(command.folder), command.run[0]
        if folder == command.folder:
            return command
        if command.interpreter and paths.name(program) == paths.name(command.interpreter):
            program = command.interpreter
        return replace(command, folder=folder, run=(program, *command.run[1:]))

    def selection(self, selection: Selection) -> Selection:
        """With the base's names."""

        def back(names: Iterable[str]) -> frozenset[str]:
            return frozenset(map(self.back, names))

        return replace(
            selection,
            exclude=back(selection.exclude),
            skip=back(selection.skip),
            files=None if selection.files is None else back(selection.files),
            only=None if selection.only is None else back(selection.only),
            until=None if selection.until is None else back(selection.until),
        )

    def results(self, results: Results) -> Results:
        """The base's results, with the head's names."""
        cases = {
            self.forward(test): replace(case, family=self.forward(case.family)) for test, case in results.cases.items()
        }
        containers = {self.forward(name): case for name, case in results.containers.items()}
        return replace(results, cases=cases, containers=containers, scopes=set(map(self.forward, results.scopes)))

    def undone(self) -> Change:
        """The change as it would be if the packages had been in their new folders all along."""
        change, after = self.change, self.change.after
        before = replace(change.before, files={self.forward(path): blob for path, blob in change.before.files.items()})
        old_paths = {new: self.forward(old) for old, new in change.renames.items() if self.forward(old) != new}
        differing = {path for path, _ in before.files.items() ^ after.files.items()}
        files = []
        for path in sorted(differing - set(old_paths.values())):
            if path not in after:
                status = Status.DELETED
            elif path in old_paths:
                status = Status.RENAMED
            else:
                status = Status.MODIFIED if path in before else Status.ADDED
            files.append(FileChange(path, status, old_paths.get(path)))
        return replace(change, before=before, files=tuple(files))


def _old_folder(package: Package, change: Change) -> str | None:
    """The folder that lost a manifest which this package gained, and that most of its files came from."""
    new_manifests = [paths.name(path) for path in package.manifests if path not in change.before]
    if not new_manifests:
        return None
    origins: Counter[str] = Counter()
    for old, new in change.renames.items():
        if paths.within(new, package.folder):
            inside = paths.relative(new, package.folder)
            if f"/{old}".endswith(f"/{inside}"):
                origins[old.removesuffix(inside).rstrip("/")] += 1
    for folder, _ in origins.most_common():
        manifests = (paths.join(folder, name) for name in new_manifests)
        if any(path in change.before and path not in change.after for path in manifests):
            return folder
    return None


def _relocated(test: str, source: str, target: str) -> str:
    file = file_of(test)
    return paths.join(target, paths.relative(file, source)) + test.removeprefix(file)
