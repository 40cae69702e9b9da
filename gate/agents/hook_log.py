"""The log of the hooks' own failures, in .gate/hooks.log. A hook never shows an agent a traceback."""

import os
import time
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from gate.git import repository
from gate.git.repository import Repository
from gate.ledger.ledger import FOLDER
from gate.ledger.state import State
from gate.model.clock import utc
from gate.quality import log
from gate.render import escape

_NAME = "hooks.log"
_MOST_BYTES = 2**20


def state_folder(repo: Repository) -> Path | None:
    """The repository's .gate/, or None if git tracks it or it cannot be written."""
    with closing(State(repo.root, trusted=not repo.tracks(FOLDER))) as state:
        return state.folder


def note_failure(folder: Path) -> None:
    """Log the exception that is being handled, if `folder` is in a repository that can take the log."""
    with suppress(Exception):
        if state := state_folder(repository.find(folder, os.environ)):
            lines = escape.lines(f"{utc(time.time())} {traceback.format_exc().strip()}")
            log.append(state / _NAME, lines, _MOST_BYTES, old_files=1)


@contextmanager
def logging_failures(folder: Path) -> Iterator[None]:
    """Log an exception of the block, and go on after it."""
    try:
        yield
    except Exception:
        note_failure(folder)
