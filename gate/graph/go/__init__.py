"""The graph of Go packages. A package's test files are compiled together, so they are selected together."""

import glob
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase

from gate.formats import documents
from gate.graph import store
from gate.graph.go import command_line
from gate.graph.links import Linked, Links, Project, programs, spawners
from gate.graph.store import Facts
from gate.model import paths
from gate.model.command import Command
from gate.model.plan import Graph

_VERSION = 1
_BESIDE = (".s", ".S", ".c", ".h", ".cc", ".cpp", ".hpp", ".syso")
_QUERY = """
(import_spec path: (_) @import)
(package_clause (_) @package)
[(interpreted_string_literal) (raw_string_literal)] @string
"""


def build(project: Project, commands: Sequence[Command]) -> tuple[Graph, list[Command]]:
    reader = store.Reader("go", (".go",), _read, _VERSION)
    how = [(one.folder, one.run) for one in commands]
    made = store.linked(project, reader, how, lambda facts: _Builder(project, facts).finish(commands))
    made = made.trusting(project.change)
    graph = made.with_flaws(lambda folder: bool(glob.glob(glob.escape(str(project.root / folder)) + "/*.go")))
    return graph, [
        replace(command, collects=collects, operands=command_line.read(command.run).operands)
        for command, collects in zip(commands, made.collects, strict=True)
    ]


def _read(suffix: str, source: bytes) -> Facts:
    from gate.graph import syntax

    root = syntax.parse("go", source)
    found = {
        name: {syntax.text(node).strip('"`') for node in nodes}
        for name, nodes in syntax.captures("go", _QUERY, root).items()
    }
    embeds: list[str] = []
    for line in re.findall(r"(?m)^\s*//go:embed\s(.*)", syntax.text(root)):
        with suppress(ValueError):
            embeds += shlex.split(line.replace("`", '"'))
    strings = found.get("string", set()) - found.get("import", set())
    return {
        "imports": sorted(found.get("import", ())),
        "main": "main" in found.get("package", ()),
        "embeds": embeds,
        "strings": sorted(one for one in strings if re.fullmatch(r"[\w./*-]*(\.\w+|\.\.|testdata[\w./*-]*)/?", one)),
        "error": syntax.error(root),
    }


class _Builder(Links):
    def __init__(self, project: Project, facts: dict[str, list[Facts]]) -> None:
        super().__init__(project)
        self.facts = {path: some for path, some in facts.items() if "/testdata/" not in f"/{path}"}
        self.known = set(self.facts)
        self.folders = set(map(paths.parent, self.facts))
        self.modules: dict[str, set[str]] = defaultdict(set)  # each module's path, and the folders that hold it
        self.required: set[str] = set()
        for path in self.named["go.mod"]:
            for content in self.versions(path):
                data = documents.read("lines", path, content)
                self.required.update(data.get("require", ()))
                for name in data.get("module", ()):
                    self.modules[name].add(paths.parent(path))
        self.homes = {home for some in self.modules.values() for home in some}

    def finish(self, commands: Sequence[Command]) -> Linked:
        for path, versions in self.facts.items():
            self._add(path, versions)
        for path in self.files:
            folder, inside, _ = f"/{path}".partition("/testdata/")
            if inside:
                self.link(f"\0go testdata of {self._home(folder[1:])}", [path])
                self.link(_tests(folder[1:]), [path])
                self.known.update([path] * (folder[1:] in self.folders))
            elif path.endswith(_BESIDE) and paths.parent(path) in self.folders:
                self.link(_package(paths.parent(path)), [path])
        collects = [frozenset(self._collect(command)) for command in commands]
        tests = frozenset().union(*collects)
        graph = Graph(dependents=self.dependents, modules=frozenset(self.known), tests=tests, flaws=self.flaws)
        return Linked(graph, collects, sorted(self.unresolved))

    def _add(self, path: str, versions: list[Facts]) -> None:
        folder, is_test = paths.parent(path), path.endswith("_test.go")
        self.link(_tests(folder) if is_test else _package(folder), [path])
        self.link(path, [_tests(folder), _package(folder)] * is_test)
        self.note_errors(path, [facts["error"] for facts in versions])
        for facts in versions:
            self.link(path, (_package(place) for name in facts["imports"] for place in self._resolve(name, path)))
            self.known.update(embedded := [file for one in facts["embeds"] for file in self._embedded(one, folder)])
            self.link(path, embedded)
            self.link(programs("go"), [_package(folder)] * (facts["main"] and not is_test))
            self.link(path, (file for one in facts["strings"] for file in self._named(one, folder)))
            if not is_test and "testing" not in facts["imports"]:
                continue
            self.link(path, [programs("go"), spawners("go")] * ("os/exec" in facts["imports"]))
            if any(".." in one for one in facts["strings"]) or not is_test:  # it may read another package's
                self.link(path, [f"\0go testdata of {self._home(folder)}"])

    def _resolve(self, name: str, importer: str) -> list[str]:
        owner = next((one for one in paths.upwards(name) if one in self.modules or one in self.required), "")
        places = [
            paths.join(home, paths.relative(name, owner) if name != owner else "")
            for home in self.modules.get(owner, ())
        ]
        vendored = [paths.join(folder, f"vendor/{name}") for folder in paths.ancestors(importer)]
        found = [place for place in (*places, *vendored) if place in self.folders]
        if places and not found and importer in self.project.change.after:
            self.unresolved.append((importer, name, min(places)))
        return found

    def _embedded(self, pattern: str, folder: str) -> Iterator[str]:
        wanted = paths.join(glob.escape(folder), pattern.removeprefix("all:"))
        return (file for file in self.under(folder) if fnmatchcase(file, wanted) or fnmatchcase(file, wanted + "/*"))

    def _named(self, string: str, folder: str) -> list[str]:
        return [path] if (path := paths.join(folder, string)) in self.files and path not in self.facts else []

    def _collect(self, command: Command) -> Iterator[str]:
        line = command_line.read(command.run)
        homes = {name: min(folders) for name, folders in self.modules.items()} | {f"\0{one}": one for one in self.homes}
        for path in (path for path in self.facts if path.endswith("_test.go")):
            folder = paths.parent(path)
            if line.covers(folder, command.folder, homes) and paths.name(path)[0] not in "._":
                yield path

    def _home(self, folder: str) -> str:
        return next((one for one in paths.upwards(folder) if one in self.homes), "")


def _package(folder: str) -> str:
    return f"\0go package {folder}"


def _tests(folder: str) -> str:
    return f"\0go tests of {folder}"
