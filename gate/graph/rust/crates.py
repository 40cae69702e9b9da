"""Crates and their targets as the manifests describe them, and those that a `cargo test` means."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from gate.formats import documents
from gate.model import paths
from gate.model.change import Snapshot

_NATIVE = ("cdylib", "dylib", "staticlib")
_FOLDERS = {"bin": "src/bin", "test": "tests", "example": "examples", "bench": "benches"}


@dataclass(frozen=True)
class Target:
    root: str  # the file that it starts from
    kind: str  # lib, bin, test, example or bench
    name: str


@dataclass(frozen=True, eq=False)
class Crate:
    folder: str
    name: str
    manifest: Mapping[str, Any]
    targets: tuple[Target, ...]  # those that `cargo test` runs

    @property
    def is_native(self) -> bool:
        return any(kind in _NATIVE for kind in documents.strings(self.manifest, ("lib.crate-type", "lib.crate_type")))


class Crates:
    def __init__(self, snapshot: Snapshot) -> None:
        self.manifests: dict[str, dict[str, Any]] = {}
        for folder in (folder for folder, names in snapshot.folders.items() if "Cargo.toml" in names):
            with suppress(documents.Unreadable):  # discovery reports it
                path = paths.join(folder, "Cargo.toml")
                self.manifests[folder] = documents.read("toml", path, snapshot.read(path) or b"")
        self.crates = {
            folder: Crate(folder, name, data, tuple(_targets(snapshot, folder, name, data)))
            for folder, data in self.manifests.items()
            for name in documents.strings(data, ("package.name",))
        }

    def of(self, path: str) -> Crate | None:
        return next((self.crates[folder] for folder in paths.ancestors(path) if folder in self.crates), None)

    def workspace(self, folder: str) -> str:
        places = paths.upwards(folder)
        return next((place for place in places if "workspace" in self.manifests.get(place, {})), folder)

    def needs(self, crate: Crate, kinds: Collection[str]) -> Iterator[Crate]:
        return (other for _, other, _ in self._wishes(crate, kinds))

    def features(self, crates: Collection[Crate]) -> list[str]:
        """Those of theirs that other members turn on, as a test of the whole workspace would have them."""
        found: set[str] = set()
        for root in {self.workspace(crate.folder) for crate in crates}:
            members = self._members(root) if "workspace" in self.manifests.get(root, {}) else []
            for member in (one for one in members if one not in crates):
                table = next(iter(documents.lookup(member.manifest, "features")), None)
                enabled = ["default"]
                for name in enabled:
                    enabled += [one for one in documents.strings(table, (name,)) if one not in enabled]
                for alias, other, asked in self._wishes(member, ("dependencies", "dev-dependencies")):
                    asked += [
                        one.partition("/")[2]
                        for one in enabled
                        if one.partition("/")[0].rstrip("?") == alias and "/" in one
                    ]
                    found.update(f"{other.name}/{one}" for one in asked if other in crates)
        return sorted(found)

    def _wishes(self, crate: Crate, kinds: Collection[str]) -> Iterator[tuple[str, Crate, list[str]]]:
        """Each local dependency with its alias and features. Going by name covers paths, a workspace's and [patch]."""
        shared = documents.lookup(self.manifests[self.workspace(crate.folder)], "workspace.dependencies")
        tables = (
            one for kind in kinds for key in (kind, f"target.*.{kind}") for one in documents.lookup(crate.manifest, key)
        )
        for name, wish in (item for table in tables if isinstance(table, dict) for item in table.items()):
            wishes = [wish, *(table.get(name) for table in shared if isinstance(table, dict))]
            names = {name, *(other for one in wishes for other in documents.strings(one, ("package",)))}
            asked = [feature for one in wishes for feature in documents.strings(one, ("features",))]
            yield from ((name, one, [*asked]) for one in self.crates.values() if one.name in names and one is not crate)

    def tested_by(self, run: Sequence[str], folder: str) -> list[Crate]:
        own = " ".join(run[: run.index("--")] if "--" in run else run)
        if stated := re.search(r"--manifest-path[= ](\S+)", own):
            folder = paths.parent(paths.join(folder, stated[1]))
        folder = next((one for one in paths.upwards(folder) if one in self.manifests), folder)
        root = self.workspace(folder)
        if named := re.findall(r" (?:-p ?|--package[= ])([^\s@]+)", own):
            return [one for one in self.crates.values() if any(fnmatchcase(one.name, name) for name in named)]
        if re.search(r" --(workspace|all)( |$)", own):
            excluded = re.findall(r" --exclude[= ](\S+)", own)
            return [one for one in self._members(root) if not any(fnmatchcase(one.name, name) for name in excluded)]
        defaults = documents.strings(self.manifests.get(folder), ("workspace.default-members",))
        if defaults:
            return [one for one in self.crates.values() if _listed(one.folder, folder, defaults)]
        return [self.crates[folder]] if folder in self.crates else self._members(folder)

    def _members(self, root: str) -> list[Crate]:
        """Those that it lists, and the crates inside it that they depend on."""
        listed, excluded = (
            documents.strings(self.manifests.get(root), (f"workspace.{key}",)) for key in ("members", "exclude")
        )
        inside = [
            one
            for one in self.crates.values()
            if self.workspace(one.folder) == root and not _listed(one.folder, root, excluded)
        ]
        found = [one for one in inside if one.folder == root or _listed(one.folder, root, listed)]
        for member in found:
            for needed in self.needs(member, ("dependencies", "dev-dependencies", "build-dependencies")):
                found += [needed] * (needed in inside and needed not in found)
        return found


def _listed(folder: str, root: str, patterns: list[str]) -> bool:
    places = (paths.join(root, pattern) for pattern in patterns)
    return any(fnmatchcase(folder, place) and folder.count("/") == place.count("/") for place in places)


def _targets(snapshot: Snapshot, folder: str, name: str, data: dict[str, Any]) -> Iterator[Target]:
    found = {"src/lib.rs": ("lib", name.replace("-", "_")), "src/main.rs": ("bin", name)}
    for kind in (kind for kind in ("bin", "test") if documents.lookup(data, f"package.auto{kind}s") != [False]):
        home = paths.join(folder, _FOLDERS[kind])
        inner = (one for one in snapshot.folders if paths.parent(one) == home)
        found |= {
            f"{_FOLDERS[kind]}/{file}": (kind, file[:-3])
            for file in snapshot.folders.get(home, ())
            if file.endswith(".rs")
        }
        found |= {f"{_FOLDERS[kind]}/{paths.name(one)}/main.rs": (kind, paths.name(one)) for one in inner}
    for kind in ("lib", *_FOLDERS):
        entries = data.get(kind)
        for entry in (one for one in (entries if isinstance(entries, list) else [entries]) if isinstance(one, dict)):
            own = str(entry.get("name", name.replace("-", "_")))
            usual = next(
                (path for path, target in found.items() if target == (kind, own)), f"{_FOLDERS.get(kind)}/{own}.rs"
            )
            if kind in ("lib", "bin", "test") or entry.get("test"):
                found[paths.join("", str(entry.get("path", "src/lib.rs" if kind == "lib" else usual)))] = (kind, own)
    for path, (kind, own) in found.items():
        if (root := paths.join(folder, path)) in snapshot:
            yield Target(root, kind, own)
