"""The graph of JavaScript and TypeScript, over the union of the base and the head."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from gate.engine.radius import is_prose
from gate.formats.documents import texts
from gate.graph import store
from gate.graph.javascript.modules import SUFFIXES, Modules
from gate.graph.links import Linked, Links, Project, programs, spawners
from gate.graph.store import Facts
from gate.model import paths
from gate.model.command import Command
from gate.model.config import JavaScriptGraph
from gate.model.plan import Graph

_VERSION = 1
_LANGUAGE = "javascript"


def build(project: Project, commands: Sequence[Command]) -> tuple[Graph, list[Command]]:
    settings = project.config.radius.javascript
    reader = store.Reader(_LANGUAGE, SUFFIXES, partial(_read, settings), (_VERSION, settings))
    how = [(one.runner, one.folder, one.steps) for one in commands], project.config.baseline.built
    made = store.linked(project, reader, how, lambda facts: _Builder(project, facts).finish(commands))
    graph = made.with_flaws(partial(_is_on_disk, project))
    if not (project.config.baseline.setup or any(len(command.steps) > 1 for command in commands)):
        # Output that is not there, and that nothing is going to build, leads nowhere.
        absent = {output for output in graph.built - graph.needed if not (project.root / output).exists()}
        graph = replace(graph, dependents={**graph.dependents, **dict.fromkeys(absent, ())}) if absent else graph
    return graph, [
        replace(command, collects=collects) for command, collects in zip(commands, made.collects, strict=True)
    ]


def _read(settings: JavaScriptGraph, suffix: str, source: bytes) -> Facts:
    from gate.graph.javascript import facts as javascript_facts

    return javascript_facts.read(settings, suffix, source)


def _is_on_disk(project: Project, stem: str) -> bool:
    """An installed package that no manifest names, or generated code."""
    folder, installed, package = stem.partition("/node_modules/")
    if installed:
        places = paths.upwards(folder)
        return any(os.path.exists(project.root / place / "node_modules" / package) for place in places)
    start = glob.escape(str(project.root / re.sub(r"\.[cm]?jsx?$", "", stem)))
    return bool(glob.glob(start) or glob.glob(start + ".*"))


class _Builder(Links):
    def __init__(self, project: Project, facts: dict[str, list[Facts]]) -> None:
        super().__init__(project)
        self.facts, self.settings = facts, project.config.radius.javascript
        self.modules = Modules(self)
        self.configs = set(self.settings.settings.among(self.files))
        self.prefixes: set[str] = set()
        self.snapshots: set[str] = set()

    def finish(self, commands: Sequence[Command]) -> Linked:
        for path in self.facts:
            self._import(path)
        imported = set(self.dependents)
        candidates = {runner: self._tests_for(runner, imported) for runner in {one.runner or "" for one in commands}}
        collects = [self._collect(command, candidates[command.runner or ""]) for command in commands]
        for path in self.facts:
            self._name(path)
        self._surround_tests()
        self._link_groups()
        graph = Graph(
            dependents=self.dependents,
            modules=frozenset({*self.facts, *self.snapshots}),
            tests=frozenset(self.tests),
            doctests=frozenset(path for path in self.tests if self._is_source_too(path, imported)),
            settings=frozenset(self.configs),
            built=frozenset(output for output in self.modules.outputs if self.dependents.get(output)),
            needed=frozenset(self.modules.needed),
            flaws=self.flaws,
        )
        return Linked(graph, collects, sorted(self.unresolved))

    def _import(self, path: str) -> None:
        folder, resolve = paths.parent(path), self.modules.resolve
        for name in self._all(path, "imports", "mentions"):
            self.link(path, resolve(name, folder).files)
        for prefix in self._all(path, "prefixes"):
            for place in self.modules.beginning(prefix, folder):
                self.prefixes.add(place)
                self.link(
                    path, [_under(place), *(self.modules.at_path(place) if self.modules.output_of(place) else ())]
                )
        self.link(path, self.modules.at(paths.join(folder, f"__mocks__/{paths.name(path)}")))
        broken = self.note_errors(path, [facts.get("error", "") for facts in self.facts[path]])
        if not broken and path in self.project.change.after and not path.endswith(".d.ts"):
            found = ((name, resolve(name, folder).expected) for name in self.facts[path][-1].get("imports", ()))
            for name, expected in found:
                if expected and not self._link_alias(path, name):
                    self.unresolved.append((path, name, expected))

    def _link_alias(self, path: str, name: str) -> bool:
        """A name that the runner's settings spell out is an alias for one of the paths that they spell out."""
        configs = (one for one in self.configs if paths.within(path, paths.parent(one)) and name in self._words_of(one))
        places = (
            paths.join(paths.parent(one), word.replace("<rootDir>", "."))
            for one in configs
            for word in self._words_of(one)
        )
        self.link(path, files := [file for place in places for file in self.modules.at(place)])
        return bool(files)

    def _name(self, path: str) -> None:
        """Files that a string names: a worker, a fixture, a program to start."""
        is_test_side = path in self.tests or self.project.config.is_test(path)
        folder, strings = paths.parent(path), self._all(path, "strings")
        if path in self.configs:
            self.link(path, self._configured(strings, folder))
            return
        home = self.modules.package_of(folder)
        for string in strings:
            if string.startswith(("./", "../")) and string.strip("./"):
                self.link(path, self.modules.at_path(paths.join(folder, string)))
            if "." in paths.name(string)[1:]:
                self.link(path, (file for file in self.ending(string) if "/" in string or paths.within(file, home)))
            if is_test_side and self.modules.output_of(place := paths.join(home, string.lstrip("./"))):
                self.link(path, self.modules.at_path(place))
        if is_test_side and "spawns" in self._all(path, "traits"):
            self.link(path, [spawners(_LANGUAGE), *self.modules.programs(home)])
            self.link(path, (file for other in self._owners_of(strings) for file in self.modules.programs(other)))

    def _owners_of(self, words: set[str]) -> Iterator[str]:
        """The packages that offer a program by one of these names."""
        for home, manifests in self.modules.manifests.items():
            names = (one["bin"] if isinstance(one.get("bin"), dict) else texts(one.get("name")) for one in manifests)
            yield from [home] * any(not words.isdisjoint(some) for some in names)

    def _configured(self, strings: Iterable[str], folder: str) -> Iterator[str]:
        """What a runner's settings name: setup files, presets and environments. A folder there is only a root."""
        for string in (one.replace("<rootDir>", ".") for one in strings):
            place = paths.join(folder, string)
            if self.modules.output_of(place):
                yield from self.modules.at_path(place) if re.search(r"/[\w$][^*]*$", string.lstrip("./")) else ()
            elif place not in self.listing and not any(place in side.all_folders for side in self.sides):
                yield from self.modules.at(place)
                yield from self.ending(string) if string.endswith(SUFFIXES) and "/" not in string else ()
                yield from self.modules.resolve(string, folder).files if self.modules.is_own(string) else ()

    def _tests_for(self, runner: str, imported: set[str]) -> list[str]:
        """By name or by content. The runner's own settings have the last word when it runs."""
        own = self.settings.runners.get(runner)
        others = {name for one in self.settings.runners.values() for name in one.imports}

        def is_test(path: str) -> bool:
            if path in self.configs or own is None:
                return False
            names = self._all(path, "imports")
            if names.isdisjoint(own.imports) and not names.isdisjoint(others):
                return False
            declares = "declares" in self._all(path, "traits")
            if path in own.files:
                return declares or path not in imported
            return declares and (path not in imported or "in_source" in self._all(path, "traits"))

        return list(filter(is_test, self.facts))

    def _collect(self, command: Command, candidates: list[str]) -> frozenset[str]:
        found = frozenset(path for path in candidates if paths.within(path, command.folder))
        self.tests |= found
        session = f"\0command line of {command.folder}"
        for word in (word for step in command.steps for word in re.split(r"[\s=\"']+", step) if word):
            place = paths.join(command.folder, word)
            if self.modules.output_of(place):
                self.link(session, self.modules.at_path(place))
            elif place not in found and place in self.files:
                self.link(session, [place, *self._configured(self._words_of(place), paths.parent(place))])
        for path in found:
            self.link(path, [session])
        return found

    def _surround_tests(self) -> None:
        """A test depends on its snapshots, and on the settings and the mocks of every folder above it."""
        settings: dict[str, list[str]] = defaultdict(list)
        for path in (*self.configs, *self.named["package.json"]):
            settings[paths.parent(path)] += self._configured(self._words_of(path), paths.parent(path))
            settings[paths.parent(path)] += [path] * (path in self.configs)
        for path in (path for path in self.facts if "__mocks__/" in path):
            if not self.modules.at(path.replace("__mocks__/", "", 1)):  # it stands in for a package
                settings[self.modules.package_of(paths.parent(path))].append(path)
        for folder, files in settings.items():
            self.link(f"\0settings of {folder}", files)
        for path in self.tests:
            self.link(path, (f"\0settings of {folder}" for folder in paths.ancestors(path) if settings.get(folder)))
            beside = paths.join(paths.parent(path), f"__snapshots__/{paths.name(path)}.snap")
            self.snapshots.update(own := [one for one in (beside, path + ".snapshot") if one in self.files])
            self.link(path, own)

    def _link_groups(self) -> None:
        self.link(
            programs(_LANGUAGE), (file for home in self.modules.manifests for file in self._sources_of_programs(home))
        )
        config = self.project.config
        for path in self.facts:
            if path not in self.tests and path not in self.configs and not is_prose(path, config):
                for folder in (one for one in paths.ancestors(path) if one in self.prefixes):
                    self.link(_under(folder), [path])
                if not config.is_test(path):
                    self.link(f"\0sources of {self.modules.package_of(paths.parent(path))}", [path])
        for output, home in self.modules.outputs.items():
            self.link(output, [f"\0sources of {home}"])
        for side in self.sides:
            for link, target in side.links.items():
                self.link(link, [target])

    def _sources_of_programs(self, home: str) -> list[str]:
        """Without counting as a use of built output: whether another language's tests start them is not known yet."""
        targets = (one for manifest in self.modules.manifests[home] for one in texts(manifest.get("bin")))
        return [file for one in targets for file in self.modules.at(paths.join(home, one)) or [f"\0sources of {home}"]]

    def _words_of(self, path: str) -> list[str]:
        if path in self.facts:
            return sorted(self._all(path, "strings"))
        documents = self.modules.read(path) if path.endswith((".json", "rc")) else []
        return texts([one.get("jest") for one in documents] if paths.name(path) == "package.json" else documents)

    def _is_source_too(self, path: str, imported: set[str]) -> bool:
        by_name = any(path in runner.files for runner in self.settings.runners.values())
        return not by_name and (path in imported or "in_source" in self._all(path, "traits"))

    def _all(self, path: str, *kinds: str) -> set[str]:
        return {one for facts in self.facts[path] for kind in kinds for one in facts.get(kind, ())}


def _under(folder: str) -> str:
    return f"\0scripts under {folder}"
