"""The one way to open a database."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

_WAIT_SECONDS = 30


class NewerDatabase(sqlite3.DatabaseError):
    """Written by a later gate."""


def connect(path: Path | None, migrations: Sequence[Sequence[str]], wait: float | None = None) -> sqlite3.Connection:
    """Open `path`, or a database in memory, and bring it to the last of `migrations`."""
    db = sqlite3.connect(
        path or ":memory:", timeout=wait or _WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        if _version(db) != len(migrations):
            db.execute("BEGIN IMMEDIATE")
            version = _version(db)  # another gate may have been first
            if version > len(migrations):
                raise NewerDatabase(f"{path} has schema {version}; this gate knows up to {len(migrations)}")
            for migration in migrations[version:]:
                for statement in migration:
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {len(migrations)}")
            db.execute("COMMIT")
    except BaseException:
        db.close()
        raise
    return db


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
