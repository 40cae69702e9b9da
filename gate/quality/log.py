"""A log that several processes append to, rotated by size."""

import fcntl
import os
from pathlib import Path


def append(path: Path, lines: list[str], largest: int, kept: int) -> None:
    if not lines:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # the file itself is about to be renamed
        size, pending = path.stat().st_size if path.exists() else 0, b""
        for line in (f"{line}\n".encode(errors="backslashreplace") for line in lines):
            if largest and size and size + len(line) > largest:
                _write(path, pending)
                _rotate(path, kept)
                size, pending = 0, b""
            size, pending = size + len(line), pending + line
            if len(pending) > 1 << 16:
                _write(path, pending)
                pending = b""
        _write(path, pending)
    finally:
        os.close(folder)


def _write(path: Path, content: bytes) -> None:
    with open(path, "ab") as file:
        file.write(content)


def _rotate(path: Path, kept: int) -> None:
    names = [path, *(path.with_name(f"{path.name}.{number}") for number in range(1, kept + 1))]
    for at in reversed(range(kept)):
        if names[at].exists():
            names[at].replace(names[at + 1])
    path.unlink(missing_ok=True)
