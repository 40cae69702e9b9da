"""Packages that a change moved whole. The base runs them where they were, and is read as if it had moved too."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gate.model import paths
from gate.model.change import Change, FileChange, Status
from gate.model.command import Command, Package
from gate.model.results import Results, Selection, file_of


@dataclass(frozen=True)
class Moves:
    change: Change
    folders: tuple[tuple[str, str], ...]  # each old folder and its new one, innermost first

    @classmethod
    def of(cls, change: Change, packages: Sequence[Package]) -> "Moves":
        found = []
        for package in packages if change.renames else ():
            names = [paths.name(path) for path in package.manifests if path not in change.before]
            tails = (
                (old, paths.relative(new, package.folder))
                for old, new in change.renames.items()
                if paths.within(new, package.folder)
            )
            homes = Counter(
                old.removesuffix(tail).rstrip("/") for old, tail in tails if names and f"/{old}".endswith(f"/{tail}")
            )
            left = (
                home
                for home, _ in homes.most_common()
                if any(
                    paths.join(home, name) in change.before and paths.join(home, name) not in change.after
                    for name in names
                )
            )
            found += [(home, package.folder) for home in list(left)[:1]]
        return cls(change, tuple(sorted(found, key=lambda move: -len(move[1]))))

    def __bool__(self) -> bool:
        return bool(self.folders)

    def forward(self, test: str) -> str:
        """A file or a test of the base, by its name at the head."""
        file = file_of(test)
        moved = sorted((move for move in self.folders if paths.within(file, move[0])), key=lambda move: -len(move[0]))
        if not (file and moved) or file in self.change.after:
            return test
        return paths.join(moved[0][1], paths.relative(file, moved[0][0])) + test[len(file) :]

    def back(self, test: str) -> str:
        file = file_of(test)
        old, new = next((move for move in self.folders if paths.within(file, move[1])), ("", ""))
        return (
            test
            if old == new or file in self.change.before
            else paths.join(old, paths.relative(file, new)) + test[len(file) :]
        )

    def command(self, command: Command) -> Command:
        """As the base would run it. A program in the project's environment stays where it is."""
        folder = self.back(command.folder)
        program = (
            command.python if command.python and paths.name(command.run[0]) == paths.name(command.python) else None
        )
        return (
            command
            if folder == command.folder
            else replace(command, folder=folder, run=(program or command.run[0], *command.run[1:]))
        )

    def selection(self, selection: Selection) -> Selection:
        def back(names: Iterable[str] | None) -> frozenset[str] | None:
            return None if names is None else frozenset(map(self.back, names))

        moved = {name: back(getattr(selection, name)) for name in ("exclude", "files", "only", "skip", "until")}
        return replace(selection, **moved)  # type: ignore[arg-type]

    def results(self, results: Results) -> Results:
        cases = {
            self.forward(test): replace(case, family=self.forward(case.family)) for test, case in results.cases.items()
        }
        containers = {self.forward(name): case for name, case in results.containers.items()}
        return replace(results, cases=cases, containers=containers, scopes=set(map(self.forward, results.scopes)))

    def undone(self) -> Change:
        """The change, less the moves."""
        after = self.change.after
        before = replace(
            self.change.before, files={self.forward(path): blob for path, blob in self.change.before.files.items()}
        )
        renames = {new: self.forward(old) for old, new in self.change.renames.items() if self.forward(old) != new}
        files = []
        for path in sorted({path for path, _ in before.files.items() ^ after.files.items()} - set(renames.values())):
            status = Status.RENAMED if path in renames else Status.ADDED if path not in before else Status.MODIFIED
            files.append(FileChange(path, status if path in after else Status.DELETED, renames.get(path)))
        return replace(self.change, before=before, files=tuple(files))
