"""A clone's own copy of a dependency folder, with nothing in it that still leads to the caller."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from gate.checkout import overlay
from gate.model.command import Package

_INTERPRETER = re.compile(r"(python|pypy|graalpy|𝜋thon)[\d.]*t?")
_POINTERS = re.compile(r".*\.(pth|egg-link)|__editable__.*\.py|direct_url\.json")


def repoint(folder: str, origin: Path, clone: Path) -> list[str]:
    """Mend the links and launchers under `folder`. Returns what is wrong with those that cannot be mended."""
    is_python = (clone / folder / "pyvenv.cfg").is_file()
    links: dict[str, bool] = {}  # whether each is the interpreter
    for path, entry in _entries(str(clone), folder):
        home = path.rpartition("/")[0]
        if entry.is_symlink():
            links[path] = is_python and home == f"{folder}/bin" and bool(_INTERPRETER.fullmatch(entry.name))
            if (moved := _moved(origin / path, origin, clone)) and (moved.exists() or not links[path]):
                os.unlink(entry.path)
                os.symlink(moved, entry.path)
        elif home.endswith("/.bin") or (is_python and (home == f"{folder}/bin" or _POINTERS.fullmatch(entry.name))):
            overlay.rewrite(Path(entry.path), Path(entry.path), origin, clone)
    return [
        problem for path, is_interpreter in links.items() if (problem := _problem(path, origin, clone, is_interpreter))
    ]


def refresh_own_packages(copied: Sequence[str], packages: Sequence[Package], clone: Path) -> None:
    """pnpm, and npm with --install-links, install a `file:` dependency as a copy: of the caller's code."""
    manifests = [clone / package.folder / "package.json" for package in packages]
    declared = "".join(file.read_text(errors="replace") for file in manifests if file.is_file())
    for package, manifest in zip(packages, manifests, strict=True):
        for name in (name for name in package.names if package.folder and manifest.is_file() and ".." not in name):
            by_file = re.search(rf'"{re.escape(name)}"\s*:\s*"file:', declared)
            places = [
                place for folder in copied for place in (clone / folder).glob(f".pnpm/*file+*/node_modules/{name}")
            ]
            for place in [*places, *(clone / folder / name for folder in copied if by_file)]:
                if place.is_dir() and place.resolve() == place:
                    for entry in (entry for entry in place.iterdir() if entry.name != "node_modules"):
                        shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
                    ignore = shutil.ignore_patterns("node_modules")
                    shutil.copytree(manifest.parent, place, symlinks=True, ignore=ignore, dirs_exist_ok=True)


def leads_into(environment: Path, origin: Path) -> bool:
    """Whether a virtual environment has an editable install of the caller."""
    pointers = (file for file in environment.glob("lib*/*/site-packages/*") if _POINTERS.fullmatch(file.name))
    return any(os.fsencode(origin) in file.read_bytes() for file in pointers if file.is_file())


def _entries(root: str, folder: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    pending = [folder]
    while pending:
        with os.scandir(f"{root}/{(folder := pending.pop())}") as found:
            listed = list(found)
        for entry in listed:
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{folder}/{entry.name}")
            else:
                yield f"{folder}/{entry.name}", entry


def _moved(link: Path, origin: Path, clone: Path) -> Path | None:
    """The new target of a link that is absolute, or that goes above the root."""
    written = os.readlink(link)
    climb = os.path.normpath(os.path.join(link.parent.relative_to(origin), written))
    if not climb.startswith(("/", "../")):
        return None
    target = Path(os.path.normpath(link.parent / written))
    inside = next((one for one in (target, Path(os.path.realpath(target))) if one.is_relative_to(origin)), None)
    return clone / inside.relative_to(origin) if inside else target


def _problem(path: str, origin: Path, clone: Path, is_interpreter: bool) -> str | None:
    if not os.path.exists(origin / path):
        return f"the link {path} cannot be read: it leads nowhere, so remove it"
    target = Path(os.path.realpath(clone / path))
    return None if is_interpreter or target.is_relative_to(clone) else f"the link {path} escapes to {target}"
