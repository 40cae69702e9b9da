"""Which files a JavaScript import may mean. Where bundlers and runners differ, it means them all."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from gate.formats import documents
from gate.formats.documents import texts
from gate.graph.links import Links
from gate.model import paths

SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro")
_TRIED = ("", *SUFFIXES, ".d.ts", ".json")
_COMPILED = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
_ENTRY_KEYS = ("main", "module", "browser", "source", "types")
_NEEDS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")


@dataclass
class Resolved:
    files: list[str] = field(default_factory=list)  # tracked files, and built output that stands for a package's
    expected: str | None = None  # where it should have been, if it is nowhere


class Modules:
    def __init__(self, links: Links) -> None:
        self._links, self._settings = links, links.project.config.radius.javascript
        self.read = cache(self._read)
        self.package_of = cache(self._package_of)
        self.resolve = cache(self._resolve)
        self.at = cache(self._at)
        self._aliases = cache(self._aliases_of)
        self.manifests = {paths.parent(path): self.read(path) for path in links.named["package.json"]}
        self.outputs: dict[str, str] = {}  # built output that something uses, each with its package
        self.needed: set[str] = set()  # the part of it that no alias leads around

    def at_path(self, path: str, required: bool = True) -> list[str]:
        """The files at a path, or the built output that would hold it."""
        output = None if path in self._links.files else self.output_of(path)
        if output and (output == path or not self.at(path)):
            self.outputs[output] = self.package_of(paths.parent(output))
            self.needed.update([output] * required)
            return [output, *self.at(path)]
        return self.at(path)

    def output_of(self, path: str) -> str | None:
        home = self.package_of(paths.parent(path))
        return next((output for output in self._built.get(home, ()) if paths.within(path, output)), None)

    def beginning(self, prefix: str, folder: str) -> list[str]:
        """The folders under which a computed import may lead."""
        if prefix.startswith("."):
            return [paths.join(folder, paths.parent(prefix) or prefix)]
        homes = [home for name, some in self._by_name.items() if prefix and name.startswith(prefix) for home in some]
        return [self.package_of(folder), *homes, *self._by_name.get(_split(prefix)[0], ())]

    def is_own(self, name: str) -> bool:
        return _split(name)[0] in self._by_name

    def programs(self, home: str) -> list[str]:
        targets = (target for manifest in self.manifests.get(home, ()) for target in texts(manifest.get("bin")))
        return [file for target in targets for file in self.at_path(paths.join(home, target))]

    def _resolve(self, name: str, folder: str) -> Resolved:
        name = re.sub(r"(?<=.)[?#].*", "", name)
        if re.match(r"\.\.?(/|$)", name):
            path = paths.join(folder, name)
            return Resolved(found := self.at_path(path), None if found else path)
        package, subpath = _split(name)
        if not name or ":" in package or package in self._settings.builtins:
            return Resolved()
        aliased = [file for path in self._aliased(name, folder) for file in self.at_path(path)]
        own = [file for home in self._homes(package, folder) for file in self._exported(home, subpath, not aliased)]
        if found := [*aliased, *own, *self._private(name, folder)]:
            return Resolved(found)
        if package in self._declared and package not in self._by_name:
            return Resolved()
        return Resolved(found := self._guessed(name, folder), None if found else f"{folder}/node_modules/{package}")

    def _at(self, path: str) -> list[str]:
        """With any suffix, as TypeScript's source for its .js, or as a folder."""
        files = self._links.files
        stems = dict.fromkeys([path, _COMPILED.sub("", path), paths.join(path, "index")])
        found = [stem + suffix for stem in stems for suffix in _TRIED if stem + suffix in files]
        entries = (entry for manifest in self.manifests.get(path, ()) for entry in _entries(manifest))
        inner = (target for entry in entries if (target := paths.join(path, entry)) not in self.manifests)
        return [*found, *(file for target in inner for file in self.at_path(target))]

    def _homes(self, package: str, folder: str) -> list[str]:
        """The folders of a workspace's package, under its own name or one that a manifest links it as."""
        homes = list(self._by_name.get(package, ()))
        for place in paths.upwards(folder):
            wishes = (one.get(key) for one in self.manifests.get(place, ()) for key in _NEEDS)
            for wish in (str(table.get(package)) for table in wishes if isinstance(table, dict)):
                if match := re.match(r"(?:file|link|portal|workspace):(?:(@?[a-z][^@]*)@.*|(.+))", wish):
                    linked = self._by_name.get(match[1], []) if match[1] else [paths.join(place, match[2])]
                    homes += [home for home in linked if home in self.manifests]
        return homes

    def _exported(self, home: str, subpath: str, required: bool) -> list[str]:
        targets = [subpath or "index", f"src/{subpath or 'index'}"]  # a runner's alias often leads to the source
        for manifest in self.manifests[home]:
            exports = manifest.get("exports")
            by_path = isinstance(exports, dict) and any(key.startswith(".") for key in exports)
            targets += _mapped(exports if by_path else {".": exports}, f"./{subpath}".rstrip("/"))
            targets += [] if subpath else _entries(manifest)
        places = [place for target in targets if (place := paths.join(home, target)) != home]
        required = required and not any(place in self._links.files and ".d." not in place for place in places)
        return [file for place in places for file in self.at_path(place, required)]

    def _private(self, name: str, folder: str) -> list[str]:
        home = self.package_of(folder)
        tables = (manifest.get("imports") for manifest in self.manifests.get(home, ()) if name[0] == "#")
        targets = (target for table in tables for target in _mapped(table, name) if not target.startswith("#"))
        return [file for target in targets for file in self.resolve(target, home).files]

    def _aliased(self, name: str, folder: str) -> Iterator[str]:
        for base, table in (one for place in paths.upwards(folder) for one in self._aliases(place)):
            yield from (paths.join(base, target) for target in _mapped(table, name))

    def _aliases_of(self, folder: str) -> list[tuple[str, Any]]:
        """The `paths` and `baseUrl` of every tsconfig in a folder, each with the folder that it starts from."""
        found: list[tuple[str, Any]] = []
        names = (name for name in self._links.listing.get(folder, ()) if re.fullmatch(r"[tj]sconfig.*\.json", name))
        for name in names:
            chain = [
                (paths.parent(path), one)
                for path in self._extended(paths.join(folder, name))
                for one in self.read(path)
            ]
            bases = [
                paths.join(home, base)
                for home, one in chain
                for base in documents.strings(one, ("compilerOptions.baseUrl",))
            ]
            found += [(base, {"*": "*"}) for base in bases]
            for home, config in chain:
                for table in documents.lookup(config, "compilerOptions.paths"):
                    spelt = {
                        key: [one.replace("${configDir}", paths.relative(folder, home)) for one in texts(value)]
                        for key, value in _items(table)
                    }
                    found += [(base, spelt) for base in dict.fromkeys([*bases, home])]
        return found

    def _extended(self, path: str) -> list[str]:
        chain = [path]
        for config in chain:
            for name in (name for one in self.read(config) for name in texts(one.get("extends"))):
                package, subpath = _split(name)
                places = [paths.join(home, subpath or "tsconfig.json") for home in self._by_name.get(package, ())]
                for place in [paths.join(paths.parent(config), name), *places]:
                    chain += [one for one in (place, place + ".json") if one in self._links.files and one not in chain]
        return chain

    def _guessed(self, name: str, folder: str) -> list[str]:
        """An alias that only a runner's own settings explain: any file whose path ends as the name does."""
        parts = name.lstrip("@~$#/").split("/")
        for tail in ("/".join(parts[start:]) for start in range(min(len(parts), 3))):
            stems = (tail, _COMPILED.sub("", tail), f"{tail}/index")
            found = [file for stem in stems for suffix in _TRIED for file in self._links.ending(stem + suffix)]
            if found:
                return found
        return []

    def _read(self, path: str) -> list[dict[str, Any]]:
        found = []
        for content in self._links.versions(path):
            with suppress(documents.Unreadable):  # a change to it widens the radius anyway
                found.append(documents.read("jsonc", path, content))
        return found

    def _package_of(self, folder: str) -> str:
        """A package.json that only sets the module type makes no package."""
        places = paths.upwards(folder)
        return next((one for one in places if any(data.keys() - {"type"} for data in self.manifests.get(one, ()))), "")

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for home, manifests in self.manifests.items():
            for name in {name for manifest in manifests for name in texts(manifest.get("name"))}:
                found[name].append(home)
        return dict(found)

    @cached_property
    def _declared(self) -> set[str]:
        return {name for some in self.manifests.values() for one in some for name in documents.strings(one, _NEEDS)}

    @cached_property
    def _built(self) -> dict[str, set[str]]:
        """Each package's untracked folders and files that the rules or its own manifest name as output."""
        usual = self._links.project.config.baseline.built.values()
        names = [pattern for one in usual if one.beside == "package.json" for pattern in one.outputs.patterns]
        tracked = {*self._links.files, *(folder for side in self._links.sides for folder in side.all_folders)}
        found = {}
        for home, manifests in self.manifests.items():
            entries = [
                one for data in manifests for one in (*_entries(data), *texts([data.get("exports"), data.get("bin")]))
            ]
            configs = (one for path in self._extended(paths.join(home, "tsconfig.json")) for one in self.read(path))
            entries += [
                f"{folder}/*" for one in configs for folder in documents.strings(one, ("compilerOptions.outDir",))
            ]
            builds = any(documents.lookup(data, "scripts.build") for data in manifests)
            named = (paths.join("", entry) for entry in entries if names and (builds or "/" in paths.join("", entry)))
            steps = (paths.upwards(place) for place in (paths.join(home, one) for one in (*names, *named)))
            outermost = ([step for step in some if step not in tracked][-1:] for some in steps)
            found[home] = {one for some in outermost for one in some if "*" not in one and "node_modules" not in one}
        return found


def _items(table: Any) -> Iterable[tuple[str, Any]]:
    return table.items() if isinstance(table, dict) else ()


def _entries(manifest: dict[str, Any]) -> list[str]:
    return [value for key in _ENTRY_KEYS if isinstance(value := manifest.get(key), str)]


def _split(name: str) -> tuple[str, str]:
    """The package, and the path within it."""
    parts, length = name.split("/"), 1 + name.startswith("@")
    return "/".join(parts[:length]), "/".join(parts[length:])


def _mapped(table: Any, name: str) -> Iterator[str]:
    """The targets, under any condition, of the keys that match. A key may hold one *."""
    for key, value in _items(table):
        start, star, end = key.partition("*")
        if name == key or (star and name.startswith(start) and name[len(start) :].endswith(end)):
            yield from (target.replace("*", name[len(start) : len(name) - len(end)]) for target in texts(value))
