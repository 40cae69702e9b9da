"""Whether the head ran with the dependencies that the change asks for."""

from collections.abc import Iterator

from gate import process
from gate.discovery import pins
from gate.discovery.files import Files
from gate.model import paths
from gate.model.config import Pins
from gate.model.finding import Cell, Finding, Source
from gate.model.words import some
from gate.workflows.checking.context import Context


def unmet(context: Context) -> Iterator[Finding]:
    """Asked after the runs, since a command may install for itself."""
    own = {name for package in context.plan.packages for name in package.names}
    for path in sorted(context.changed("dependencies")):
        forms = (one for one in context.config.baseline.pins.values() if path in one.files)
        found = {one.name: one for form in forms for one in _in_file(context, path, form) if one.name not in own}
        if old := [f"{one.name}{one.wanted} ({one.installed} is installed)" for one in found.values() if one.installed]:
            message = f"It now asks for {some(old, 3)}, so the checks did not try what it asks for."
            remedy = "Install the new dependencies, then check again."
            yield Finding(Source.EVIDENCE, Cell.STALE_ENVIRONMENT, path, message, path=path, remedy=remedy)
        if absent := [one.name for one in found.values() if not one.installed]:
            message = f"It now asks for {some(absent, 3)}, which the checks ran without."
            yield Finding(Source.EVIDENCE, Cell.NOT_INSTALLED, path, message, path=path)


def _in_file(context: Context, path: str, form: Pins) -> Iterator[pins.Unmet]:
    repo, change = context.session.repo, context.plan.change
    before, after = Files(change.before), Files(change.after)
    if form.form in ("npm", "pnpm"):
        yield from pins.in_node(path, form, before, after, repo.root)
        return
    able = [one for one in context.plan.commands if one.python and one.language == "python"]
    around = [one for one in able if paths.within(path, one.folder)]
    nearest = max(around, key=lambda one: len(one.folder), default=None)
    for command in [nearest] if nearest else (one for one in able if paths.within(one.folder, paths.parent(path))):
        program = process.find_program(command.python or "", repo.root / command.folder, repo.env)
        if program and (python := pins.Python.at(program)):
            yield from pins.in_python(path, form, before, after, python)
