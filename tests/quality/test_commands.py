"""gate quality, through its command line."""

import csv
import io
import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from harness import responses, validator

DAY = 86400


def response(name, age=0, **more):
    stamp = int((time.time() - age) * 1000)
    return {"id": name, "session_id": "s1", "model_id": "m1", "provider_id": "p", "timestamp": stamp} | more


def record(project, *records):
    return project.call("quality", "record", stdin="\n".join(map(json.dumps, records)))


def stats(project, *args):
    document = json.loads(project.call("quality", "stats", "--format", "json", *args).exits(0).out)
    validator("quality-stats").validate(document)
    return document


@pytest.fixture
def empty(project):
    return project.start({"a.txt": ""})


def test_the_window_is_the_responses_before_it_whatever_the_order_of_the_file(empty):
    empty.write({"gate.yaml": "quality: {regression: {window_size: 2}}\n"})
    done = record(empty, *(response(f"r{age}", age, error=age < 4) for age in range(1, 7))).exits(0)
    assert [row["severity"] for row in responses(empty)] == [None, None, None, "moderate", "moderate", None]
    assert done.out.count("Quality regression, moderate") == 2


def test_recording_again_keeps_feedback_and_replaces_the_regression(empty):
    record(empty, response("good", 9), response("r", 5, test_regressions=2)).exits(0)
    assert "the user asked again" in empty.call("quality", "feedback", "r", "redo").exits(0).out
    stamp = responses(empty)[1]["timestamp"]
    record(empty, response("r") | {"timestamp": None}).exits(0)
    row = responses(empty)[1]
    assert (row["correctness_score"], row["feedback_score"], row["timestamp"], row["severity"]) == (
        100,
        50,
        stamp,
        "moderate",
    )
    with closing(sqlite3.connect(empty.root / ".gate/quality.db")) as db:
        assert db.execute("SELECT response_id, component FROM regressions").fetchall() == [("r", "feedback")]


def test_the_views(empty):
    assert "No response" in empty.call("quality", "stats").exits(0).out
    olds = [response(f"old{n}", 9 * DAY + n, session_id="s0") for n in range(4)]
    news = [response(f"new{n}", 9 - n, test_regressions=n) for n in range(4)]
    record(empty, *olds, *news, response("other", 20, model_id="m2"), response("ancient", 40 * DAY)).exits(0)
    summary = stats(empty)["summary"]
    assert (summary["count"], summary["week"]["change"], summary["latest_session"]["session_id"]) == (9, -30, "s1")
    assert [(model["model_id"], model["count"], model["trend"]["change"]) for model in summary["models"]] == [
        ("m1", 8, -37.5),
        ("m2", 1, None),
    ]
    assert [entry["id"] for entry in summary["regressions"]] == ["new3", "new2", "new1"]
    model = stats(empty, "--model", "m1", "--days", "2")["model"]
    assert [model[name] for name in ("min", "q1", "median", "q3", "max", "mean")] == [25, 43.75, 62.5, 81.25, 100, 62.5]
    assert [(trend["days"], trend["count"]) for trend in model["trends"]] == [(7, 4), (30, 8)]
    assert len(stats(empty, "--session", "s0")["session"]["responses"]) == 4
    assert "↓ -30.0 on last week" in empty.call("quality", "stats").out
    assert "3 test regressions" in empty.call("quality", "stats", "--session", "s1", "--format", "markdown").out
    assert "did you mean 'm1'" in empty.call("quality", "stats", "--model", "m11").exits(2).err


def test_the_weeks_trend_counts_a_model_that_is_no_longer_shown(empty):
    record(empty, response("old", 9 * DAY, model_id="retired"), response("new", 5, test_regressions=2)).exits(0)
    summary = stats(empty, "--days", "2")["summary"]
    assert ([model["model_id"] for model in summary["models"]], summary["week"]["change"]) == (["m1"], -50)


def test_names_stay_text_everywhere(empty):
    name = '=cmd|<script>\x1b[31m\n::error::\ud800"'
    record(empty, response("a", 5), response(name, model_id=name, session_id=name, error=True)).exits(0)
    text = empty.call("quality", "stats", "--html", "out/page.html").exits(0).out
    page, log = ((empty.root / file).read_text() for file in ("out/page.html", ".gate/quality.log"))
    assert "<script>" not in page and "<svg" in page and "\x1b" not in text + log and "\n::" not in text + log
    row = list(csv.DictReader(io.StringIO(empty.call("quality", "stats", "--export", "csv").out)))[1]
    assert row["id"].startswith("'=cmd") and row["severity"] == "moderate"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tool": {}}, "did you mean 'tools'"),
        ({"tools": {"ok": -1}}, "tools.ok must be a number"),
        ({"tokens_input": 1.5}, "whole number"),
        ({"cost": "1"}, "cost must be a number"),
        ({"error": "false"}, "true or false"),
        ({"timestamp": 1_790_000_000}, "epoch milliseconds"),
        ({"timestamp": "last week"}, "ISO 8601"),
        ({"diagnostics": {"after": {}}}, "both before and after"),
        ({"model_id": []}, "model_id must be text"),
    ],
)
def test_one_mistake_refuses_the_whole_file(empty, change, message):
    done = record(empty, response("fine"), response("bad") | change).exits(2)
    assert "record 2" in done.err and message in done.err
    assert responses(empty) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_an_editor_saves_it(empty, encoding):
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S+02:00", time.gmtime(now := int(time.time())))
    text = json.dumps([response("é", timestamp=stamp)], indent=2, ensure_ascii=False).replace("\n", "\r\n")
    empty.write({"r.json": text.encode(encoding)}).call("quality", "record", "r.json").exits(0)
    assert [(row["id"], row["timestamp"]) for row in responses(empty)] == [("é", (now - 7200) * 1000)]


def test_retention_applies_when_the_database_is_opened(empty):
    record(empty, response("a", 9 * DAY), response("b", 8 * DAY, error=True), response("c")).exits(0)
    assert [row["id"] for row in responses(empty.write({"gate.yaml": "quality: {retention_days: 5}\n"}))] == ["c"]
    with closing(sqlite3.connect(empty.root / ".gate/quality.db")) as db:
        assert db.execute("SELECT count(*) FROM regressions").fetchone() == (0,)


@pytest.mark.parametrize(("level", "words"), [("minimal", []), ("normal", ["correctness", "ALERT"]), ("verbose", ["correctness", "ALERT", "tools_ok"])])  # fmt: skip
def test_the_levels_of_the_log(empty, level, words):
    record(
        empty.write({"gate.yaml": f"quality: {{log_level: {level}}}\n"}), response("a", 5), response("b", error=True)
    ).exits(0)
    log = (empty.root / ".gate/quality.log").read_text()
    assert (
        "score=70.0 model=m1" in log and [word for word in ("correctness", "ALERT", "tools_ok") if word in log] == words
    )


def test_the_log_rotates_and_files_outside_gates_folder_stay_out_of_the_change(empty):
    base = empty.commit({"gate.yaml": "quality: {log_path: var/q.log, db_path: var/q.db, log_bytes: 300}\n"})
    record(empty, *(response(f"r{n}", 99 - n) for n in range(40))).exits(0)
    logs = sorted((empty.root / "var").glob("q.log*"))
    assert [file.name for file in logs] == ["q.log", "q.log.1", "q.log.2", "q.log.3"]
    assert all(file.stat().st_size <= 300 for file in logs) and "id=r39" in logs[0].read_text()
    assert empty.ask("plan", "--base", base)["changes"] == []


def test_switched_off_it_stores_nothing(empty):
    assert (
        "enabled is false"
        in record(empty.write({"gate.yaml": "quality: {enabled: false}\n"}), response("a")).exits(0).out
    )
    assert not list((empty.root / ".gate").glob("quality*"))


def test_concurrent_writers_lose_nothing(empty):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: record(empty, *(response(f"{n}-{m}") for m in range(5))).exits(0), range(6)))
    assert len(responses(empty)) == 30


@pytest.mark.parametrize("damage", ["corrupt", "newer"])
def test_a_corrupt_or_newer_database_is_left_as_it_was(empty, damage):
    record(empty, response("a")).exits(0)
    file = empty.root / ".gate/quality.db"
    if damage == "corrupt":
        file.write_bytes(b"not a database" * 100)
    else:
        with closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA user_version = 99")
    before = file.read_bytes()
    assert "left as it was" in record(empty, response("b")).exits(2).err
    assert file.read_bytes() == before
