"""A temporary folder outside the repository that is always removed."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gate import process
from gate.checkout import folders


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
                folders.remove(Path(made))
    process.raise_if_stopped()
