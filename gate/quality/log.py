"""A log file that several processes append to, and that is rotated by size."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def append(path: Path, lines: list[str], most_bytes: int, old_files: int) -> None:
    """Add lines, and rotate the file before one would take it past `most_bytes`. With 0 it is never rotated."""
    if not lines:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with _locked(path.parent):  # a lock on the file itself would be lost when it is renamed
        size = path.stat().st_size if path.exists() else 0
        pending: list[bytes] = []
        for line in lines:
            encoded = f"{line}\n".encode(errors="backslashreplace")
            if most_bytes and size and size + len(encoded) > most_bytes:
                _write(path, pending)
                _rotate(path, old_files)
                size = 0
                pending = []
            size += len(encoded)
            pending.append(encoded)
        _write(path, pending)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _write(path: Path, lines: list[bytes]) -> None:
    with open(path, "ab") as file:
        file.writelines(lines)


def _rotate(path: Path, old_files: int) -> None:
    """Rename log.1 to log.2, the log to log.1, and so on. The oldest is overwritten."""
    for number in range(old_files, 0, -1):
        newer = path.with_name(f"{path.name}.{number - 1}") if number > 1 else path
        if newer.exists():
            newer.replace(path.with_name(f"{path.name}.{number}"))
    path.unlink(missing_ok=True)
