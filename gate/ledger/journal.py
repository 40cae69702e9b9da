"""What the ledger keeps of verdicts: who overrode what, and the debt of pre-existing findings."""

import json
import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gate.ledger import ledger
from gate.model.clock import utc
from gate.model.finding import Finding
from gate.model.report import Debt, Judgement

_BLOCKERS_KEPT = 1000


def note_override(
    folder: Path, judgement: Judgement, who: str, command: str, base: str | None, tree: str | None
) -> None:
    stopping = [one for one in judgement.findings if one.stops]
    listed = [{"cell": one.cell, "subject": one.subject, "path": one.path} for one in stopping[:_BLOCKERS_KEPT]]
    if judgement.override:
        entry = {"who": who, "command": command, **asdict(judgement.override), "base": base, "tree": tree}
        with closing(ledger.connect(folder)) as db:
            row = time.time(), json.dumps(entry | {"count": len(stopping), "findings": listed})
            db.execute("INSERT INTO overrides (at, entry) VALUES (?, ?)", row)


def overrides(folder: Path) -> list[dict[str, Any]]:
    """The newest first."""
    if not (folder / ledger.NAME).exists():
        return []
    with closing(ledger.connect(folder)) as db:
        rows = db.execute("SELECT at, entry FROM overrides ORDER BY at DESC").fetchall()
    try:
        return [{"at": at, **json.loads(entry)} for at, entry in rows]
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError(f"an override is damaged: {error}") from None


def note_debt(folder: Path, seen: Mapping[str, Finding], counts: Counter[str], fixed: Collection[str]) -> None:
    """Debt that is seen again after it was fixed keeps its first date."""
    now = time.time()
    rows = [(key, now, now, counts[key], json.dumps(_described(one))) for key, one in seen.items()]
    with closing(ledger.connect(folder)) as db, db:
        db.execute("BEGIN IMMEDIATE")
        db.executemany("UPDATE debt SET count = 0 WHERE key = ?", [(key,) for key in fixed])
        db.executemany(
            "INSERT INTO debt VALUES (?, ?, ?, ?, ?) ON CONFLICT (key)"
            " DO UPDATE SET last_seen = excluded.last_seen, count = excluded.count, finding = excluded.finding",
            rows,
        )


def debt(folder: Path) -> dict[str, Debt]:
    """By key, the oldest first."""
    if not (folder / ledger.NAME).exists():
        return {}
    with closing(ledger.connect(folder)) as db:
        query = "SELECT key, first_seen, last_seen, count, finding FROM debt WHERE count > 0"
        rows = db.execute(f"{query} ORDER BY first_seen, rowid").fetchall()
    try:
        return {key: Debt(utc(first), utc(last), count, **json.loads(one)) for key, first, last, count, one in rows}
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError(f"a row of debt is damaged: {error}") from None


def _described(finding: Finding) -> dict[str, object]:
    fields = ("source", "severity", "subject", "path", "line", "tool", "code")
    return {name: getattr(finding, name) for name in fields} | {"message": finding.message.partition("\n")[0]}
