"""Opening a SQLite database and migrating it. Every database of gate's is opened here."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

_WAIT_SECONDS = 30


class NewerDatabase(sqlite3.DatabaseError):
    """The database was written by a later version of gate."""


def connect(path: Path | None, migrations: Sequence[Sequence[str]], wait: float | None = None) -> sqlite3.Connection:
    """Open `path`, or a database in memory, and apply the migrations that it lacks.

    Each migration is a list of statements. `wait` is the number of seconds to wait for another program's lock.
    """
    db = sqlite3.connect(
        path or ":memory:", timeout=wait or _WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        if _version(db) != len(migrations):
            db.execute("BEGIN IMMEDIATE")
            version = _version(db)  # Another gate may have migrated it while this one waited for the lock.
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
