"""The ledger under concurrent writers, kills, a full disk and damage."""

import gzip
import json
import os
import random
import resource
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from harness import BREAK, HARMLESS

from gate.errors import GateError
from gate.ledger import exchange, journal, records
from gate.model.config import Evidence
from gate.render import evidence as listing
from gate.render.style import Style

SCHEMA_1 = """
CREATE TABLE recordings (id INTEGER PRIMARY KEY AUTOINCREMENT, command TEXT NOT NULL, tree TEXT NOT NULL,
    tests INTEGER NOT NULL, used REAL NOT NULL, summary BLOB NOT NULL);
CREATE TABLE touches (recording INTEGER NOT NULL, path BLOB NOT NULL, functions BLOB NOT NULL,
    PRIMARY KEY (recording, path));
CREATE TABLE sources (blob TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE recorded_sources (recording INTEGER NOT NULL, blob TEXT NOT NULL, PRIMARY KEY (recording, blob))
    WITHOUT ROWID;
PRAGMA user_version = 1;
"""
# Adds records for as long as it is asked to, and prints each one's id once it is kept.
WRITER = """
import os, sys, time
from pathlib import Path
from gate.ledger import records
from gate.model.config import Evidence
from gate.model.record import Details, Record
from gate.model.results import Case, Outcome, Results
for number in range(int(sys.argv[2])):
    results = Results({os.urandom(40).hex(): Case(Outcome.PASSED) for _ in range(200)})
    record = Record(os.urandom(8).hex(), "run", "command", ("x",), "", time.time(), time.time(), 0, "t", "t")
    records.add(Path(sys.argv[1]), [(record, Details(results))], Evidence())
    print(record.id, flush=True)
"""


def writer(folder, count, **how):
    return subprocess.Popen(
        [sys.executable, "-c", WRITER, folder, str(count)], stdout=subprocess.PIPE, text=True, **how
    )


def whole(folder):
    """The ids of the records, each of which must read back in full."""
    found = records.read(folder)
    assert all(len(records.details(folder, record).results.cases) == 200 for record in found)
    with closing(sqlite3.connect(folder / "ledger.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return {record.id for record in found}


@pytest.mark.slow
def test_sixteen_writers_lose_nothing(tmp_path):
    acknowledged = [
        name for process in [writer(tmp_path, 10) for _ in range(16)] for name in process.communicate()[0].split()
    ]
    assert whole(tmp_path) == set(acknowledged) and len(acknowledged) == 160


def test_sixteen_gates_starting_on_a_new_repository(project):
    project.library()
    with ThreadPoolExecutor(16) as pool:
        assert {done.err for done in pool.map(lambda n: project.gate("run", "--", "echo", n).exits(0), range(16))} == {
            ""
        }
    assert len(records.read(project.root / ".gate")) == 16


@pytest.mark.slow
def test_kills_at_random_moments_lose_nothing_that_was_acknowledged(tmp_path):
    rng, acknowledged = random.Random(1), set()
    for _ in range(12):
        with writer(tmp_path, 10**6) as process:
            acknowledged.add(process.stdout.readline().strip())
            time.sleep(rng.random() / 20)
            process.kill()
            acknowledged.update(process.stdout.read().split())
        assert whole(tmp_path) >= acknowledged


def test_a_full_disk_keeps_what_is_there_and_the_commands_status(project):
    """No file may grow past the ledger's present size."""
    folder = project.library().root / ".gate"
    project.gate("plan").exits(0)
    acknowledged = set(writer(folder, 30).communicate()[0].split())
    size = (folder / "ledger.db").stat().st_size
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)), "stderr": subprocess.PIPE}
    argv = [sys.executable, "-m", "gate", "run", "--", "sh", "-c", "exit 5", "x" * 100_000]
    done = subprocess.run(argv, cwd=project.root, env=project.env, text=True, **full)
    assert done.returncode == 5 and "not recorded" in done.stderr and "disk" in done.stderr
    assert whole(folder) == acknowledged


@pytest.mark.parametrize("damage", ["corrupt", "newer"])
def test_a_ledger_that_cannot_be_used_is_named_and_left_alone(project, damage):
    project.library().edit(*HARMLESS).check(exits=0)
    project.gate("evidence", "export", project.home / "good").exits(0)
    file = project.root / ".gate/ledger.db"
    if damage == "newer":
        with closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA user_version = 99")
    else:
        file.write_bytes(os.urandom(100) + file.read_bytes()[100:])
    before = file.read_bytes()
    for args in (["list"], ["export", project.home / "good"], ["import", project.home / "good"]):
        assert ".gate/ledger.db: " in project.gate("evidence", *args).exits(2).err
    assert "ledger.db" in project.gate("run", "--", "true").exits(0).err
    assert "ledger.db" in project.gate("check").exits(0).out + project.gate("check", "--no-run").exits(3).out
    assert file.read_bytes() == before and gzip.decompress((project.home / "good").read_bytes())


def test_a_damaged_export_imports_nothing(project, tmp_path):
    project.library().edit(*HARMLESS).check("--override", "unused", exits=0)
    good, bad, target = tmp_path / "good", tmp_path / "bad", tmp_path / "target"
    project.gate("evidence", "export", good).exits(0)
    target.mkdir()
    content, rng = good.read_bytes(), random.Random(1)
    lines = gzip.decompress(content).splitlines(keepends=True)
    cut = [content[: rng.randrange(len(content))] for _ in range(20)]
    flipped = [
        content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :]
        for at in rng.sample(range(60, len(content) - 16), 20)
    ]
    edited = [
        b"".join(lines[:-1]),
        b"".join(lines[:1] + lines[2:]),
        b"[]\n",
        json.dumps({"format": "gate-evidence", "schema": 2}).encode(),
    ]
    for damaged in [*cut, *flipped, *map(gzip.compress, edited), b"text"]:
        bad.write_bytes(damaged)
        with pytest.raises(GateError, match=r"^bad\b"):
            exchange.take_in(target, [("good", good), ("bad", bad)], Evidence())
        assert records.read(target) == [] and bad.read_bytes() == damaged
    assert [exchange.take_in(target, [("good", good)], Evidence()).total() > 0 for _ in range(2)] == [True, False]


def test_an_export_with_a_value_of_the_wrong_kind_is_refused_or_harmless(project, tmp_path):
    project.library().edit(*BREAK).check("--override", "for now", exits=0)
    project.gate("evidence", "export", tmp_path / "good").exits(0)
    entries = list(map(json.loads, gzip.decompress((tmp_path / "good").read_bytes()).splitlines()))
    record, override = (
        next(entry for entry in entries if entry.get("kind") == kind) for kind in ("record", "override")
    )
    summary, refused = json.loads(record["summary"]), 0
    odd = [None, 1e300, -(10**30), "text", [1], [["a"]], {"a": []}, []]
    changed = [record | {"summary": json.dumps(summary | {key: value})} for key in summary for value in odd]
    for number, entry in enumerate([*changed, *(override | {key: value} for key in ("at", "entry") for value in odd)]):
        (target := tmp_path / f"target{number}").mkdir()
        lines = [entries[0], entry, {"kind": "end", "entries": 1}]
        (target / "file").write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))
        try:
            exchange.take_in(target, [("file", target / "file")], Evidence())
        except GateError:
            refused += 1
        found, overrides = [(record, True) for record in records.read(target)], journal.overrides(target)
        assert listing.as_json("", found, overrides) and listing.as_text(found, overrides, Style())
    assert len(changed) / 2 < refused < len(changed)


def test_old_records_are_pruned(project):
    project.library().gate("run", "--", "echo", "old").exits(0)
    with closing(sqlite3.connect(project.root / ".gate/ledger.db")) as db, db:
        db.execute("UPDATE records SET ended = ended - 31 * 86400")
    project.gate("run", "--", "echo", "new").exits(0)
    assert [record.argv for record in records.read(project.root / ".gate")] == [("echo", "new")]


def test_a_ledger_of_the_first_schema_keeps_its_traces(project):
    project.library().check("--all", exits=0)
    file = project.root / ".gate/ledger.db"
    newer = file.rename(project.home / "newer.db")
    with closing(sqlite3.connect(file)) as db:
        db.executescript(SCHEMA_1)
        db.execute("ATTACH ? AS newer", (str(newer),))
        db.execute("INSERT INTO recordings SELECT id, command, tree, tests, used, summary FROM newer.recordings")
        for table in ("touches", "sources", "recorded_sources"):
            db.execute(f"INSERT INTO {table} SELECT * FROM newer.{table}")
        db.commit()
    assert project.edit(*HARMLESS).check(exits=0)["tests"]["ran"] == 1
    assert len(records.read(file.parent)) == 1
