"""The names by which a project's own Python code may be imported."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from gate.model import paths
from gate.model.change import Snapshot
from gate.model.command import Package

_DEEPEST_NAMESPACE = 3


@dataclass(frozen=True)
class Names:
    folders: dict[str, str]  # each name, with the folder that holds its module or package
    likely: list[str]  # those of them that lie where a project usually keeps its code


def names(snapshot: Snapshot, packages: Sequence[Package], roots: Sequence[str]) -> Names:
    """`roots` are the usual names of source folders, such as `src`. A name that two folders offer is left out."""
    projects = [package.folder for package in packages if not package.guest]
    regular_packages = {folder for folder, files in snapshot.folders.items() if "__init__.py" in files}
    source_roots = {paths.join(project, root) for project in projects for root in roots} - regular_packages
    likely: dict[str, list[str]] = defaultdict(list)
    possible: dict[str, list[str]] = defaultdict(list)

    for package in regular_packages:
        parent, parts = paths.parent(package), package.split("/")
        if not package or parent in regular_packages:
            continue
        if parent in source_roots or parent in projects:
            likely[parts[-1]].append(parent)
        # The folders above it may be namespace packages, which are part of its name.
        for depth in range(1, min(len(parts), _DEEPEST_NAMESPACE) + 1):
            possible[".".join(parts[-depth:])].append(parent)

    for folder in (*source_roots, *projects):
        offered = likely if folder in source_roots else possible
        for file in snapshot.folders.get(folder, ()):
            if file.endswith(".py"):
                offered[file.removesuffix(".py")].append(folder)

    unique = {name: folders[0] for name, folders in (possible | likely).items() if len(folders) == 1}
    return Names(unique, sorted(likely.keys() & unique.keys()))
