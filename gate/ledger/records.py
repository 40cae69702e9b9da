"""The ledger's records. A summary is kept for each; the bulky details only for the newest."""

import json
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from gate.ledger import ledger
from gate.model.clock import DAY_SECONDS
from gate.model.command import Share
from gate.model.config import Evidence
from gate.model.finding import Action, Cell, Class, Finding, Severity, Source
from gate.model.record import Comparison, Details, Environment, Record
from gate.model.results import Case, Outcome, Results
from gate.model.stored import known

DAMAGE = (zlib.error, ValueError, KeyError, TypeError, AttributeError, IndexError)
_PASSED = Case(Outcome.PASSED)


@contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """One transaction: all of it is kept, or none."""
    with closing(ledger.connect(folder)) as db, db:
        db.execute("BEGIN IMMEDIATE")
        yield db


def add(folder: Path, entries: Iterable[tuple[Record, Details]], settings: Evidence) -> None:
    packed = [(record, pack(details)) for record, details in entries]
    with writing(folder) as db:
        for record, details in packed:
            insert(db, record, details)
        prune(db, settings)


def insert(db: sqlite3.Connection, record: Record, details: bytes | None) -> bool:
    """False if it is there already."""
    row = record.id, record.tree_before, record.ended, json.dumps(asdict(record)), details
    return db.execute("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?)", row).rowcount > 0


def prune(db: sqlite3.Connection, settings: Evidence) -> None:
    if settings.retention_days is not None:
        db.execute("DELETE FROM records WHERE ended < ?", (time.time() - settings.retention_days * DAY_SECONDS,))
    newest = "SELECT tree FROM records GROUP BY tree ORDER BY max(ended) DESC LIMIT ?"
    db.execute(
        f"UPDATE records SET details = NULL WHERE details IS NOT NULL AND tree NOT IN ({newest})", (settings.trees,)
    )


def read(folder: Path, tree: str | None = None) -> list[Record]:
    """The newest first; with `tree`, only those that began on it."""
    where, values = ("WHERE tree = ?", (tree,)) if tree else ("", ())
    return _select(folder, f"SELECT summary FROM records {where} ORDER BY ended DESC, rowid DESC", values, parse)


def details(folder: Path, record: Record) -> Details | None:
    found = _select(folder, "SELECT details FROM records WHERE id = ? AND details IS NOT NULL", (record.id,), unpack)
    return found[0] if found else None


def parse(summary: str) -> Record:
    found = known(Record, json.loads(summary))
    environment = known(Environment, found["environment"])
    environment["sites"] = tuple(environment["sites"])
    env = tuple((name, value) for name, value in found["env"])
    found.update(argv=tuple(found["argv"]), env=env, environment=Environment(**environment))
    return Record(**found)


def pack(details: Details) -> bytes:
    results, comparison = details.results, details.comparison
    document: dict[str, Any] = {"results": None, "comparison": None}
    if results:
        cases = {test: _row(case) for test, case in results.cases.items() if case.outcome is not Outcome.NOT_RUN}
        containers = {name: _row(case) for name, case in results.containers.items()}
        document["results"] = {
            "cases": cases,
            "containers": containers,
            "problem": results.problem,
            "environment": results.environment,
        }
        families = {test: case.family for test, case in results.cases.items() if case.family}
        document["results"] |= {"scopes": sorted(results.scopes), "families": families} if results.scopes else {}
    if comparison:
        findings = {name: list(map(vars, getattr(comparison, name))) for name in ("findings", "fixed_findings")}
        share = {"files": sorted(comparison.share.files), "rest": comparison.share.rest}
        document["comparison"] = vars(comparison) | findings | {"share": share, "spared": sorted(comparison.spared)}
    return zlib.compress(json.dumps(document).encode(), 1)


def unpack(packed: bytes) -> Details:
    document = json.loads(zlib.decompress(packed))
    results = comparison = None
    if found := document["results"]:
        cases, containers = (
            {name: _case(row) for name, row in found[part].items()} for part in ("cases", "containers")
        )
        cases |= {test: replace(cases[test], family=family) for test, family in found.get("families", {}).items()}
        scopes = set(found.get("scopes", ()))
        results = Results(cases, containers, scopes, found["problem"], environment=found["environment"])
    if found := document["comparison"]:
        typed: dict[str, Any] = {
            "share": Share(frozenset(found["share"]["files"]), found["share"]["rest"]),
            "spared": frozenset(found["spared"]),
            "probes": found["probes"] and {Cell(cell): tuple(ids) for cell, ids in found["probes"].items()},
            **{name: tuple(map(_finding, found[name])) for name in ("findings", "fixed_findings")},
            **{name: tuple(found[name]) for name in ("fixed", "attempts")},
        }
        comparison = Comparison(**known(Comparison, found) | typed)
    return Details(results, comparison)


def _select(folder: Path, query: str, values: tuple[object, ...], build: Callable[[Any], Any]) -> list[Any]:
    if not (folder / ledger.NAME).exists():
        return []
    with closing(ledger.connect(folder)) as db:
        rows = db.execute(query, values).fetchall()
    try:
        return [build(value) for (value,) in rows]
    except DAMAGE as error:
        raise sqlite3.DatabaseError(f"a record is damaged: {error}") from None


def _finding(found: Mapping[str, Any]) -> Finding:
    kinds = {"source": Source, "cell": Cell, "class_": Class, "severity": Severity, "action": Action, "change": tuple}
    return Finding(**known(Finding, found) | {name: kind(found[name]) for name, kind in kinds.items()})


def _row(case: Case) -> Any:
    return 1 if case.outcome is Outcome.PASSED else [case.outcome, case.message[:300], case.signature, case.site]


def _case(row: Any) -> Case:
    return _PASSED if row == 1 else Case(Outcome(row[0]), row[1], signature=row[2], site=row[3])
