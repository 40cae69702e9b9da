"""The ledger: the database of what is worth more than a cache."""

import sqlite3
from pathlib import Path

from gate.ledger import database

NAME = "ledger.db"

# Append only: every released schema must open in every later gate.
_MIGRATIONS = [
    [
        # `summary` is compressed JSON; see ledger/traces.py.
        "CREATE TABLE recordings (id INTEGER PRIMARY KEY AUTOINCREMENT, command TEXT NOT NULL, tree TEXT NOT NULL,"
        " tests INTEGER NOT NULL, used REAL NOT NULL, summary BLOB NOT NULL)",
        "CREATE TABLE touches (recording INTEGER NOT NULL, path BLOB NOT NULL, functions BLOB NOT NULL,"
        " PRIMARY KEY (recording, path))",
        "CREATE TABLE sources (blob TEXT PRIMARY KEY, content BLOB NOT NULL)",
        "CREATE TABLE recorded_sources (recording INTEGER NOT NULL, blob TEXT NOT NULL, PRIMARY KEY (recording, blob))"
        " WITHOUT ROWID",
    ]
]


def connect(folder: Path) -> sqlite3.Connection:
    return database.connect(folder / NAME, _MIGRATIONS)
