"""Making a clone's copy of a dependency folder its own, with no link or script in it that still leads to the caller."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from gate.execution.side import Side

_LARGEST_SCRIPT = 1 << 16


def relocate(side: Side, folder: str) -> list[str]:
    """Fix the links and scripts under `folder`. Returns what is wrong with the links that cannot be fixed."""
    contents = _list_contents(side.root, folder)
    for isolation in side.isolations:
        isolation.relocate(side, folder, contents.files)

    environment = side.environment_at(side.root / folder)
    interpreters = {link for link in contents.links if environment and environment.is_interpreter(side.root / link)}
    for link in contents.links:
        target = _new_target(side.origin / link, side)
        if target and (link not in interpreters or target.exists()):
            (side.root / link).unlink()
            (side.root / link).symlink_to(target)

    problems = []
    for link in contents.links:
        destination = Path(os.path.realpath(side.root / link))
        if not os.path.exists(side.origin / link):
            problems.append(f"the link {link} cannot be read: it leads nowhere, so remove it")
        elif link not in interpreters and not destination.is_relative_to(side.root):
            problems.append(f"the link {link} escapes to {destination}")
    return problems


def relocated_script(script: Path, old: Path, new: Path) -> bytes | None:
    """The content of `script`, with the folder `new` in place of `old`. None if it is not a small text file."""
    if script.is_symlink() or not script.is_file() or script.stat().st_size > _LARGEST_SCRIPT:
        return None
    content = script.read_bytes()
    return None if b"\0" in content else relocated(content, old, new)


def relocated(content: bytes, old: Path, new: Path) -> bytes:
    whole_name = re.escape(os.fsencode(old)) + rb"(?![\w.-])"
    return re.sub(whole_name, lambda _: os.fsencode(new), content)


def write_script(target: Path, content: bytes, like: Path) -> None:
    """Write a new file with the mode of `like`. An old file at `target` may be a hard link, so it is not reused."""
    mode = like.stat().st_mode
    target.unlink(missing_ok=True)
    target.write_bytes(content)
    target.chmod(mode)


@dataclass
class _Contents:
    """Paths from the root, at any depth."""

    files: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)


def _list_contents(root: Path, top: str) -> _Contents:
    contents = _Contents()
    pending = [top]
    while pending:
        folder = pending.pop()
        with os.scandir(f"{root}/{folder}") as entries:
            for entry in entries:
                path = f"{folder}/{entry.name}"
                if entry.is_symlink():
                    contents.links.append(path)
                elif entry.is_dir():
                    pending.append(path)
                else:
                    contents.files.append(path)
    return contents


def _new_target(link: Path, side: Side) -> Path | None:
    """Where the copy of one of the caller's links must lead. None for a relative link that stays below the root."""
    written = os.readlink(link)
    from_root = os.path.normpath(os.path.join(link.parent.relative_to(side.origin), written))
    if not from_root.startswith(("/", "../")):
        return None
    target = Path(os.path.normpath(link.parent / written))
    for candidate in (target, Path(os.path.realpath(target))):
        if candidate.is_relative_to(side.origin):
            return side.root / candidate.relative_to(side.origin)
    return target
