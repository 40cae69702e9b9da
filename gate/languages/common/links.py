"""The input of every language's graph builder, and the base class that collects its edges.

A node of the graph is a file or a group. A group stands for many files at once, which keeps the number of edges linear
in the number of files. Its name starts with NUL, as no path does.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gate.ledger.cache import Cache
from gate.model import paths
from gate.model.change import Change
from gate.model.command import Package
from gate.model.config import Config
from gate.model.plan import Graph

NATIVE = "\0native libraries"  # the group of code that tests in another language may load


def programs(language: str) -> str:
    """The group of a language's files that can be started as a program."""
    return f"\0programs in {language}"


def spawners(language: str) -> str:
    """The group that a language's tests depend on if they start a process. It leads to other languages' programs."""
    return f"\0tests in {language} that start a process"


@dataclass(frozen=True)
class Project:
    root: Path
    change: Change
    packages: Sequence[Package]
    config: Config
    env: Mapping[str, str]
    cache: Cache


class UnresolvedImport(NamedTuple):
    """An import of the project's own code that no tracked file satisfies."""

    importer: str
    name: str
    expected_path: str


@dataclass(frozen=True)
class Linked:
    """A graph as far as it follows from the two trees, so that it can be cached."""

    graph: Graph
    collects: list[frozenset[str]]  # the test files of each command
    unresolved: list[UnresolvedImport] = field(default_factory=list)

    def without_old_parse_errors(self, change: Change) -> "Linked":
        """Keeps only the parse errors of changed files, for a language in which they cannot hide a dependency.

        A grammar that lags behind its language would otherwise widen every radius.
        """
        errors = {path: reason for path, reason in self.graph.flaws.items() if path in change.paths}
        return replace(self, graph=replace(self.graph, flaws=errors))

    def graph_with_missing_imports(self, exists_untracked: Callable[[str], bool]) -> Graph:
        """The graph, in which a file with an unresolved import has unknown dependencies.

        `exists_untracked` tells whether a path without a tracked file exists all the same, as generated code does.
        """
        missing = {
            entry.importer: f"{entry.importer} imports {entry.name}, which is not in the repository"
            for entry in self.unresolved
            if not exists_untracked(entry.expected_path)
        }
        return replace(self.graph, flaws=missing | dict(self.graph.flaws))


class Links:
    """Collects edges between the files of the base and the head."""

    def __init__(self, project: Project) -> None:
        self.project = project
        before, after = project.change.before, project.change.after
        self.sides = (before, after)
        self.listing = {  # the names of the files in each folder, on either side
            folder: sorted({*before.folders.get(folder, ()), *after.folders.get(folder, ())})
            for folder in {*before.folders, *after.folders}
        }
        self.dependents: dict[str, set[str]] = defaultdict(set)
        self.tests: set[str] = set()
        self.parse_errors: dict[str, str] = {}
        self.unresolved: list[UnresolvedImport] = []

    @cached_property
    def files(self) -> set[str]:
        return {path for side in self.sides for path in side.files}

    @cached_property
    def named(self) -> dict[str, list[str]]:
        """The paths of the files of each name."""
        found: dict[str, list[str]] = defaultdict(list)
        for folder, names in self.listing.items():
            for name in names:
                found[name].append(f"{folder}/{name}" if folder else name)
        return found

    def link(self, dependent: str, dependencies: Iterable[str]) -> None:
        for dependency in dependencies:
            self.dependents[dependency].add(dependent)

    def ending(self, text: str) -> list[str]:
        """The files whose paths end in `text`: all that a string may name, whichever folder it starts from."""
        tail = re.sub(r"^(\.{0,2}/)+", "", text)
        return [path for path in self.named.get(paths.name(tail), ()) if ("/" + path).endswith("/" + tail)]

    def under(self, folder: str) -> list[str]:
        """The files in a folder, at any depth."""
        folders = (inner for inner in self.listing if paths.within(inner, folder))
        return [f"{inner}/{name}" if inner else name for inner in folders for name in self.listing[inner]]

    def versions(self, path: str) -> list[bytes]:
        """A file's content on each side that has it, the head's last."""
        blobs = list(dict.fromkeys(side.files[path] for side in self.sides if path in side))
        contents = self.project.change.after.read_blobs(blobs)
        return [contents[blob] for blob in blobs]

    def note_errors(self, path: str, errors: Sequence[str]) -> bool:
        """Records the last parse error among a file's versions, and tells whether there was one."""
        for error in reversed(errors):
            if error:
                self.parse_errors[path] = f"{path} does not parse ({error})"
                return True
        return False

    def note_unresolved(self, importer: str, name: str, expected_path: str) -> None:
        self.unresolved.append(UnresolvedImport(importer, name, expected_path))
