"""Python trusts bytecode by size and whole seconds, so a quick edit of the same length can run the old code."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_SECOND = 1_000_000_000


def drop_stale(root: Path, folders: Mapping[str, list[str]]) -> None:
    """Remove the bytecode that is older than its source and that Python might take for current."""
    for folder in folders:
        with suppress(OSError), os.scandir(root / folder / "__pycache__") as entries:
            for entry in entries:
                with suppress(OSError):
                    source = os.stat(root / folder / (entry.name.partition(".")[0] + ".py"))
                    if entry.stat().st_mtime_ns <= source.st_ctime_ns and _claims(entry.path, source):
                        os.unlink(entry.path)


def _claims(bytecode: str, source: os.stat_result) -> bool:
    with open(bytecode, "rb") as file:
        header = file.read(16)
    recorded = int.from_bytes(header[8:12], "little"), int.from_bytes(header[12:16], "little")
    return recorded == (source.st_mtime_ns // _SECOND & 0xFFFFFFFF, source.st_size & 0xFFFFFFFF)
