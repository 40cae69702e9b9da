"""What the ledger keeps of verdicts: who overrode which, and the debt of pre-existing findings."""

import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path

from gate.ledger import ledger, stored
from gate.ledger.stored import Stored
from gate.model.clock import utc
from gate.model.finding import Finding
from gate.model.record import OverrideEntry
from gate.model.report import Debt, Judgement

_BLOCKERS_KEPT = 1000


class StoredBlocker(Stored):
    cell: str
    subject: str
    path: str | None


class StoredOverride(Stored):
    """The `entry` column of an override, in ledger 2 and export 1."""

    who: str
    command: str
    reason: str
    verdict: str
    base: str | None
    tree: str | None
    count: int
    findings: list[StoredBlocker]


class StoredDebt(Stored):
    """The `finding` column of a row of debt, in ledger 2."""

    source: str
    severity: str
    subject: str
    path: str | None
    line: int | None
    tool: str | None
    code: str | None
    message: str


def note_override(
    folder: Path, judgement: Judgement, who: str, command: str, base: str | None, tree: str | None
) -> None:
    if judgement.override is None:
        return
    blockers = [finding for finding in judgement.findings if finding.stops]
    entry = StoredOverride(
        who=who,
        command=command,
        reason=judgement.override.reason,
        verdict=judgement.override.verdict,
        base=base,
        tree=tree,
        count=len(blockers),
        findings=[StoredBlocker(finding.cell, finding.subject, finding.path) for finding in blockers[:_BLOCKERS_KEPT]],
    )
    with closing(ledger.connect(folder)) as db:
        db.execute("INSERT INTO overrides (at, entry) VALUES (?, ?)", (time.time(), stored.to_json(entry)))


def overrides(folder: Path) -> list[OverrideEntry]:
    """The overrides, newest first."""
    rows = ledger.select(folder, "SELECT at, entry FROM overrides ORDER BY at DESC")
    try:
        return [_override(timestamp, stored.from_json(entry, StoredOverride)) for timestamp, entry in rows]
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError(f"an override is damaged: {error}") from None


def note_debt(folder: Path, seen: Mapping[str, Finding], counts: Counter[str], fixed: Collection[str]) -> None:
    """Record the debt that was seen, and that which is fixed, both by key. Debt that returns keeps its first date."""
    now = time.time()
    rows = [(key, now, now, counts[key], stored.to_json(_stored_debt(finding))) for key, finding in seen.items()]
    with closing(ledger.connect(folder)) as db, db:
        db.execute("BEGIN IMMEDIATE")
        db.executemany("UPDATE debt SET count = 0 WHERE key = ?", [(key,) for key in fixed])
        db.executemany(
            "INSERT INTO debt VALUES (?, ?, ?, ?, ?) ON CONFLICT (key)"
            " DO UPDATE SET last_seen = excluded.last_seen, count = excluded.count, finding = excluded.finding",
            rows,
        )


def debt(folder: Path) -> dict[str, Debt]:
    """The debt that is not fixed, by key, oldest first."""
    query = "SELECT key, first_seen, last_seen, count, finding FROM debt WHERE count > 0 ORDER BY first_seen, rowid"
    rows = ledger.select(folder, query)
    try:
        return {
            key: _debt(stored.from_json(finding, StoredDebt), first_seen, last_seen, count)
            for key, first_seen, last_seen, count, finding in rows
        }
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError(f"a row of debt is damaged: {error}") from None


def _override(timestamp: float, entry: StoredOverride) -> OverrideEntry:
    return OverrideEntry(
        at=timestamp,
        who=entry.who,
        command=entry.command,
        reason=entry.reason,
        verdict=entry.verdict,
        base=entry.base,
        tree=entry.tree,
        count=entry.count,
        findings=[{"cell": found.cell, "subject": found.subject, "path": found.path} for found in entry.findings],
    )


def _stored_debt(finding: Finding) -> StoredDebt:
    return StoredDebt(
        source=finding.source,
        severity=finding.severity,
        subject=finding.subject,
        path=finding.path,
        line=finding.line,
        tool=finding.tool,
        code=finding.code,
        message=finding.message.partition("\n")[0],
    )


def _debt(finding: StoredDebt, first_seen: float, last_seen: float, count: int) -> Debt:
    return Debt(
        first_seen=utc(first_seen),
        last_seen=utc(last_seen),
        count=count,
        source=finding.source,
        severity=finding.severity,
        subject=finding.subject,
        message=finding.message,
        path=finding.path,
        line=finding.line,
        tool=finding.tool,
        code=finding.code,
    )
