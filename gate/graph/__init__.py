"""What depends on what. A language is one module with `build`, and one line in the table."""

from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from importlib import import_module
from typing import Any

from gate.graph.links import NATIVE, Project, programs, spawners
from gate.model.command import Command
from gate.model.plan import Graph

__all__ = ["Project", "build"]

# Each language's runners. Its files are parsed only where one of them is in use; Python's always are.
_LANGUAGES = {
    "python": ("pytest",),
    "javascript": ("jest", "node", "vitest"),
    "go": ("go",),
    "rust": ("cargo",),
}


def build(project: Project, commands: Sequence[Command]) -> tuple[Graph, list[Command]]:
    """One graph for all languages, and the commands with the test files that each collects."""
    graphs: dict[str, Graph] = {}
    informed: dict[Command, Command] = {}
    for language, runners in _LANGUAGES.items():
        own = [command for command in commands if command.runner in runners]
        if own or language == "python":
            graphs[language], found = import_module(f"{__name__}.{language}").build(project, own)
            informed.update(zip(own, found, strict=True))
    return _merged(graphs), [informed.get(command, command) for command in commands]


def _merged(graphs: dict[str, Graph]) -> Graph:
    """Languages meet where one starts another's program, or may load its native library."""
    first, *others = sorted(graphs.values(), key=lambda graph: -len(graph.dependents))
    if not others:
        return first
    dependents = dict(first.dependents)

    def add(dependency: str, users: Collection[str]) -> None:
        dependents[dependency] = [*dependents.get(dependency, ()), *users]

    for graph in others:
        for dependency, users in graph.dependents.items():
            add(dependency, users)
    for language in graphs:
        add(programs(language), [spawners(other) for other in graphs if other != language])
        add(NATIVE, graphs[language].tests if language != "rust" else ())
    sets: dict[str, Any] = {
        field.name: frozenset().union(*(getattr(graph, field.name) for graph in graphs.values()))
        for field in fields(Graph)
        if isinstance(field.default, frozenset)
    }
    flaws = {path: why for graph in graphs.values() for path, why in graph.flaws.items()}
    return replace(first, dependents=dependents, flaws=flaws, **sets)
