"""A clone's own copy of a dependency folder, with nothing in it that still leads to the caller."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from gate.checkout import overlay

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
        return f"the link {path} cannot be read: it leads nowhere"
    target = Path(os.path.realpath(clone / path))
    return None if is_interpreter or target.is_relative_to(clone) else f"the link {path} escapes to {target}"
