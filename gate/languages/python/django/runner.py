"""The runner for Django's `test` command."""

from collections.abc import Collection

from gate.execution.launch import Job
from gate.languages.python.django import command_line
from gate.languages.python.django.command_line import CommandLine
from gate.languages.python.testing.running import Framework
from gate.languages.python.unittest import expected
from gate.languages.python.unittest.edits import skip_causes, test_edits
from gate.languages.python.unittest.names import TestName
from gate.languages.runner import Runner
from gate.model import paths
from gate.model.command import Command


def _argv(job: Job) -> list[str] | None:
    """None for a base from before the project had its folder or its manage.py."""
    command, script = job.command, command_line.read(job.command.run).script
    folder = job.side.root / command.folder
    if not folder.is_dir() or (script and not (folder / script).exists()):
        return None
    return list(command.run)


_DJANGO = Framework("Django", _argv, plugin="_gate_django", may_go_around_the_plugin=True)


def reproduce(command: Command, tests: Collection[str]) -> str:
    names = [TestName.of(test) for test in tests]
    if len(names) != 1 or not names[0].is_in_a_module:
        return command.typed(command.run)
    name, line = names[0], command_line.read(command.run)
    if _is_named_from_the_folder(name, line, command.folder):
        arguments = name.arguments(command.folder)
    else:  # Given a folder, Django works out where the names of its modules start.
        folder = paths.relative(paths.parent(name.file), command.folder) or "."
        arguments = [folder, "--pattern", paths.name(name.file), *name.filter]
    return command.typed((*line.program, *arguments, *line.general_options))


def _is_named_from_the_folder(name: TestName, line: CommandLine, folder: str) -> bool:
    """Whether the command imports the test's file by its path from the folder in which the command runs."""
    if line.top or not line.script or paths.join("", line.script) != paths.name(line.script):
        return False  # That folder may not be on sys.path.
    module = name.module(folder)
    return not line.labels or any("." in label and f"{module}.".startswith(f"{label}.") for label in line.labels)


RUNNER = Runner(
    run=_DJANGO.run,
    reproduce=reproduce,
    test_edits=test_edits,
    observe=_DJANGO.observe,
    skip_causes=skip_causes,
    expected_tests=expected.tests,
)
