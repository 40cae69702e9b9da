"""Works out which files Django's `test` command will load, and what Django itself loads for all of them."""

from collections.abc import Iterator
from dataclasses import dataclass

from gate.engine.radius import is_prose
from gate.languages.common.links import Project
from gate.languages.python.django import command_line
from gate.languages.python.graph.builder import Builder
from gate.languages.python.graph.facts import Trait
from gate.languages.python.unittest.collection import UnittestCollector, import_roots
from gate.ledger.cache import digest
from gate.model import paths
from gate.model.command import Command

_SETTINGS_VARIABLE = "DJANGO_SETTINGS_MODULE"
_IN_AN_APP = frozenset(["apps.py", "models.py", "models", "migrations", "templatetags", "management"])


@dataclass(frozen=True)
class DjangoCollector(UnittestCollector):
    script: str | None = None  # manage.py, from the root
    modules: tuple[str, ...] = ()  # the dotted names of the settings and the test runner, where the command gives them

    def collect(self, builder: Builder) -> frozenset[str]:
        found = super().collect(builder)
        django = f"\0Django for {digest(self)}"
        for path in found:
            builder.link(path, [django])
        builder.link(django, [self.script] if self.script else [])
        builder.link(django, (file for name in self.modules for file in builder.modules.resolve(name, "")))

        # The settings may be chosen, and their list of apps put together, in ways that only running them would show.
        home = paths.parent(self.script) if self.script else self.folder
        home = home if paths.within(self.folder, home) else self.folder
        modules = [path for path in builder.facts if paths.within(path, home)]
        builder.link(django, (path for path in modules if builder.has(path, Trait.LISTS_PACKAGES)))
        for app in {app for path in modules for app in _apps_around(path)}:
            builder.depend_on_prefix(django, app + "/")
        builder.link(django, _templates_that_look_like_docs(home, builder))
        return found


def read(command: Command, project: Project) -> DjangoCollector:
    line = command_line.read(command.run)
    settings = line.value("--settings") or {**project.env, **dict(command.env)}.get(_SETTINGS_VARIABLE)
    roots = (paths.parent(line.script or ""), line.top or "", line.value("--pythonpath") or "")
    return DjangoCollector(
        folder=command.folder,
        targets=line.labels or (".",),
        pattern=line.pattern,
        pythonpath=import_roots(command, *roots),
        script=paths.join(command.folder, line.script) if line.script else None,
        modules=tuple(name for name in (settings, line.value("--testrunner")) if name),
    )


def _apps_around(path: str) -> Iterator[str]:
    """The folders that this module shows to be apps, by its name or by that of a folder which it is in."""
    for place in paths.upwards(path):
        if paths.name(place) in _IN_AN_APP and paths.parent(place):
            yield paths.parent(place)


def _templates_that_look_like_docs(home: str, builder: Builder) -> list[str]:
    """Another template may include one, so that no code names it. Other templates widen the radius by themselves."""
    templates = (path for path in builder.under(home) if "templates" in path.split("/"))
    return [path for path in templates if is_prose(path, builder.project.config)]
