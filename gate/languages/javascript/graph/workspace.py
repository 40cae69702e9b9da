"""Reads the repository's JavaScript packages from their package.json and tsconfig files, on both sides of a change.

A package is identified by its folder.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple

from gate.formats import documents
from gate.formats.documents import texts
from gate.languages.common.links import Links
from gate.model import paths

Json = dict[str, Any]

_ENTRY_KEYS = ("main", "module", "browser", "source", "types")
_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_LOCAL_DEPENDENCY = re.compile(r"(?:file|link|portal|workspace):(?:(?P<name>@?[a-z][^@]*)@.*|(?P<path>.+))")


class Aliases(NamedTuple):
    """One `paths` table of a tsconfig."""

    base: str  # the folder that its targets start from
    targets: dict[str, list[str]]  # by the pattern of an import


class Workspace:
    def __init__(self, links: Links) -> None:
        self._links = links
        self.read_json = cache(self._read_json)
        self.package_of = cache(self._package_of)
        self.aliases_in = cache(self._aliases_in)
        # Each version of each package.json, by its folder.
        self.manifests = {paths.parent(path): self.read_json(path) for path in links.named["package.json"]}

    @cached_property
    def packages_by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for package, manifests in self.manifests.items():
            for name in {name for manifest in manifests for name in texts(manifest.get("name"))}:
                found[name].append(package)
        return dict(found)

    @cached_property
    def declared_dependencies(self) -> set[str]:
        manifests = (manifest for versions in self.manifests.values() for manifest in versions)
        return {name for manifest in manifests for name in documents.strings(manifest, _DEPENDENCY_KEYS)}

    def has_package_of(self, import_name: str) -> bool:
        return split_import(import_name)[0] in self.packages_by_name

    def packages_named(self, name: str, importers_folder: str) -> list[str]:
        """The packages that have this name, or that a manifest above the importer links under it."""
        packages = list(self.packages_by_name.get(name, ()))
        for folder in paths.upwards(importers_folder):
            tables = (manifest.get(key) for manifest in self.manifests.get(folder, ()) for key in _DEPENDENCY_KEYS)
            for table in tables:
                link = _LOCAL_DEPENDENCY.match(str(table.get(name))) if isinstance(table, dict) else None
                if link and link["name"]:
                    packages += self.packages_by_name.get(link["name"], [])
                elif link and paths.join(folder, link["path"]) in self.manifests:
                    packages.append(paths.join(folder, link["path"]))
        return packages

    def programs(self, package: str) -> list[str]:
        """The paths in a package's `bin`."""
        manifests = self.manifests.get(package, ())
        return [paths.join(package, target) for manifest in manifests for target in texts(manifest.get("bin"))]

    def packages_with_a_program_in(self, words: set[str]) -> Iterator[str]:
        """The packages that offer a program by one of these names."""
        for package, manifests in self.manifests.items():
            if any(not words.isdisjoint(_program_names(manifest)) for manifest in manifests):
                yield package

    def output_holding(self, path: str) -> str | None:
        """The built output, such as dist, that a path lies in."""
        package = self.package_of(paths.parent(path))
        return next((output for output in self._outputs.get(package, ()) if paths.within(path, output)), None)

    def _read_json(self, path: str) -> list[Json]:
        """Each version of a file that can be read."""
        versions = []
        for content in self._links.versions(path):
            with suppress(documents.Unreadable):  # a change to it widens the radius anyway
                versions.append(documents.read("jsonc", path, content))
        return versions

    def _package_of(self, folder: str) -> str:
        """The package that holds a folder. A package.json that only sets the module type makes no package."""
        for candidate in paths.upwards(folder):
            if any(manifest.keys() - {"type"} for manifest in self.manifests.get(candidate, ())):
                return candidate
        return ""

    def _aliases_in(self, folder: str) -> list[Aliases]:
        """The `paths` and the `baseUrl` of every tsconfig in a folder."""
        names = [name for name in self._links.listing.get(folder, ()) if re.fullmatch(r"[tj]sconfig.*\.json", name)]
        return [aliases for name in names for aliases in self._aliases_of(paths.join(folder, name))]

    def _aliases_of(self, tsconfig: str) -> Iterator[Aliases]:
        configs = [(paths.parent(path), data) for path in self._with_bases(tsconfig) for data in self.read_json(path)]
        base_urls = [
            paths.join(folder, base_url)
            for folder, data in configs
            for base_url in documents.strings(data, ("compilerOptions.baseUrl",))
        ]
        for base_url in base_urls:
            yield Aliases(base_url, {"*": ["*"]})
        for folder, data in configs:
            for table in documents.lookup(data, "compilerOptions.paths"):
                if not isinstance(table, dict):
                    continue
                config_dir = paths.relative(paths.parent(tsconfig), folder)
                targets = {
                    pattern: [target.replace("${configDir}", config_dir) for target in texts(value)]
                    for pattern, value in table.items()
                }
                for base in dict.fromkeys([*base_urls, folder]):
                    yield Aliases(base, targets)

    def _with_bases(self, tsconfig: str) -> list[str]:
        """A tsconfig, and those in the repository that it extends."""
        chain = [tsconfig]
        for path in chain:  # the list grows as it is walked
            for name in texts([data.get("extends") for data in self.read_json(path)]):
                package_name, subpath = split_import(name)
                packages = self.packages_by_name.get(package_name, ())
                in_packages = [paths.join(package, subpath or "tsconfig.json") for package in packages]
                for stem in (paths.join(paths.parent(path), name), *in_packages):
                    for file in (stem, stem + ".json"):
                        if file in self._links.files and file not in chain:
                            chain.append(file)
        return chain

    @cached_property
    def _outputs(self) -> dict[str, set[str]]:
        """Each package's untracked folders and files that the rules or its own settings name as built output."""
        rules = self._links.project.config.baseline.built.values()
        usual = [pattern for rule in rules if rule.beside == "package.json" for pattern in rule.outputs.patterns]
        if not usual:
            return {}
        tracked = {*self._links.files, *(folder for side in self._links.sides for folder in side.all_folders)}
        outputs: dict[str, set[str]] = defaultdict(set)
        for package in self.manifests:
            for name in (*usual, *self._declared_outputs(package)):
                untracked = [path for path in paths.upwards(paths.join(package, name)) if path not in tracked]
                if untracked and "*" not in untracked[-1] and "node_modules" not in untracked[-1]:
                    outputs[package].add(untracked[-1])  # the outermost
        return outputs

    def _declared_outputs(self, package: str) -> list[str]:
        """The paths in a package's manifest and tsconfig that may be built, from the package's folder."""
        manifests = self.manifests[package]
        declared = []
        for manifest in manifests:
            declared += [*entry_points(manifest), *texts([manifest.get("exports"), manifest.get("bin")])]
        for tsconfig in self._with_bases(paths.join(package, "tsconfig.json")):
            for data in self.read_json(tsconfig):
                declared += [f"{folder}/*" for folder in documents.strings(data, ("compilerOptions.outDir",))]
        normalised = [paths.join("", path) for path in declared]
        if any(documents.lookup(manifest, "scripts.build") for manifest in manifests):
            return normalised
        # Without a build script, a missing index.js is only what `npm init` wrote.
        return [path for path in normalised if "/" in path]


def entry_points(manifest: Json) -> list[str]:
    return [manifest[key] for key in _ENTRY_KEYS if isinstance(manifest.get(key), str)]


def split_import(name: str) -> tuple[str, str]:
    """The name of the package, and the path within it."""
    parts = name.split("/")
    length = 2 if name.startswith("@") else 1
    return "/".join(parts[:length]), "/".join(parts[length:])


def _program_names(manifest: Json) -> list[str]:
    """A `bin` that is only a path gives a program with the package's name."""
    programs = manifest.get("bin")
    return list(programs) if isinstance(programs, dict) else texts(manifest.get("name"))
