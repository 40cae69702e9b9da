"""The quality database: its schema, and scoring a response as it is stored. Times are in milliseconds."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gate.engine import scores
from gate.ledger import database
from gate.model.agent_settings import Quality
from gate.model.clock import DAY_MILLISECONDS
from gate.model.quality import PARTS, Drop, Feedback, Regression, Response, Scored, Scores
from gate.quality.response_format import read_response, stored_response

# The columns of `responses` that users see in an export.
COLUMNS = (
    "id",
    "session_id",
    "model_id",
    "provider_id",
    "timestamp",
    "prompt_hash",
    "response_hash",
    "composite_score",
    "correctness_score",
    "feedback_score",
    "analysis_score",
    "diagnostic_notes",
    "is_collaborative",
    "tokens_input",
    "tokens_output",
    "cost",
)
# Only ever append a migration: every released schema must open in every later gate.
_MIGRATIONS = [
    [
        # `signals` is JSON. With `feedback`, it is all that is needed to score a response again.
        "CREATE TABLE responses (id TEXT PRIMARY KEY NOT NULL, session_id TEXT NOT NULL, model_id TEXT NOT NULL,"
        " provider_id TEXT NOT NULL, timestamp INTEGER NOT NULL, prompt_hash TEXT, response_hash TEXT,"
        " composite_score REAL NOT NULL, correctness_score REAL NOT NULL, feedback_score REAL, analysis_score REAL,"
        " diagnostic_notes TEXT NOT NULL, is_collaborative INTEGER NOT NULL, tokens_input INTEGER,"
        " tokens_output INTEGER, cost REAL, signals TEXT NOT NULL, feedback TEXT)",
        "CREATE INDEX responses_by_session ON responses (session_id)",
        "CREATE INDEX responses_by_model ON responses (model_id, timestamp, composite_score)",
        "CREATE INDEX responses_by_time ON responses (timestamp)",
        "CREATE TABLE regressions (id INTEGER PRIMARY KEY,"
        " response_id TEXT NOT NULL UNIQUE REFERENCES responses (id) ON DELETE CASCADE, detected_at INTEGER NOT NULL,"
        " score_delta REAL NOT NULL, severity TEXT NOT NULL, component TEXT NOT NULL, description TEXT NOT NULL)",
        "CREATE INDEX regressions_by_severity ON regressions (severity)",
    ],
]
_ALL_COLUMNS = (*COLUMNS, "signals", "feedback")
_UPSERT = (
    f"INSERT INTO responses ({', '.join(_ALL_COLUMNS)}) VALUES ({', '.join(f':{name}' for name in _ALL_COLUMNS)})"
    f" ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _ALL_COLUMNS if name != 'id')}"
)
_SELECT_STORED = (
    "SELECT r.rowid, timestamp, feedback, severity FROM responses r LEFT JOIN regressions ON response_id = r.id"
    " WHERE r.id = ?"
)
# The responses just before one. Those with the same time count in the order in which they were first stored.
_SELECT_WINDOW = (
    f"SELECT {', '.join(f'{part}_score' for part in PARTS)} FROM responses WHERE timestamp <= :timestamp AND id != :id"
    " AND (timestamp < :timestamp OR :rowid IS NULL OR rowid < :rowid) ORDER BY timestamp DESC, rowid DESC LIMIT :size"
)


def now() -> int:
    return int(time.time() * 1000)


@contextmanager
def opened(path: Path | None, settings: Quality, wait_seconds: float | None = None) -> Iterator["Store"]:
    """Open the database, and remove the responses that are too old to keep. Without a path, it is an empty one."""
    with closing(database.connect(path, _MIGRATIONS, wait_seconds)) as db:
        db.row_factory = sqlite3.Row
        with suppress(sqlite3.OperationalError):  # another gate is doing the same
            db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA foreign_keys = ON")
        store = Store(db, settings)
        # Look first, because DELETE waits for the write lock even if it has nothing to remove.
        if db.execute("SELECT 1 FROM responses WHERE timestamp < ? LIMIT 1", (store.oldest_kept,)).fetchone():
            db.execute("DELETE FROM responses WHERE timestamp < ?", (store.oldest_kept,))
        yield store


@dataclass(frozen=True)
class _Stored:
    """What the database already has about a response. It is all None for a new one."""

    rowid: int | None = None
    timestamp: int | None = None
    feedback: str | None = None
    severity: str | None = None  # of its regression


@dataclass(frozen=True)
class Store:
    db: sqlite3.Connection
    settings: Quality

    @property
    def oldest_kept(self) -> int:
        if not self.settings.retention_days:
            return 0
        return max(now() - int(self.settings.retention_days * DAY_MILLISECONDS), 0)

    def record(self, responses: Iterable[Response]) -> list[Scored]:
        """Score and store responses in one transaction, oldest first. Those that are too old to keep are left out."""
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            current_time, oldest_kept = now(), self.oldest_kept

            def time_of(response: Response) -> int:
                return current_time if response.timestamp is None else response.timestamp

            kept = [
                response for response in responses if response.timestamp is None or time_of(response) >= oldest_kept
            ]
            return [self._score_and_write(response, current_time) for response in sorted(kept, key=time_of)]

    def add_feedback(self, response_id: str, feedback: Feedback) -> Scored | None:
        """Score a response again with this feedback. Returns None if no response has the id."""
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            row = self.db.execute("SELECT * FROM responses WHERE id = ?", (response_id,)).fetchone()
            if row is None:
                return None
            response = read_response({**row, "signals": json.loads(row["signals"]), "feedback": feedback})
            return self._score_and_write(response, now())

    def _score_and_write(self, response: Response, current_time: int) -> Scored:
        row = self.db.execute(_SELECT_STORED, (response.id,)).fetchone()
        stored = _Stored(*row) if row else _Stored()
        response = self._merged(response, stored, current_time)

        parts = scores.score(response, self.settings)
        notes = scores.notes(response)
        regression = scores.regression(parts, self._window(response, stored), notes, self.settings)
        composite = scores.composite(parts, self.settings)
        scored = Scored(response, parts, composite, notes, regression, _is_new_or_worse(regression, stored))
        self._write(scored, current_time)
        return scored

    def _merged(self, response: Response, stored: _Stored, current_time: int) -> Response:
        """A response that is recorded again keeps its time unless it has a new one, and the worse of its feedback."""
        timestamp = response.timestamp
        if timestamp is None:
            timestamp = current_time if stored.timestamp is None else stored.timestamp
        stored_feedback = Feedback(stored.feedback) if stored.feedback else None
        feedback = scores.worst([response.feedback, stored_feedback], self.settings)
        return replace(response, timestamp=timestamp, feedback=feedback)

    def _window(self, response: Response, stored: _Stored) -> list[Scores]:
        """The scores of the earlier responses that this one is compared with."""
        size = self.settings.regression.window_size
        parameters = {"id": response.id, "timestamp": response.timestamp, "rowid": stored.rowid, "size": size}
        return [
            {part: score for part, score in zip(PARTS, row, strict=True) if score is not None}
            for row in self.db.execute(_SELECT_WINDOW, parameters)
        ]

    def _write(self, scored: Scored, current_time: int) -> None:
        response = scored.response
        row = stored_response(response) | {f"{part}_score": scored.scores.get(part) for part in PARTS}
        row["composite_score"] = scored.composite
        row["diagnostic_notes"] = scored.notes
        row["signals"] = json.dumps(row["signals"], separators=(",", ":"))
        self.db.execute(_UPSERT, row)
        self.db.execute("DELETE FROM regressions WHERE response_id = ?", (response.id,))
        if drop := scored.regression:
            values = (response.id, current_time, drop.score_delta, drop.severity, drop.component, drop.description)
            self.db.execute("INSERT INTO regressions VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)


def _is_new_or_worse(regression: Regression | None, stored: _Stored) -> bool:
    if regression is None:
        return False
    return stored.severity is None or not Drop(stored.severity).reaches(regression.severity)
