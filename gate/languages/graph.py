"""One dependency graph for all the languages of a project."""

from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from typing import Any

from gate.languages import LANGUAGES
from gate.languages.common.links import NATIVE, Project, programs, spawners
from gate.model.command import Command
from gate.model.plan import Graph


def build(project: Project, commands: Sequence[Command]) -> tuple[Graph, list[Command]]:
    """One graph for all languages, and the commands with the test files that each collects."""
    commands = _with_guesses_settled(project, commands)
    graphs: dict[str, Graph] = {}
    with_test_files: dict[Command, Command] = {}
    for language in LANGUAGES:
        its_commands = [command for command in commands if command.runner in language.runners]
        if its_commands or language.always_in_graph:
            graphs[language.name], completed = language.build_graph(project, its_commands)
            with_test_files.update(zip(its_commands, completed, strict=True))
    return _merged(graphs), [with_test_files.get(command, command) for command in commands]


def _with_guesses_settled(project: Project, commands: Sequence[Command]) -> Sequence[Command]:
    for language in LANGUAGES:
        found = [command for command in commands if command.runner in language.runners]
        settled = language.settle_guesses(project, found) if found else found
        if settled != found:
            kept = [command for command in commands if command not in found or command in settled]
            commands = [*(command for command in settled if command not in found), *kept]
    return commands


def _merged(graphs: dict[str, Graph]) -> Graph:
    if len(graphs) == 1:
        return next(iter(graphs.values()))
    # Every set of files in a graph is the union of the languages' sets.
    unions: dict[str, Any] = {
        field.name: frozenset().union(*(getattr(graph, field.name) for graph in graphs.values()))
        for field in fields(Graph)
        if isinstance(field.default, frozenset)
    }
    flaws = {path: reason for graph in graphs.values() for path, reason in graph.flaws.items()}
    # Copying the largest graph's edges at once is much quicker than adding them one by one.
    largest, *others = sorted(graphs.values(), key=lambda graph: -len(graph.dependents))
    dependents = dict(largest.dependents)

    def add_edges(dependency: str, users: Collection[str]) -> None:
        dependents[dependency] = [*dependents.get(dependency, ()), *users]

    for graph in others:
        for dependency, users in graph.dependents.items():
            add_edges(dependency, users)
    # Languages meet where a test starts a program of another language, or loads a native library.
    for language in LANGUAGES:
        if language.name in graphs:
            add_edges(programs(language.name), [spawners(other) for other in graphs if other != language.name])
            add_edges(NATIVE, graphs[language.name].tests if language.loads_native_libraries else ())
    return replace(largest, dependents=dependents, flaws=flaws, **unions)
