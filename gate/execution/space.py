"""Recognising a run that could not write its files. Such a run says nothing about the code, on either side."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gate import storage
from gate.model.config import Runs
from gate.model.results import Exit


def raise_if_short(ended: Exit, folders: Sequence[Path], outputs: Sequence[Path], settings: Runs) -> None:
    """`folders` are those that the run wrote in, and `outputs` its logs and reports."""
    if shortage := storage.shortage(folders, outputs):
        raise shortage
    if ended.ok:
        return
    # What did not fit may have been removed since. A complaint alone is no proof, as a test may simulate one.
    low_disk = storage.full_disk(folders, below=settings.low_space_mb * (1 << 20))
    if low_disk and _any_mentions(outputs, settings.no_space):
        raise low_disk
    if storage.size_limit() is not None and _any_mentions(outputs, settings.too_large):
        raise storage.at_size_limit()


def _any_mentions(files: Sequence[Path], pattern: str | None) -> bool:
    if not pattern:
        return False
    for file in files:
        with suppress(FileNotFoundError), open(file, errors="replace") as lines:
            if any(re.search(pattern, line) for line in lines):
                return True
    return False
