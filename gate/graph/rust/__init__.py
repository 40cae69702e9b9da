"""The graph of Rust crates. A target's root file stands for its tests."""

import re
from collections.abc import Sequence
from dataclasses import replace

from gate.graph import store
from gate.graph.links import NATIVE, Linked, Links, Project, programs, spawners
from gate.graph.rust.crates import Crate, Crates
from gate.graph.store import Facts
from gate.model import paths
from gate.model.command import Command, Scope
from gate.model.plan import Graph

_VERSION = 1
_QUERY = "(string_content) @string"
_BESIDE = ("tests", "benches", "examples")  # nothing in these is part of what dependents use


def build(project: Project, commands: Sequence[Command]) -> tuple[Graph, list[Command]]:
    reader = store.Reader("rust", (".rs",), _read, _VERSION)
    how = [(one.folder, one.run) for one in commands]
    made = store.linked(project, reader, how, lambda facts: _Builder(project, facts).finish(commands))
    head = Crates(project.change.after)

    def informed(command: Command, collects: frozenset[str]) -> Command:
        features = head.features(head.tested_by(command.run, command.folder))
        scope = command.scope if command.folder in head.crates or command.stated else Scope.WORKSPACE
        return replace(command, collects=collects, scope=scope, forward=tuple(f"--features={one}" for one in features))

    return made.trusting(project.change).graph, list(map(informed, commands, made.collects))


def _read(suffix: str, source: bytes) -> Facts:
    from gate.graph import syntax

    root = syntax.parse("rust", source)
    strings = map(syntax.text, syntax.captures("rust", _QUERY, root).get("string", ()))
    return {
        "error": syntax.error(root),
        "files": sorted({one for one in strings if re.fullmatch(r"[\w./-]{1,200}\.\w+", one)}),
        "spawns": bool(re.search(rb"\bCommand::|cargo_bin", source)),
    }


class _Builder(Links):
    def __init__(self, project: Project, facts: dict[str, list[Facts]]) -> None:
        super().__init__(project)
        self.facts = facts
        self.layouts = [Crates(side) for side in self.sides]
        self.known: set[str] = set()

    def finish(self, commands: Sequence[Command]) -> Linked:
        for crates in self.layouts:
            for crate in crates.crates.values():
                self._add_crate(crate, crates)
            for path in self.facts:
                if owner := crates.of(path):
                    self._add_file(path, owner)
        tested = (
            [crate for crates in self.layouts for crate in crates.tested_by(one.run, one.folder)] for one in commands
        )
        targets = [[target for crate in some for target in crate.targets] for some in tested]
        graph = Graph(
            dependents=self.dependents,
            modules=frozenset(self.known),
            tests=frozenset(target.root for some in targets for target in some),
            doctests=frozenset(target.root for some in targets for target in some if target.kind != "test"),
            ends=frozenset(
                target.root for crates in self.layouts for one in crates.crates.values() for target in one.targets
            ),
            flaws=self.flaws,
        )
        return Linked(graph, [frozenset(target.root for target in some) for some in targets])

    def _add_crate(self, crate: Crate, crates: Crates) -> None:
        self.link(_code(crate), map(_code, crates.needs(crate, ("dependencies", "build-dependencies"))))
        self.link(_tests(crate), [_code(crate), *map(_code, crates.needs(crate, ("dev-dependencies",)))])
        self.link(NATIVE, [_code(crate)] * crate.is_native)
        for target in crate.targets:
            self.link(target.root, [_tests(crate)])
            self.link(programs("rust"), [_code(crate)] * (target.kind == "bin"))
            self.link(_tests(crate), [target.root])

    def _add_file(self, path: str, crate: Crate) -> None:
        self.known.add(path)
        self.note_errors(path, [facts["error"] for facts in self.facts[path]])
        is_beside = paths.relative(path, crate.folder).partition("/")[0] in _BESIDE
        self.link(_tests(crate) if is_beside else _code(crate), [path])
        for facts in self.facts[path]:
            places = (
                paths.join(start, one) for one in facts["files"] for start in (paths.parent(path), crate.folder, "")
            )
            named = [place for place in places if place in self.files and paths.name(place) != "Cargo.toml"]
            self.link(_tests(crate) if is_beside else _code(crate), named)
            self.link(_tests(crate), [programs("rust"), spawners("rust")] * (facts["spawns"] and is_beside))


def _code(crate: Crate) -> str:
    return f"\0crate {crate.folder}"


def _tests(crate: Crate) -> str:
    return f"\0tests of the crate {crate.folder}"
