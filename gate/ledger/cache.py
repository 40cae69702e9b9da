"""A cache of answers that are slow to work out. Any trouble with it counts as a miss, and is never an error."""

import hashlib
import json
import sqlite3
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gate.ledger import database

# The column `shelf` holds the namespace.
_MIGRATIONS = [["CREATE TABLE cache (shelf TEXT, key TEXT, value TEXT, written REAL, PRIMARY KEY (shelf, key))"]]
_BATCH = 500  # SQLite limits the number of parameters in one query.


def digest(*parts: object) -> str:
    """A short hash of values that have a stable `repr`."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


class Cache:
    """JSON values by namespace and key. Without a path, they are kept in memory."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._lock = threading.Lock()
        try:
            self._db = database.connect(path, _MIGRATIONS)
            self._db.execute("PRAGMA synchronous = OFF")
        except sqlite3.Error as error:
            self._recover(error)

    def get(self, namespace: str, key: str) -> Any:
        return self.get_many(namespace, [key]).get(key)

    def get_many(self, namespace: str, keys: Iterable[str]) -> dict[str, Any]:
        wanted = list(keys)
        found: dict[str, Any] = {}
        with self._lock:
            try:
                for start in range(0, len(wanted), _BATCH):
                    batch = wanted[start : start + _BATCH]
                    placeholders = ",".join("?" for _ in batch)
                    query = f"SELECT key, value FROM cache WHERE shelf = ? AND key IN ({placeholders})"
                    for key, value in self._db.execute(query, [namespace, *batch]):
                        found[key] = json.loads(value)
            except (sqlite3.Error, ValueError) as error:
                self._recover(error)
                return {}
        return found

    def put(self, namespace: str, values: Mapping[str, Any], keep: int) -> None:
        """Store `values`, and drop all but the newest `keep` entries of the namespace."""
        now = time.time()
        rows = [(namespace, key, json.dumps(value, separators=(",", ":")), now) for key, value in values.items()]
        oldest = "SELECT rowid FROM cache WHERE shelf = ? ORDER BY written DESC LIMIT -1 OFFSET ?"
        with self._lock:
            try:
                with self._db:
                    self._db.execute("BEGIN IMMEDIATE")
                    self._db.executemany("INSERT OR REPLACE INTO cache VALUES (?, ?, ?, ?)", rows)
                    self._db.execute(f"DELETE FROM cache WHERE rowid IN ({oldest})", (namespace, keep))
            except sqlite3.Error as error:
                self._recover(error)

    def close(self) -> None:
        self._db.close()

    def _recover(self, error: Exception) -> None:
        """Go on in memory. A damaged file is removed, to be rebuilt; a busy, full or newer one is left alone."""
        if self._path and not isinstance(error, sqlite3.OperationalError | database.NewerDatabase):
            with suppress(OSError):
                self._path.unlink()
        self._db = database.connect(None, _MIGRATIONS)
