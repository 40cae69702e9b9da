"""Reads crates and their targets from the manifests, and tells which of them a `cargo test` command means."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from gate.formats import documents
from gate.model import paths
from gate.model.change import Snapshot

_NATIVE_CRATE_TYPES = ("cdylib", "dylib", "staticlib")
_TARGET_FOLDERS = {"bin": "src/bin", "test": "tests", "example": "examples", "bench": "benches"}

_Manifest = Mapping[str, Any]


@dataclass(frozen=True)
class Target:
    root: str  # the file that it starts from
    kind: str  # lib, bin, test, example or bench
    name: str


@dataclass(frozen=True, eq=False)
class Crate:
    folder: str
    name: str
    manifest: _Manifest
    targets: tuple[Target, ...]  # those that `cargo test` runs

    @property
    def is_native(self) -> bool:
        """Whether it builds a library that another language can load."""
        crate_types = documents.strings(self.manifest, ("lib.crate-type", "lib.crate_type"))
        return any(crate_type in _NATIVE_CRATE_TYPES for crate_type in crate_types)


@dataclass(frozen=True)
class _LocalDependency:
    alias: str  # its name in the manifest that depends on it
    crate: Crate
    features: list[str]


class Crates:
    """The crates of one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.manifests: dict[str, _Manifest] = {}  # by folder
        for folder, names in snapshot.folders.items():
            if "Cargo.toml" in names:
                path = paths.join(folder, "Cargo.toml")
                with suppress(documents.Unreadable):  # discovery reports it
                    self.manifests[folder] = documents.read("toml", path, snapshot.read(path) or b"")
        self.by_folder = {
            folder: Crate(folder, name, manifest, _targets(snapshot, folder, name, manifest))
            for folder, manifest in self.manifests.items()
            for name in documents.strings(manifest, ("package.name",))
        }

    def __iter__(self) -> Iterator[Crate]:
        return iter(self.by_folder.values())

    def of(self, path: str) -> Crate | None:
        """The innermost crate that holds a file."""
        return next((self.by_folder[folder] for folder in paths.ancestors(path) if folder in self.by_folder), None)

    def workspace(self, folder: str) -> str:
        """The root of the workspace around a folder, or the folder itself if there is none."""
        return next((above for above in paths.upwards(folder) if self._is_workspace(above)), folder)

    def dependencies(self, crate: Crate, tables: Collection[str]) -> list[Crate]:
        """The crates of the repository that these tables of its manifest name."""
        return [dependency.crate for dependency in self._local_dependencies(crate, tables)]

    def features(self, crates: Collection[Crate]) -> list[str]:
        """The features of `crates` that other members turn on, as a test of the whole workspace would have them."""
        roots = filter(self._is_workspace, {self.workspace(crate.folder) for crate in crates})
        other_members = [member for root in roots for member in self._members(root) if member not in crates]
        found: set[str] = set()
        for member in other_members:
            # A default feature such as "alias/name" or "alias?/name" turns on a feature of a dependency.
            forwarded = [feature.split("/", 1) for feature in _default_features(member) if "/" in feature]
            for dependency in self._local_dependencies(member, ("dependencies", "dev-dependencies")):
                if dependency.crate in crates:
                    names = [name for alias, name in forwarded if alias.rstrip("?") == dependency.alias]
                    found.update(f"{dependency.crate.name}/{name}" for name in (*dependency.features, *names))
        return sorted(found)

    def tested_by(self, words: Sequence[str], folder: str) -> list[Crate]:
        """The crates that a `cargo test` command tests when it runs in `folder`."""
        options = " ".join(words[: words.index("--")] if "--" in words else words)
        if manifest_path := re.search(r"--manifest-path[= ](\S+)", options):
            folder = paths.parent(paths.join(folder, manifest_path[1]))
        folder = next((above for above in paths.upwards(folder) if above in self.manifests), folder)
        if named := re.findall(r" (?:-p ?|--package[= ])([^\s@]+)", options):
            return [crate for crate in self if _has_name(crate, named)]
        if re.search(r" --(workspace|all)( |$)", options):
            excluded = re.findall(r" --exclude[= ](\S+)", options)
            return [crate for crate in self._members(self.workspace(folder)) if not _has_name(crate, excluded)]
        if default_members := documents.strings(self.manifests.get(folder), ("workspace.default-members",)):
            return [crate for crate in self if _is_listed(crate, folder, default_members)]
        return [self.by_folder[folder]] if folder in self.by_folder else self._members(folder)

    def _is_workspace(self, folder: str) -> bool:
        return "workspace" in self.manifests.get(folder, {})

    def _local_dependencies(self, crate: Crate, tables: Collection[str]) -> Iterator[_LocalDependency]:
        """Matching crates by name covers path dependencies, those inherited from a workspace, and [patch]."""
        inherited = _tables(self.manifests[self.workspace(crate.folder)], ["workspace.dependencies"])
        keys = [key for table in tables for key in (table, f"target.*.{table}")]
        for table in _tables(crate.manifest, keys):
            for alias, own_entry in table.items():
                entries = [own_entry, *(shared.get(alias) for shared in inherited)]
                names = {alias, *(name for entry in entries for name in documents.strings(entry, ("package",)))}
                features = [name for entry in entries for name in documents.strings(entry, ("features",))]
                for other in self:
                    if other.name in names and other is not crate:
                        yield _LocalDependency(alias, other, features)

    def _members(self, root: str) -> list[Crate]:
        """The crates that a workspace lists, and the crates inside it that those depend on."""
        listed = documents.strings(self.manifests.get(root), ("workspace.members",))
        excluded = documents.strings(self.manifests.get(root), ("workspace.exclude",))
        inside = [
            crate for crate in self if self.workspace(crate.folder) == root and not _is_listed(crate, root, excluded)
        ]
        members = [crate for crate in inside if crate.folder == root or _is_listed(crate, root, listed)]
        for member in members:  # the list grows as it is walked
            for needed in self.dependencies(member, ("dependencies", "dev-dependencies", "build-dependencies")):
                if needed in inside and needed not in members:
                    members.append(needed)
        return members


def _tables(manifest: _Manifest, keys: list[str]) -> list[dict[str, Any]]:
    return [table for key in keys for table in documents.lookup(manifest, key) if isinstance(table, dict)]


def _has_name(crate: Crate, patterns: list[str]) -> bool:
    return any(fnmatchcase(crate.name, pattern) for pattern in patterns)


def _is_listed(crate: Crate, root: str, patterns: list[str]) -> bool:
    """Whether one of a workspace's patterns matches the crate's folder. A * does not cross a slash."""
    from_the_top = (paths.join(root, pattern) for pattern in patterns)
    depth = crate.folder.count("/")
    return any(fnmatchcase(crate.folder, pattern) and pattern.count("/") == depth for pattern in from_the_top)


def _default_features(crate: Crate) -> list[str]:
    """All that its `default` feature turns on, directly or through others."""
    table = crate.manifest.get("features")
    enabled = ["default"]
    for name in enabled:  # the list grows as it is walked
        enabled += [feature for feature in documents.strings(table, (name,)) if feature not in enabled]
    return enabled


def _targets(snapshot: Snapshot, folder: str, crate_name: str, manifest: _Manifest) -> tuple[Target, ...]:
    """The targets that cargo finds by convention, and those that the manifest declares."""
    # Until the end, each root is relative to the crate's folder.
    by_root = {target.root: target for target in _conventional_targets(snapshot, folder, crate_name, manifest)}
    for kind in ("lib", *_TARGET_FOLDERS):
        declared = manifest.get(kind)
        for entry in declared if isinstance(declared, list) else [declared]:
            # Examples and benchmarks are not tested unless they ask to be.
            if isinstance(entry, dict) and (kind in ("lib", "bin", "test") or entry.get("test")):
                name = str(entry.get("name", crate_name.replace("-", "_")))
                root = paths.join("", str(entry.get("path", _default_root(kind, name, by_root.values()))))
                by_root[root] = Target(root, kind, name)
    targets = (Target(paths.join(folder, root), target.kind, target.name) for root, target in by_root.items())
    return tuple(target for target in targets if target.root in snapshot)


def _conventional_targets(snapshot: Snapshot, folder: str, crate_name: str, manifest: _Manifest) -> Iterator[Target]:
    """Those that may exist, with their roots relative to the crate's folder."""
    yield Target("src/lib.rs", "lib", crate_name.replace("-", "_"))
    yield Target("src/main.rs", "bin", crate_name)
    for kind in ("bin", "test"):
        if documents.lookup(manifest, f"package.auto{kind}s") == [False]:
            continue
        kind_folder = paths.join(folder, _TARGET_FOLDERS[kind])
        for file in snapshot.folders.get(kind_folder, ()):
            if file.endswith(".rs"):
                yield Target(f"{_TARGET_FOLDERS[kind]}/{file}", kind, file.removesuffix(".rs"))
        for inner in snapshot.folders:
            if paths.parent(inner) == kind_folder:
                yield Target(f"{_TARGET_FOLDERS[kind]}/{paths.name(inner)}/main.rs", kind, paths.name(inner))


def _default_root(kind: str, name: str, known: Collection[Target]) -> str:
    """Where a declared target starts if it gives no path."""
    if kind == "lib":
        return "src/lib.rs"
    same = (target.root for target in known if target.kind == kind and target.name == name)
    return next(same, f"{_TARGET_FOLDERS[kind]}/{name}.rs")
