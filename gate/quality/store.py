"""The quality database."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gate.engine import scores
from gate.ledger import database
from gate.model.agent_settings import Quality
from gate.model.clock import DAY
from gate.model.quality import PARTS, Drop, Feedback, Response, Scored, Signals
from gate.model.stored import known

COLUMNS = (
    *("id", "session_id", "model_id", "provider_id", "timestamp", "prompt_hash", "response_hash", "composite_score"),
    *("correctness_score", "feedback_score", "analysis_score", "diagnostic_notes", "is_collaborative"),
    *("tokens_input", "tokens_output", "cost"),
)
# Append only: every released schema must open in every later gate.
_MIGRATIONS = [
    [
        # Times are in milliseconds. `signals` is JSON, and with `feedback` all that rescoring needs.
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
_WRITTEN = (*COLUMNS, "signals", "feedback")
_UPSERT = (
    f"INSERT INTO responses ({', '.join(_WRITTEN)}) VALUES ({', '.join(f':{name}' for name in _WRITTEN)})"
    f" ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _WRITTEN[1:])}"
)
_WINDOW = (
    f"SELECT {', '.join(f'{part}_score' for part in PARTS)} FROM responses WHERE timestamp <= :timestamp AND id != :id"
    " AND (timestamp < :timestamp OR :place IS NULL OR rowid < :place) ORDER BY timestamp DESC, rowid DESC LIMIT :size"
)


def now() -> int:
    return int(time.time() * 1000)


def restored(stored: Mapping[str, Any]) -> Response:
    fields = known(Response, stored)
    fields["signals"] = Signals(**known(Signals, fields["signals"]))
    fields["feedback"] = fields["feedback"] and Feedback(fields["feedback"])
    return Response(**fields)


@contextmanager
def opened(path: Path | None, rules: Quality, wait: float | None = None) -> Iterator["Store"]:
    """Without a path, an empty one. Responses past the retention are removed first."""
    with closing(database.connect(path, _MIGRATIONS, wait)) as db:
        db.row_factory = sqlite3.Row
        with suppress(sqlite3.OperationalError):  # another gate is doing the same
            db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA foreign_keys = ON")
        store = Store(db, rules)
        if db.execute("SELECT 1 FROM responses WHERE timestamp < ? LIMIT 1", (store.oldest,)).fetchone():
            db.execute("DELETE FROM responses WHERE timestamp < ?", (store.oldest,))
        yield store


@dataclass(frozen=True)
class Store:
    db: sqlite3.Connection
    rules: Quality

    @property
    def oldest(self) -> int:
        return max(now() - int(self.rules.retention_days * DAY), 0) if self.rules.retention_days else 0

    def record(self, responses: Iterable[Response]) -> list[Scored]:
        """All of them or none, oldest first. One that is known keeps its feedback, unless the new is worse."""
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            moment, oldest = now(), self.oldest
            ordered = sorted(responses, key=lambda one: moment if one.timestamp is None else one.timestamp)
            return [self._write(one, moment) for one in ordered if one.timestamp is None or one.timestamp >= oldest]

    def add_feedback(self, name: str, signal: Feedback) -> Scored | None:
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            row = self.db.execute("SELECT * FROM responses WHERE id = ?", (name,)).fetchone()
            if row is None:
                return None
            return self._write(restored({**row, "signals": json.loads(row["signals"]), "feedback": signal}), now())

    def _write(self, response: Response, moment: int) -> Scored:
        rules, name = self.rules, response.id
        query = (
            "SELECT r.rowid, timestamp, feedback, severity FROM responses r LEFT JOIN regressions ON response_id = r.id"
        )
        place, timestamp, earlier, was = self.db.execute(f"{query} WHERE r.id = ?", (name,)).fetchone() or (
            None,
            moment,
            None,
            None,
        )
        response = replace(
            response,
            timestamp=timestamp if response.timestamp is None else response.timestamp,
            feedback=scores.worst([response.feedback, earlier and Feedback(earlier)], rules),
        )
        parts, notes = scores.score(response, rules), scores.notes(response)
        asked = {"id": name, "timestamp": response.timestamp, "place": place, "size": rules.regression.window_size}
        window = [
            {part: value for part, value in zip(PARTS, row, strict=True) if value is not None}
            for row in self.db.execute(_WINDOW, asked)
        ]
        composite, found = scores.composite(parts, rules), scores.regression(parts, window, notes, rules)
        signals = json.dumps(
            {key: value for key, value in vars(response.signals).items() if value or value == {}}, separators=(",", ":")
        )
        row = {f"{part}_score": parts.get(part) for part in PARTS} | {"composite_score": composite}
        self.db.execute(_UPSERT, vars(response) | row | {"diagnostic_notes": notes, "signals": signals})
        self.db.execute("DELETE FROM regressions WHERE response_id = ?", (name,))
        if found:
            values = (name, moment, found.score_delta, found.severity, found.component, found.description)
            self.db.execute("INSERT INTO regressions VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
        is_news = found is not None and not (was and Drop(was).reaches(found.severity))
        return Scored(response, parts, composite, notes, found, is_news)
