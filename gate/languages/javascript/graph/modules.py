"""Resolves a JavaScript import to the files that it may mean. Where bundlers and runners differ, it means them all."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from gate.formats.documents import texts
from gate.languages.common.links import Links
from gate.languages.javascript.graph.workspace import Workspace, entry_points, split_import
from gate.model import paths

SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro")

_IMPLIED_SUFFIXES = ("", *SUFFIXES, ".d.ts", ".json")
_SCRIPT_SUFFIX = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
_LONGEST_ALIAS = 2  # in segments of a path, as in "@scope/name"


@dataclass
class Resolved:
    files: list[str] = field(default_factory=list)  # tracked files, and built output that stands for a package's
    expected_path: str | None = None  # where it should have been, if it is nowhere


class Resolver:
    def __init__(self, links: Links, workspace: Workspace) -> None:
        self._links, self._workspace = links, workspace
        self._builtins = links.project.config.radius.javascript.builtins
        self.resolve = cache(self._resolve)
        self.files_at = cache(self._files_at)
        self.used_outputs: dict[str, str] = {}  # built output that a lookup has led to, each with its package
        self.required_outputs: set[str] = set()  # the part of it that no alias leads around

    def files_or_output_at(self, path: str, required: bool = True) -> list[str]:
        """The files at a path, or the built output that would hold it, which is then noted as used."""
        output = None if path in self._links.files else self._workspace.output_holding(path)
        if output and (output == path or not self.files_at(path)):
            self.used_outputs[output] = self._workspace.package_of(paths.parent(output))
            if required:
                self.required_outputs.add(output)
            return [output, *self.files_at(path)]
        return self.files_at(path)

    def folders_for_prefix(self, prefix: str, folder: str) -> list[str]:
        """The folders into which a computed import that starts with `prefix` may lead."""
        if prefix.startswith("."):
            return [paths.join(folder, paths.parent(prefix) or prefix)]
        by_name = self._workspace.packages_by_name
        folders = [self._workspace.package_of(folder), *by_name.get(split_import(prefix)[0], ())]
        if prefix:
            folders += [package for name in by_name if name.startswith(prefix) for package in by_name[name]]
        return folders

    def _resolve(self, name: str, folder: str) -> Resolved:
        """What an import of `name` means in a file in `folder`."""
        name = re.sub(r"(?<=.)[?#].*", "", name)  # a bundler's query, as in "./icon.svg?raw"
        if re.match(r"\.\.?(/|$)", name):
            path = paths.join(folder, name)
            files = self.files_or_output_at(path)
            return Resolved(files) if files else Resolved(expected_path=path)
        package_name, subpath = split_import(name)
        if not name or ":" in package_name or package_name in self._builtins:
            return Resolved()

        workspace = self._workspace
        aliased = [file for path in self._alias_targets(name, folder) for file in self.files_or_output_at(path)]
        files = list(aliased)
        for package in workspace.packages_named(package_name, folder):
            files += self._exported(package, subpath, required=not aliased)
        if name.startswith("#"):
            files += self._subpath_import(name, folder)
        is_installed = package_name in workspace.declared_dependencies and not workspace.has_package_of(name)
        if files or is_installed:
            return Resolved(files)
        files = self._guessed(name)
        return Resolved(files) if files else Resolved(expected_path=f"{folder}/node_modules/{package_name}")

    def _files_at(self, path: str) -> list[str]:
        """What a path means with any suffix, as the TypeScript source of a .js file, or as a folder."""
        tracked, manifests = self._links.files, self._workspace.manifests
        stems = dict.fromkeys([path, _SCRIPT_SUFFIX.sub("", path), paths.join(path, "index")])
        files = [stem + suffix for stem in stems for suffix in _IMPLIED_SUFFIXES if stem + suffix in tracked]
        for manifest in manifests.get(path, ()):
            for entry in entry_points(manifest):
                target = paths.join(path, entry)
                if target not in manifests:  # or "main": "." would never end
                    files += self.files_or_output_at(target)
        return files

    def _exported(self, package: str, subpath: str, required: bool) -> list[str]:
        """What an import means in a package of the repository."""
        targets = [subpath or "index", f"src/{subpath or 'index'}"]  # a runner's alias often leads to the source
        for manifest in self._workspace.manifests[package]:
            exports = manifest.get("exports")
            has_subpaths = isinstance(exports, dict) and any(key.startswith(".") for key in exports)
            targets += _mapped(exports if has_subpaths else {".": exports}, f"./{subpath}".rstrip("/"))
            if not subpath:
                targets += entry_points(manifest)
        candidates = [path for target in targets if (path := paths.join(package, target)) != package]
        has_source = any(path in self._links.files and ".d." not in path for path in candidates)
        return [file for path in candidates for file in self.files_or_output_at(path, required and not has_source)]

    def _subpath_import(self, name: str, folder: str) -> Iterator[str]:
        """What a name such as "#db" means by the `imports` of the importer's package."""
        package = self._workspace.package_of(folder)
        for manifest in self._workspace.manifests.get(package, ()):
            for target in _mapped(manifest.get("imports"), name):
                if not target.startswith("#"):
                    yield from self.resolve(target, package).files

    def _alias_targets(self, name: str, folder: str) -> Iterator[str]:
        for above in paths.upwards(folder):
            for aliases in self._workspace.aliases_in(above):
                yield from (paths.join(aliases.base, target) for target in _mapped(aliases.targets, name))

    def _guessed(self, name: str) -> list[str]:
        """For an alias that only a runner's own settings explain: any file whose path ends as the name does."""
        parts = name.lstrip("@~$#/").split("/")
        for alias_length in range(min(len(parts), _LONGEST_ALIAS + 1)):
            tail = "/".join(parts[alias_length:])
            stems = (tail, _SCRIPT_SUFFIX.sub("", tail), f"{tail}/index")
            endings = (stem + suffix for stem in stems for suffix in _IMPLIED_SUFFIXES)
            if files := [file for ending in endings for file in self._links.ending(ending)]:
                return files
        return []


def _mapped(table: object, name: str) -> Iterator[str]:
    """The targets, under any condition, of the keys of `exports`, `imports` or `paths` that match `name`.

    A key may hold one *, whose match takes the place of the * in a target.
    """
    if not isinstance(table, dict):
        return
    for key, value in table.items():
        start, star, end = key.partition("*")
        if name == key or (star and name.startswith(start) and name[len(start) :].endswith(end)):
            matched = name[len(start) : len(name) - len(end)]
            yield from (target.replace("*", matched) for target in texts(value))
