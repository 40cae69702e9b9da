"""A temporary folder outside the repository that is always removed."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gate import process


def home(outside: Path) -> Path:
    usual = Path(tempfile.gettempdir()).resolve()
    return Path("/tmp") if usual.is_relative_to(outside) else usual


@contextmanager
def folder(outside: Path) -> Iterator[Path]:
    made = None
    try:
        with process.shielded():
            made = tempfile.mkdtemp(prefix="gate-", dir=home(outside))
        process.raise_if_stopped()
        yield Path(made).resolve()
    finally:
        if made:
            with process.shielded():
                remove(made)
    process.raise_if_stopped()


def remove(top: str | Path) -> None:
    shutil.rmtree(top, ignore_errors=True)
    with suppress(OSError):
        os.chmod(top, 0o700)
    for parent, folders, _ in os.walk(top):  # what is left is in folders that a test made read-only
        for path in (os.path.join(parent, name) for name in folders):
            with suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
    shutil.rmtree(top, ignore_errors=True)
