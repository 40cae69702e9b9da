"""Facts are kept by content, and a graph by the facts that it was made from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from gate import __version__, process
from gate.graph.links import Linked, Project
from gate.ledger.cache import digest
from gate.model.plan import Graph

Facts = dict[str, Any]  # what one file says, as JSON
Version = tuple[str, str]  # a file's suffix, and its blob

_KEPT_FACTS = 200_000
_KEPT_GRAPHS = 6
_WORTH_SPREADING = 1 << 20  # bytes of source


@dataclass(frozen=True)
class Reader:
    name: str
    suffixes: tuple[str, ...]
    read: Callable[[str, bytes], Facts]  # from a suffix and the content
    how: object  # all else that the facts depend on


def linked(project: Project, reader: Reader, how: object, link: Callable[[dict[str, list[Facts]]], Linked]) -> Linked:
    """`link` gets each file's facts, the head's last. `how` is all that it depends on besides the trees."""
    shelf, key = f"graph of {reader.name}", _key(project, reader, how)
    if (kept := project.cache.get(shelf, key)) is not None:
        return _unpacked(kept)
    versions: dict[str, dict[Version, None]] = {}
    for snapshot in (project.change.before, project.change.after):
        for path, blob in snapshot.files.items():
            if path.endswith(reader.suffixes):
                versions.setdefault(path, {})[_version(path, blob)] = None
    known = facts(project, reader, {one for some in versions.values() for one in some})
    made = link({path: [known[one] for one in some] for path, some in versions.items()})
    project.cache.put(shelf, {key: _packed(made)}, keep=_KEPT_GRAPHS)
    return made


def facts(project: Project, reader: Reader, versions: Iterable[Version]) -> Mapping[Version, Facts]:
    shelf = f"facts of {reader.name} {digest(reader.how)}"
    keys = {version: " ".join(version) for version in versions}
    known = project.cache.get_many(shelf, keys.values())
    if lacking := [version for version, key in keys.items() if key not in known]:
        sources = project.change.after.read_blobs(blob for _, blob in lacking)
        spread = sum(map(len, sources.values())) > _WORTH_SPREADING
        work = [(suffix, sources[blob]) for suffix, blob in lacking]
        results = (process.on_every_core if spread else map)(partial(_apply, reader.read), work)
        fresh = dict(zip(map(keys.__getitem__, lacking), results, strict=True))
        project.cache.put(shelf, fresh, keep=_KEPT_FACTS)
        known |= fresh
    return {version: known[key] for version, key in keys.items()}


def _apply(read: Callable[[str, bytes], Facts], work: tuple[str, bytes]) -> Facts:
    return read(*work)


def _version(path: str, blob: str) -> Version:
    return path.rpartition(".")[2], blob


def _key(project: Project, reader: Reader, how: object) -> str:
    """An edit that leaves a file's facts as they were leaves the key as it was."""
    before, after = project.change.before, project.change.after
    blobs = {path: (before.files.get(path), after.files.get(path)) for path in project.change.paths}
    edited = {
        path: (_version(path, old), _version(path, new))
        for path, (old, new) in blobs.items()
        if old and new and path.endswith(reader.suffixes)
    }
    known = facts(project, reader, {version for pair in edited.values() for version in pair})
    same = {path for path, (old, new) in edited.items() if known[old] == known[new]}
    differences = [(path, pair, after.links.get(path)) for path, pair in blobs.items() if path not in same]
    layout = [(package.folder, package.guest) for package in project.packages]
    rules = [(one.paths, one.code, one.tests) for one in project.config.classifiers.values()]
    modes = sorted(after.executables ^ before.executables)
    return digest(__version__, reader.how, how, rules, layout, before.tree, differences, modes)


def _packed(made: Linked) -> dict[str, Any]:
    """As JSON, with each name written once."""
    graph = made.graph
    numbers: dict[str, int] = {}

    def numbered(names: Iterable[str]) -> list[int]:
        return [numbers.setdefault(name, len(numbers)) for name in names]

    return {
        "dependents": [numbered([path, *dependents]) for path, dependents in graph.dependents.items()],
        "sets": {field: numbered(value) for field, value in vars(graph).items() if isinstance(value, frozenset)},
        "collects": list(map(numbered, made.collects)),
        "names": list(numbers),
        "flaws": graph.flaws,
        "unresolved": made.unresolved,
    }


def _unpacked(kept: dict[str, Any]) -> Linked:
    names = kept["names"]
    sets: dict[str, Any] = {field: frozenset(map(names.__getitem__, some)) for field, some in kept["sets"].items()}
    dependents = {names[key]: [names[number] for number in numbers] for key, *numbers in kept["dependents"]}
    collects = [frozenset(map(names.__getitem__, numbers)) for numbers in kept["collects"]]
    return Linked(Graph(dependents=dependents, flaws=kept["flaws"], **sets), collects, kept["unresolved"])
