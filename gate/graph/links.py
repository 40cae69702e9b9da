"""What every language's graph is built from, and with."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from gate.ledger.cache import Cache
from gate.model import paths
from gate.model.change import Change
from gate.model.command import Package
from gate.model.config import Config
from gate.model.plan import Graph

# Stand-ins for many files at once. They keep the graph linear in size; no path starts with NUL.
NATIVE = "\0native libraries"


def programs(language: str) -> str:
    return f"\0programs in {language}"


def spawners(language: str) -> str:
    return f"\0tests in {language} that start a process"


@dataclass(frozen=True)
class Project:
    root: Path
    change: Change
    packages: Sequence[Package]
    config: Config
    env: Mapping[str, str]
    cache: Cache


@dataclass(frozen=True)
class Linked:
    graph: Graph
    collects: list[frozenset[str]]  # for each command
    unresolved: list[tuple[str, str, str]] = field(default_factory=list)  # importer, name, and the path it expects

    def trusting(self, change: Change) -> "Linked":
        """Where declarations cannot hide a dependency, only a changed file that does not parse is a flaw.

        A grammar that lags behind its language would otherwise widen every radius.
        """
        flaws = {path: why for path, why in self.graph.flaws.items() if path in change.paths}
        return replace(self, graph=replace(self.graph, flaws=flaws))

    def with_flaws(self, is_expected: Callable[[str], bool]) -> Graph:
        """`is_expected` tells whether a path without a tracked file exists all the same, as generated code does."""
        flaws = {
            path: f"{path} imports {name}, which is not in the repository"
            for path, name, stem in self.unresolved
            if not is_expected(stem)
        }
        return replace(self.graph, flaws=flaws | dict(self.graph.flaws))


class Links:
    """Edges between the files of the base and the head."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.sides = before, after = project.change.before, project.change.after
        self.listing = {
            folder: sorted({*before.folders.get(folder, ()), *after.folders.get(folder, ())})
            for folder in {*before.folders, *after.folders}
        }
        self.dependents: dict[str, set[str]] = defaultdict(set)
        self.tests: set[str] = set()
        self.flaws: dict[str, str] = {}
        self.unresolved: list[tuple[str, str, str]] = []

    @cached_property
    def files(self) -> set[str]:
        return {path for side in self.sides for path in side.files}

    @cached_property
    def named(self) -> dict[str, list[str]]:
        """The files of each name."""
        found: dict[str, list[str]] = defaultdict(list)
        for folder, names in self.listing.items():
            for name in names:
                found[name].append(f"{folder}/{name}" if folder else name)
        return found

    def link(self, dependent: str, dependencies: Iterable[str]) -> None:
        for dependency in dependencies:
            self.dependents[dependency].add(dependent)

    def ending(self, text: str) -> list[str]:
        """The files that a string may name, whichever folder it starts from."""
        tail = re.sub(r"^(\.{0,2}/)+", "", text)
        return [path for path in self.named.get(paths.name(tail), ()) if ("/" + path).endswith("/" + tail)]

    def under(self, folder: str) -> list[str]:
        places = (one for one in self.listing if paths.within(one, folder))
        return [f"{place}/{name}" if place else name for place in places for name in self.listing[place]]

    def versions(self, path: str) -> list[bytes]:
        """A file's content on each side that has it, the head's last."""
        blobs = list(dict.fromkeys(side.files[path] for side in self.sides if path in side))
        read = self.project.change.after.read_blobs(blobs)
        return [read[blob] for blob in blobs]

    def note_errors(self, path: str, errors: Sequence[str]) -> bool:
        """Whether a version of the file does not parse."""
        if error := next(filter(None, reversed(errors)), None):
            self.flaws[path] = f"{path} does not parse ({error})"
        return bool(error)
