"""The Python import graph. Facts are kept by content, and the graph by the facts that it was made from."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from gate import process
from gate.graph import pytest_settings, python_facts
from gate.graph.pytest_settings import Suite
from gate.graph.python_facts import Facts
from gate.graph.python_links import Builder, Project
from gate.graph.python_modules import SUFFIXES
from gate.ledger.cache import Cache, digest
from gate.model.command import Command
from gate.model.plan import Graph

__all__ = ["Project", "build"]

_KEPT_FACTS = 200_000
_KEPT_GRAPHS = 6
_WORTH_SPREADING = 1 << 20  # bytes of source


def build(project: Project, commands: Sequence[Command], cache: Cache) -> tuple[Graph, list[Command]]:
    """The graph, and the commands with what each pytest among them collects."""
    suites = {
        one: pytest_settings.read(one, project.change.after, project.env) for one in commands if one.runner == "pytest"
    }
    distinct = list(dict.fromkeys(suites.values()))
    key = _key(project, distinct, cache)
    kept = cache.get("graph", key)
    if kept is None:
        kept = _link(project, distinct, cache)
        cache.put("graph", {key: kept}, keep=_KEPT_GRAPHS)
    names = kept["names"]
    sets: dict[str, Any] = {
        field: frozenset(map(names.__getitem__, numbers)) for field, numbers in kept["sets"].items()
    }
    unresolved = {
        path: f"{path} imports {name}, which is not in the repository"
        for path, name, stem in kept["unresolved"]
        if not project.is_generated(stem)
    }
    dependents = {names[key]: [names[number] for number in numbers] for key, *numbers in kept["dependents"]}
    graph = Graph(dependents=dependents, flaws=unresolved | kept["flaws"], **sets)
    collects = [frozenset(map(names.__getitem__, numbers)) for numbers in kept["collects"]]
    return graph, [
        replace(one, collects=collects[distinct.index(suites[one])], operands=suites[one].operands)
        if one in suites
        else one
        for one in commands
    ]


def _key(project: Project, suites: list[Suite], cache: Cache) -> str:
    """An edit that leaves a file's facts as they were leaves the key as it was."""
    before, after = project.change.before, project.change.after
    versions = {path: (before.files.get(path), after.files.get(path)) for path in project.change.paths}
    edited = {path: (old, new) for path, (old, new) in versions.items() if old and new and path.endswith(SUFFIXES)}
    facts = _python(project, cache, {blob for pair in edited.values() for blob in pair})
    same = {path for path, (old, new) in edited.items() if facts[old].dump() == facts[new].dump()}
    differences = [(path, pair, after.links.get(path)) for path, pair in versions.items() if path not in same]
    layout = [(package.folder, package.guest) for package in project.packages]
    how = (python_facts.VERSION, project.settings, project.rules, suites, layout)
    return digest(how, before.tree, differences, sorted(after.executables ^ before.executables))


def _link(project: Project, suites: list[Suite], cache: Cache) -> dict[str, Any]:
    """The graph as JSON, with each name written once."""
    blobs: dict[str, dict[str, None]] = {}  # the head's version last
    for snapshot in (project.change.before, project.change.after):
        for path, blob in snapshot.files.items():
            if path.endswith(SUFFIXES):
                blobs.setdefault(path, {})[blob] = None
    facts = _python(project, cache, {blob for versions in blobs.values() for blob in versions})
    builder = Builder(project, {path: [facts[blob] for blob in versions] for path, versions in blobs.items()}, suites)
    collects = [builder.collect(suite) for suite in suites]
    graph = builder.finish(lambda texts: _facts(project, cache, "text", texts, python_facts.read_text))
    numbers: dict[str, int] = {}

    def numbered(names: Iterable[str]) -> list[int]:
        return [numbers.setdefault(name, len(numbers)) for name in names]

    return {
        "dependents": [numbered([path, *dependents]) for path, dependents in graph.dependents.items()],
        "sets": {field: numbered(value) for field, value in vars(graph).items() if isinstance(value, frozenset)},
        "collects": list(map(numbered, collects)),
        "names": list(numbers),
        "flaws": graph.flaws,
        "unresolved": sorted(builder.unresolved),
    }


def _python(project: Project, cache: Cache, blobs: Collection[str]) -> dict[str, Facts]:
    read = partial(python_facts.read, settings=project.settings)
    return _facts(project, cache, "python " + digest(project.settings), blobs, read)


def _facts(
    project: Project, cache: Cache, shelf: str, blobs: Collection[str], read: Callable[[bytes], Facts]
) -> dict[str, Facts]:
    shelf = f"{shelf} {python_facts.VERSION}"
    known = cache.get_many(shelf, blobs)
    if sources := project.change.after.read_blobs(blob for blob in blobs if blob not in known):
        spread = sum(map(len, sources.values())) > _WORTH_SPREADING
        results = (process.on_every_core if spread else map)(partial(_dumped, read), list(sources.values()))
        fresh = dict(zip(sources, results, strict=True))
        cache.put(shelf, fresh, keep=_KEPT_FACTS)
        known |= fresh
    return {blob: Facts(**fields) for blob, fields in known.items()}


def _dumped(read: Callable[[bytes], Facts], source: bytes) -> dict[str, Any]:
    return read(source).dump()
