"""Keeps what was parsed from each file, and the graphs that were built from it, so that a warm plan parses nothing."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from gate import __version__, process
from gate.languages.common.links import Linked, Project, UnresolvedImport
from gate.ledger.cache import digest
from gate.model.plan import Graph

_KEPT_FACTS = 200_000
_KEPT_GRAPHS = 6
_BYTES_WORTH_PARSING_IN_PARALLEL = 1 << 20


class Storable(Protocol):
    def dump(self) -> dict[str, Any]:
        """The record's fields as JSON values, from which its constructor makes it again."""


Facts = TypeVar("Facts", bound=Storable)  # a language's record of what one file says about other files


class FileVersion(NamedTuple):
    """All that a file's facts depend on."""

    suffix: str  # without the dot
    blob: str


@dataclass(frozen=True)
class Reader(Generic[Facts]):
    """How to get the facts of one language's files."""

    name: str
    suffixes: tuple[str, ...]
    record: type[Facts]
    read: Callable[[str, bytes], Facts]  # gets a file's suffix and its content
    version: object  # everything else that the facts depend on; the kept ones are dropped when this changes


def linked(
    project: Project, reader: Reader[Facts], inputs: object, link: Callable[[dict[str, list[Facts]]], Linked]
) -> Linked:
    """The result of `link`, from the cache if possible.

    `link` gets the facts of each version of each file, with the head's version last. `inputs` is everything that it
    depends on besides the two trees.
    """
    shelf, key = f"graph of {reader.name}", _graph_key(project, reader, inputs)
    stored = project.cache.get(shelf, key)
    if stored is not None:
        return _decode(stored)
    versions: dict[str, list[FileVersion]] = {}
    for snapshot in (project.change.before, project.change.after):
        for path, blob in snapshot.files.items():
            if path.endswith(reader.suffixes):
                version = _version_of(path, blob)
                if version not in versions.setdefault(path, []):
                    versions[path].append(version)
    known = facts(project, reader, {version for of_file in versions.values() for version in of_file})
    result = link({path: [known[version] for version in of_file] for path, of_file in versions.items()})
    project.cache.put(shelf, {key: _encode(result)}, keep=_KEPT_GRAPHS)
    return result


def facts(project: Project, reader: Reader[Facts], versions: Iterable[FileVersion]) -> Mapping[FileVersion, Facts]:
    """The facts of these versions of files. Only those that the cache lacks are parsed."""
    shelf = f"facts of {reader.name} {digest(reader.version)}"
    keys = {version: " ".join(version) for version in versions}
    stored = project.cache.get_many(shelf, keys.values())
    missing = [version for version, key in keys.items() if key not in stored]
    if missing:
        parsed = _parse_all(project, reader, missing)
        fresh = {keys[version]: fields for version, fields in zip(missing, parsed, strict=True)}
        project.cache.put(shelf, fresh, keep=_KEPT_FACTS)
        stored |= fresh
    return {version: reader.record(**stored[key]) for version, key in keys.items()}


def _parse_all(project: Project, reader: Reader[Facts], versions: list[FileVersion]) -> Iterable[dict[str, Any]]:
    sources = project.change.after.read_blobs(version.blob for version in versions)
    files = [(version.suffix, sources[version.blob]) for version in versions]
    parse = partial(_parse, reader.read)
    if sum(map(len, sources.values())) > _BYTES_WORTH_PARSING_IN_PARALLEL:
        return process.on_every_core(parse, files)
    return map(parse, files)


def _parse(read: Callable[[str, bytes], Storable], file: tuple[str, bytes]) -> dict[str, Any]:
    suffix, source = file
    return read(suffix, source).dump()


def _version_of(path: str, blob: str) -> FileVersion:
    return FileVersion(path.rpartition(".")[2], blob)


def _graph_key(project: Project, reader: Reader[Facts], inputs: object) -> str:
    """An edit that leaves a file's facts as they were leaves the key as it was."""
    before, after = project.change.before, project.change.after
    blobs = {path: (before.files.get(path), after.files.get(path)) for path in project.change.paths}
    edited = {
        path: (_version_of(path, old), _version_of(path, new))
        for path, (old, new) in blobs.items()
        if old and new and path.endswith(reader.suffixes)
    }
    known = facts(project, reader, {version for pair in edited.values() for version in pair})
    same_facts = {path for path, (old, new) in edited.items() if known[old] == known[new]}
    differences = [(path, pair, after.links.get(path)) for path, pair in blobs.items() if path not in same_facts]
    layout = [(package.folder, package.guest) for package in project.packages]
    classifiers = [(rule.paths, rule.code, rule.tests) for rule in project.config.classifiers.values()]
    changed_modes = sorted(after.executables ^ before.executables)
    return digest(__version__, reader.version, inputs, classifiers, layout, before.tree, differences, changed_modes)


def _encode(result: Linked) -> dict[str, Any]:
    """As JSON. Each name is written once, and is referred to by its number."""
    graph = result.graph
    numbers: dict[str, int] = {}

    def to_numbers(names: Iterable[str]) -> list[int]:
        return [numbers.setdefault(name, len(numbers)) for name in names]

    return {
        "dependents": [to_numbers([path, *dependents]) for path, dependents in graph.dependents.items()],
        "sets": {field: to_numbers(value) for field, value in vars(graph).items() if isinstance(value, frozenset)},
        "collects": [to_numbers(files) for files in result.collects],
        "names": list(numbers),
        "flaws": graph.flaws,
        "unresolved": result.unresolved,
    }


def _decode(stored: dict[str, Any]) -> Linked:
    names: list[str] = stored["names"]

    def to_names(numbers: list[int]) -> frozenset[str]:
        return frozenset([names[number] for number in numbers])

    sets: dict[str, Any] = {field: to_names(numbers) for field, numbers in stored["sets"].items()}
    dependents = {names[first]: [names[number] for number in others] for first, *others in stored["dependents"]}
    return Linked(
        Graph(dependents=dependents, flaws=stored["flaws"], **sets),
        collects=[to_names(numbers) for numbers in stored["collects"]],
        unresolved=[UnresolvedImport(*fields) for fields in stored["unresolved"]],
    )
