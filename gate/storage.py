"""Recognising a full disk or a limit on the size of files, so that neither is taken for a result or for a bug."""

import os
import resource
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gate.errors import GateError

_FULL_BYTES = 256 << 10  # a write that failed may leave a few blocks free


class Shortage(GateError):
    """Files could not be written whole, so nothing that depends on them counts."""


def size_limit() -> int | None:
    """The most bytes that a file may have, as `ulimit -f` sets it."""
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def at_size_limit() -> Shortage:
    return Shortage(
        f"a file became too large for the file-size limit of {size_limit()} bytes",
        "Raise the limit with `ulimit -f`, then try again.",
    )


def full_disk(folders: Iterable[Path], below: float = _FULL_BYTES) -> Shortage | None:
    """The first of `folders` whose disk has fewer than `below` bytes free, or no room for another file."""
    for folder in folders:
        with suppress(OSError):
            disk = os.statvfs(folder)
            if not disk.f_blocks or disk.f_flag & os.ST_RDONLY:
                continue  # it does not count its space, or never had any to give
            free = disk.f_frsize * (disk.f_bfree if os.geteuid() == 0 else disk.f_bavail)
            if free < below or (disk.f_files and not disk.f_ffree):
                return Shortage(
                    f"no space is left on the disk that holds {folder} ({free >> 10} KiB free)",
                    "Free some space, or set TMPDIR to a larger disk if that is a temporary folder. Then try again.",
                )
    return None


def shortage(folders: Iterable[Path], files: Iterable[Path | int]) -> Shortage | None:
    """What may have cut short the writing of `files`, which are paths or descriptors, or of anything in `folders`."""
    if (limit := size_limit()) is not None:
        for file in files:
            with suppress(OSError):
                if os.stat(file).st_size >= limit:
                    return at_size_limit()
    return full_disk(folders)


def shortage_behind(error: Exception, folders: Iterable[Path], files: Iterable[Path]) -> Shortage | None:
    """The shortage that explains `error`, if any does."""
    # SQLite reports the limit as a plain I/O error, and rolls the file back to a size below it.
    if size_limit() is not None and any(words in str(error) for words in ("File too large", "disk I/O error")):
        return at_size_limit()
    return shortage(folders, files)
