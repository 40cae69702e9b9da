"""Recordings: each run's trace, with the tree that it ran on.

Touches are stored by path, so that a plan reads only the rows of the files that differ. A recording also keeps the
source of the modules that it loaded, and so needs nothing from git: it is as good in another checkout.
"""

import json
import os
import sqlite3
import sys
import threading
import time
import zlib
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.ledger import ledger
from gate.model.trace import MODULE, Interpreter, Touch, Trace

_MOST_SHARDS = 256


@dataclass(frozen=True)
class Recording:
    trace: Trace
    tree: str
    files: Mapping[str, str]  # the tree's
    ignored: Mapping[str, str]  # files outside it that were touched, with their digests
    excluded: frozenset[str]  # test files that the run did not collect
    environment: str
    number: int = 0


class Traces:
    """A ledger that cannot be used is left as it is. `problem` then says why, and no trace is known."""

    def __init__(self, folder: Path | None) -> None:
        self.problem: str | None = None
        self._folder = folder
        self._db: sqlite3.Connection | None = None
        self._lock = threading.RLock()
        self._read: dict[int, Recording] = {}

    def recordings(self, command: str, preferred_tree: str) -> Iterator[Recording]:
        query = "SELECT id, tree FROM recordings WHERE command = ? ORDER BY tree = ? DESC, tests DESC, id DESC"
        for number, tree in self._rows(query, command, preferred_tree):
            if found := self._recording(number, tree):
                yield found

    def named(self, uid: str) -> Recording | None:
        found = self._rows("SELECT id, tree FROM recordings WHERE uid = ?", uid)
        return self._recording(*found[0]) if found else None

    def source(self, blob: str) -> bytes | None:
        with self._guard():
            for (content,) in self._rows("SELECT content FROM sources WHERE blob = ?", blob):
                return zlib.decompress(content)
        return None

    def add(
        self, command: str, recording: Recording, read: Callable[[Iterable[str]], Mapping[str, bytes]], keep: int
    ) -> str | None:
        """Returns the name that it has in any ledger."""
        trace, uid = recording.trace, os.urandom(16).hex()
        summary = {
            "tests": trace.tests,
            "incomplete": [at for at in range(len(trace.tests)) if at not in trace.complete],
            "fixtures": trace.fixtures,
            "unsettled": trace.unsettled,
            "python": trace.interpreter.version,
            "sites": trace.interpreter.sites,
            "files": recording.files,
            "ignored": recording.ignored,
            "excluded": sorted(recording.excluded),
            "environment": recording.environment,
            "spawns": list(trace.spawns.items()),
        }
        loaded = (path for path, touches in trace.touches.items() if MODULE in touches or max(touches) >= 0)
        blobs = {recording.files[path] for path in loaded if path in recording.files}
        with self._transaction() as db:
            if db is None:
                return None
            row = (
                command,
                recording.tree,
                len(trace.complete),
                time.time(),
                zlib.compress(json.dumps(summary).encode(), 1),
                uid,
            )
            number = db.execute("INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
            rows = ((number, os.fsencode(path), _pack(touches)) for path, touches in trace.touches.items())
            db.executemany("INSERT INTO touches VALUES (?, ?, ?)", rows)
            db.executemany("INSERT INTO recorded_sources VALUES (?, ?)", ((number, blob) for blob in blobs))
            sources = read(blobs - {blob for (blob,) in db.execute("SELECT blob FROM sources")})
            db.executemany("INSERT INTO sources VALUES (?, ?)", ((b, zlib.compress(s, 1)) for b, s in sources.items()))
            _prune(db, command, keep, recording.tree)
        return None if self.problem else uid

    def mark_used(self, numbers: Collection[int]) -> None:
        with self._transaction() as db:
            if db is not None:
                db.executemany("UPDATE recordings SET used = ? WHERE id = ?", ((time.time(), one) for one in numbers))

    def close(self) -> None:
        if self._db:
            self._db.close()

    def _recording(self, number: int, tree: str) -> Recording | None:
        with self._guard():
            if number not in self._read:
                for (packed,) in self._rows("SELECT summary FROM recordings WHERE id = ?", number):
                    self._read[number] = self._unpack(number, tree, json.loads(zlib.decompress(packed)))
        return self._read.get(number)

    def _unpack(self, number: int, tree: str, summary: dict[str, Any]) -> Recording:
        tests = summary["tests"]
        interpreter = Interpreter(tuple(summary["python"]), tuple(summary["sites"]))
        complete = frozenset(range(len(tests))).difference(summary["incomplete"])
        trace = Trace(
            tests,
            complete,
            summary["fixtures"],
            summary["unsettled"],
            interpreter,
            _Touches(self, number),
            dict(summary.get("spawns", ())),
        )
        excluded = frozenset(summary["excluded"])
        return Recording(trace, tree, summary["files"], summary["ignored"], excluded, summary["environment"], number)

    def _touches(self, number: int, path: str) -> dict[int, Touch] | None:
        """Asked in one statement with whether the recording is still there: another gate may prune it meanwhile."""
        query = "SELECT functions FROM recordings LEFT JOIN touches ON recording = id AND path = ? WHERE id = ?"
        with self._guard():
            for (packed,) in self._rows(query, os.fsencode(path), number):
                return _unpack_touches(packed) if packed else None
        raise Lost

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._guard():
            db = self._open(create=False)
            return db.execute(query, values).fetchall() if db else []
        return []

    def _open(self, create: bool) -> sqlite3.Connection | None:
        if self._db is None and self._folder and not self.problem and (create or (self._folder / ledger.NAME).exists()):
            self._db = ledger.connect(self._folder)
        return None if self.problem else self._db

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection | None]:
        db = None
        with self._guard():
            db = self._open(create=True)
            if db:
                db.execute("BEGIN IMMEDIATE")
        if db is None or self.problem:
            yield None
            return
        with self._guard(), db:
            yield db

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, zlib.error, ValueError, KeyError) as error:
                self.problem = str(error)


class Lost(Exception):
    """A recording could not be read to its end, so it vouches for nothing."""


class _Touches(Mapping[str, Mapping[int, Touch]]):
    def __init__(self, traces: Traces, number: int) -> None:
        self._traces, self._number = traces, number
        self._read: dict[str, dict[int, Touch] | None] = {}

    def __getitem__(self, path: str) -> Mapping[int, Touch]:
        if path not in self._read:
            self._read[path] = self._traces._touches(self._number, path)
        if (found := self._read[path]) is None:
            raise KeyError(path)
        return found

    def __iter__(self) -> Iterator[str]:
        rows = self._traces._rows("SELECT path FROM touches WHERE recording = ?", self._number)
        return (os.fsdecode(path) for (path,) in rows)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _pack(touches: Mapping[int, Touch]) -> bytes:
    """A line of JSON that lists [line, count, scopes], then the tests' numbers as little-endian 32-bit words."""
    index = [[line, len(touch.tests), touch.scopes] for line, touch in touches.items()]
    numbers = array("I", b"".join(touch.tests.tobytes() for touch in touches.values()))
    if sys.byteorder == "big":
        numbers.byteswap()
    return zlib.compress(json.dumps(index).encode() + b"\n" + numbers.tobytes(), 1)


def _unpack_touches(packed: bytes) -> dict[int, Touch]:
    index, _, rest = zlib.decompress(packed).partition(b"\n")
    numbers, at, touches = array("I", rest), 0, {}
    if sys.byteorder == "big":
        numbers.byteswap()
    for line, count, scopes in json.loads(index):
        touches[line] = Touch(numbers[at : at + count], tuple(scopes))
        at += count
    return touches


def _prune(db: sqlite3.Connection, command: str, keep: int, tree: str) -> None:
    """Those of the tree at hand are spared while they are its records' traces: shards may have made many."""
    query = "SELECT id, uid FROM recordings WHERE command = ? ORDER BY used DESC LIMIT -1 OFFSET ?"
    summaries = db.execute(
        "SELECT summary FROM records WHERE tree = ? ORDER BY ended DESC LIMIT ?", (tree, _MOST_SHARDS)
    )
    needed = {json.loads(summary).get("recording") for (summary,) in summaries} - {None}
    old = [(number,) for number, uid in db.execute(query, (command, keep)).fetchall() if uid not in needed]
    for table, column in (("recordings", "id"), ("touches", "recording"), ("recorded_sources", "recording")):
        db.executemany(f"DELETE FROM {table} WHERE {column} = ?", old)
    if old:
        db.execute("DELETE FROM sources WHERE blob NOT IN (SELECT blob FROM recorded_sources)")
