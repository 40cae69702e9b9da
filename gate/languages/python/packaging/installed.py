"""Comparing the Python dependencies that a change asks for with those that each interpreter has installed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from gate.discovery.files import Files
from gate.engine import dependencies
from gate.languages.installed import Declaration, DependencyCheck
from gate.languages.python.packaging.dependencies import FORMS, Reader
from gate.languages.python.packaging.environment import Environment
from gate.model import paths
from gate.model.command import TESTING
from gate.model.dependencies import DependencyList

_DIRECT_PROGRAMS = ("python", "pypy", "pytest")


@dataclass
class _Use:
    """How the planned commands use one interpreter."""

    declarations: set[Declaration] = field(default_factory=set)
    runs_tests_directly: bool = False  # a script that runs them may use another environment


def unmet(check: DependencyCheck) -> Iterator[dependencies.Unmet]:
    for interpreter, use in _uses(check).items():
        if environment := Environment.of(interpreter, check.scratch, check.env):
            old = _lists(check, check.before, use, environment)
            new = _lists(check, check.after, use, environment)
            yield dependencies.unmet(old, new, tests_ran_here=use.runs_tests_directly)


def _uses(check: DependencyCheck) -> dict[str, _Use]:
    uses: dict[str, _Use] = defaultdict(_Use)
    for declaration in check.declarations(_candidates(check), FORMS):
        for command in check.commands_for(declaration.path, "python"):
            if interpreter := check.interpreter_of(command):
                uses[interpreter].declarations.add(declaration)
                if command.kind in TESTING and paths.name(command.run[0]).startswith(_DIRECT_PROGRAMS):
                    uses[interpreter].runs_tests_directly = True
    return uses


def _candidates(check: DependencyCheck) -> set[str]:
    """A manifest that has not changed may take its dependencies from a file that has, so it is read too."""
    touched = {folder for path in check.plan.change.paths for folder in paths.ancestors(path)}
    candidates = set(check.changed)
    for folder in touched & _package_folders(check):
        names = check.after.snapshot.folders.get(folder, ())
        candidates.update(paths.join(folder, name) for name in names if not name.endswith(".lock"))
    return candidates


def _lists(check: DependencyCheck, side: Files, use: _Use, environment: Environment) -> list[DependencyList]:
    package_folders = _package_folders(check)
    lists = []
    for declaration in sorted(use.declarations, key=str):
        is_beside_a_manifest = paths.parent(declaration.path) in package_folders
        lists += Reader(side, environment, declaration.path, is_beside_a_manifest).lists(declaration.pins)
    return lists


def _package_folders(check: DependencyCheck) -> set[str]:
    return {package.folder for package in check.plan.packages}
