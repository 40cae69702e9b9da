"""The graph of a language whose imports gate does not read: every test file depends on every file of the language."""

from collections.abc import Sequence
from dataclasses import replace

from gate.languages.common.links import Links, Project, programs, spawners
from gate.model import paths
from gate.model.command import Command
from gate.model.plan import Graph


def build(language: str, project: Project, commands: Sequence[Command]) -> tuple[Graph, list[Command]]:
    """The rules say which files are the language's, under `languages`, and which are tests, under `classifiers`."""
    links, config = Links(project), project.config
    files = config.languages[language].paths.among(links.files) if language in config.languages else []
    test_files = [path for path in files if config.is_test(path)]
    collecting = [
        replace(command, collects=frozenset(path for path in test_files if paths.within(path, command.folder)))
        for command in commands
    ]
    tests = frozenset(path for command in collecting for path in command.collects)

    # A test may use another test file, or start a program in any language. Any source file may be a program.
    every_file = f"\0files in {language}"
    links.link(every_file, files)
    links.link(programs(language), set(files).difference(test_files))
    for path in tests:
        links.link(path, [every_file, spawners(language)])
    return Graph(dependents=links.dependents, modules=frozenset(files), tests=tests), collecting
