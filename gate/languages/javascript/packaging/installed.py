"""Comparing the JavaScript dependencies that a change asks for with those in node_modules."""

from collections.abc import Iterator

from gate.engine import dependencies
from gate.languages.installed import DependencyCheck
from gate.languages.javascript.packaging.dependencies import FORMS, Reader
from gate.languages.javascript.packaging.environment import Environment
from gate.model import paths


def unmet(check: DependencyCheck) -> Iterator[dependencies.Unmet]:
    for declaration in check.declarations(check.changed, FORMS):
        path, form = declaration.path, declaration.pins.form
        commands = check.commands_for(path, "javascript")
        if not commands or _is_only_moved(check, path):
            continue
        folder = paths.parent(path)
        members = [package.folder for package in check.plan.packages if paths.within(package.folder, folder)]
        environment = Environment(check.root, folder, {folder, *members})
        enclosing = tuple(paths.join(above, "package.json") for above in paths.ancestors(folder))
        reader = Reader(check.before, check.after, environment, path, enclosing)
        tests_ran_here = any(command.language == "javascript" for command in commands)
        yield dependencies.unmet(reader.lists(form, check.before), reader.lists(form, check.after), tests_ran_here)


def _is_only_moved(check: DependencyCheck, path: str) -> bool:
    old_paths = (old for old, new in check.plan.change.renames.items() if new == path)
    return any(check.before.text(old) == check.after.text(path) for old in old_paths)
