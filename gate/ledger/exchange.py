"""The export: gzipped JSON Lines. A header, one line for each record, trace, source and override, then a count."""

import base64
import gzip
import hashlib
import json
import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from gate.errors import GateError
from gate.ledger import drafts, ledger, records
from gate.model.config import Evidence
from gate.model.record import Comparison, Record
from gate.model.stored import fits

FORMAT, SCHEMA = "gate-evidence", 1
_MAX_BYTES = 1 << 30


def export(folder: Path, target: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    with (
        drafts.replacing(target) as draft,
        closing(ledger.connect(folder)) as db,
        gzip.open(draft, "wt", compresslevel=1) as out,
    ):
        db.execute("BEGIN")  # one moment's view, whatever other gates write meanwhile
        print(json.dumps({"format": FORMAT, "schema": SCHEMA}), file=out)
        for entry in _entries(db):
            counts[entry["kind"]] += 1
            print(json.dumps(entry), file=out)
        print(json.dumps({"kind": "end", "entries": counts.total()}), file=out)
    return counts


def is_export(file: Path) -> bool:
    try:
        with gzip.open(file, "rb") as stream:
            return FORMAT.encode() in stream.readline(1000)
    except (OSError, EOFError, zlib.error):
        return False


def take_in(folder: Path, files: Sequence[tuple[str, Path]], settings: Evidence) -> Counter[str]:
    """Counts what was new. If any file is damaged, nothing is taken from any."""
    counts: Counter[str] = Counter()
    with records.writing(folder) as db:
        for name, file in files:
            try:
                for entry in _read(name, file):
                    take = _TAKERS.get(entry["kind"])  # a later gate may add kinds
                    counts[entry["kind"]] += bool(take and take(db, entry))
            except (
                *records.DAMAGE,
                gzip.BadGzipFile,
                EOFError,
                RecursionError,
                OverflowError,
                sqlite3.ProgrammingError,
                sqlite3.IntegrityError,
            ) as error:
                why = (
                    "it is cut short" if isinstance(error, EOFError) else "it is damaged, or is not an export of gate's"
                )
                raise GateError(
                    f"{name}: {why}; nothing was imported", "Export it again with `gate evidence export`."
                ) from None
            except OSError as error:
                raise GateError(f"{name}: {error.strerror}; nothing was imported", "Check the path.") from None
        records.prune(db, settings)
    return counts


def _entries(db: sqlite3.Connection) -> Iterator[dict[str, Any]]:
    for summary, details in db.execute("SELECT summary, details FROM records ORDER BY ended"):
        yield {"kind": "record", "summary": summary, "details": details and _text(details)}
    for blob, content in db.execute("SELECT blob, content FROM sources"):
        yield {"kind": "source", "blob": blob, "content": _text(content)}
    for number, uid, *row, summary in db.execute("SELECT id, uid, command, tree, tests, used, summary FROM recordings"):
        touches = db.execute("SELECT path, functions FROM touches WHERE recording = ?", (number,))
        sources = db.execute("SELECT blob FROM recorded_sources WHERE recording = ?", (number,))
        yield {
            "kind": "trace",
            "uid": uid or hashlib.sha256(summary).hexdigest()[:32],
            **dict(zip(("command", "tree", "tests", "used"), row, strict=True)),
            "summary": _text(summary),
            "touches": [list(map(_text, touch)) for touch in touches],
            "sources": [blob for (blob,) in sources],
        }
    for at, entry in db.execute("SELECT at, entry FROM overrides ORDER BY at"):
        yield {"kind": "override", "at": at, "entry": json.loads(entry)}


def _read(name: str, file: Path) -> Iterator[dict[str, Any]]:
    with gzip.open(file, "rb") as stream:
        header = json.loads(stream.readline(1000))
        if header["format"] != FORMAT:
            raise ValueError
        if header["schema"] > SCHEMA:
            raise GateError(f"{name} has schema {header['schema']}; this gate knows up to {SCHEMA}", "Upgrade gate.")
        _refuse_oversized(name, file)
        for count, line in enumerate(stream):
            if (entry := json.loads(line))["kind"] == "end":
                if entry["entries"] != count or stream.read(1):  # reading to the end checks gzip's own sum
                    raise ValueError
                return
            yield entry
    raise EOFError


def _refuse_oversized(name: str, file: Path) -> None:
    """Measured before anything is kept, since a small file can unpack to one enormous line."""
    with gzip.open(file, "rb") as stream:
        while stream.read(1 << 20):
            if stream.tell() > _MAX_BYTES:
                raise GateError(
                    f"{name} unpacks to more than the limit of 1 GiB", "Lower evidence.retention_days where it is made."
                )


def _record(db: sqlite3.Connection, entry: dict[str, Any]) -> bool:
    details = entry["details"] and _bytes(entry["details"])
    record, comparison = records.parse(entry["summary"]), records.unpack(details).comparison if details else None
    if not (fits(record, Record) and fits(comparison, Comparison | None) and record.argv):
        raise ValueError
    return records.insert(db, replace(record, imported=True), details)


def _source(db: sqlite3.Connection, entry: dict[str, Any]) -> bool:
    return (
        db.execute("INSERT OR IGNORE INTO sources VALUES (?, ?)", (entry["blob"], _bytes(entry["content"]))).rowcount
        > 0
    )


def _trace(db: sqlite3.Connection, entry: dict[str, Any]) -> bool:
    summary = _bytes(entry["summary"])
    if db.execute(
        "SELECT 1 FROM recordings WHERE uid = ? OR (uid IS NULL AND summary = ?)", (entry["uid"], summary)
    ).fetchone():
        return False
    json.loads(zlib.decompress(summary))
    row = entry["command"], entry["tree"], int(entry["tests"]), float(entry["used"]), summary, entry["uid"]
    number = db.execute("INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
    db.executemany(
        "INSERT INTO touches VALUES (?, ?, ?)", [(number, *map(_bytes, touch)) for touch in entry["touches"]]
    )
    db.executemany("INSERT INTO recorded_sources VALUES (?, ?)", [(number, blob) for blob in entry["sources"]])
    return True


def _override(db: sqlite3.Connection, entry: dict[str, Any]) -> bool:
    row = float(entry["at"]), json.dumps(dict(entry["entry"]))
    if not fits(row[0], float) or "at" in entry["entry"]:
        raise ValueError
    known = db.execute("SELECT 1 FROM overrides WHERE at = ? AND entry = ?", row).fetchone()
    return not known and db.execute("INSERT INTO overrides (at, entry) VALUES (?, ?)", row).rowcount > 0


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _bytes(text: str) -> bytes:
    return base64.b64decode(text, validate=True)


_TAKERS = {"record": _record, "source": _source, "trace": _trace, "override": _override}
