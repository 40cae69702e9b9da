"""Removing bytecode that Python would wrongly take for current.

Python compares only a source's size and its time in whole seconds, so a quick edit of the same length can run old code.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_NANOSECONDS = 1_000_000_000
_LOW_32_BITS = 0xFFFFFFFF


def drop_stale(root: Path, folders: Iterable[str]) -> None:
    for folder in folders:
        with suppress(OSError), os.scandir(root / folder / "__pycache__") as entries:
            for entry in entries:
                with suppress(OSError):
                    module = entry.name.partition(".")[0]
                    source = os.stat(root / folder / f"{module}.py")
                    if entry.stat().st_mtime_ns <= source.st_ctime_ns and _looks_current(entry.path, source):
                        os.unlink(entry.path)


def _looks_current(bytecode: str, source: os.stat_result) -> bool:
    with open(bytecode, "rb") as file:
        header = file.read(16)
    seconds = int.from_bytes(header[8:12], "little")
    size = int.from_bytes(header[12:16], "little")
    return seconds == (source.st_mtime_ns // _NANOSECONDS) & _LOW_32_BITS and size == source.st_size & _LOW_32_BITS
