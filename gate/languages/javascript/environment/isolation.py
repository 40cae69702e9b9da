"""Giving a clone a node_modules in which the project's own packages are the clone's."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from gate.execution import relocation
from gate.execution.isolation import Isolation
from gate.execution.side import Side
from gate.model.command import Package

_RUN_VARIABLES = ("GATE_NODE", "NODE_TEST_CONTEXT")  # with the second, `node --test` runs nothing
# pnpm keeps its copy of a `file:` dependency in a folder that is named after the path, with a + for each slash.
_PNPM_COPY = re.compile(r"/\.pnpm/[^/]*?file\+([^/_(]+)")


class NodeIsolation(Isolation):
    package_path_variables = ("NODE_PATH",)

    def inherit(self, env: Mapping[str, str]) -> Mapping[str, str]:
        return {name: value for name, value in env.items() if name not in _RUN_VARIABLES}

    def groups_packages(self, name: str) -> bool:
        return name.startswith("@") or name == ".bin"

    def copied_package(self, path: Path, packages: Sequence[Package]) -> Package | None:
        copy = _PNPM_COPY.search(str(path))
        if not copy:
            return None
        return next((package for package in packages if package.folder.replace("/", "+") == copy[1]), None)

    def refresh_copies(self, side: Side, folders: Sequence[str], packages: Sequence[Package]) -> None:
        """pnpm, and npm with --install-links, install a `file:` dependency as a copy, which has the caller's code."""
        with_manifest = [package for package in packages if (side.root / package.folder / "package.json").is_file()]
        manifests = "".join(
            (side.root / package.folder / "package.json").read_text(errors="replace") for package in with_manifest
        )
        dependency_folders = [side.root / folder for folder in folders]
        for package in with_manifest:
            for name in package.names:
                if package.folder and ".." not in name:
                    for copy in _installed_copies(name, dependency_folders, manifests):
                        _replace_contents(copy, side.root / package.folder)

    def relocate(self, side: Side, folder: str, files: Sequence[str]) -> None:
        """pnpm's launchers in .bin are scripts that hold absolute paths."""
        for path in files:
            if path.rpartition("/")[0].endswith("/.bin"):
                script = side.root / path
                content = relocation.relocated_script(script, side.origin, side.root)
                if content is not None:
                    relocation.write_script(script, content, like=script)


def _installed_copies(name: str, dependency_folders: Sequence[Path], manifests: str) -> list[Path]:
    places = [place for folder in dependency_folders for place in folder.glob(f".pnpm/*file+*/node_modules/{name}")]
    if re.search(rf'"{re.escape(name)}"\s*:\s*"file:', manifests):
        places += [folder / name for folder in dependency_folders]
    return [place for place in places if place.is_dir() and place.resolve() == place]  # a link is no copy


def _replace_contents(copy: Path, source: Path) -> None:
    """The copy keeps its own dependencies."""
    for entry in copy.iterdir():
        if entry.name == "node_modules":
            continue
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    shutil.copytree(source, copy, symlinks=True, ignore=shutil.ignore_patterns("node_modules"), dirs_exist_ok=True)
