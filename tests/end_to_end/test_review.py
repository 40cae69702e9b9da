"""gate review and gate flip through the command line, and what the ledger keeps of them."""

import json
import random
import sqlite3
import sys
from contextlib import closing

import pytest
from harness import ADD, BREAK, HARMLESS, OLD, OLD_FAILURE, validator

from gate.ledger import database, ledger

HERE = {"title": "odd", "file": "lib/sums.py", "line": 2}


def written(project, findings, name="findings.json"):
    validator("findings").validate(findings)
    (project.home / name).write_text(json.dumps(findings))
    return project.home / name


@pytest.mark.parametrize(
    ("finding", "headline"),
    [
        (HERE, "new_high_in_diff"),
        (HERE | {"line": 1}, "observations"),
        (HERE | {"line": "1-3"}, "new_high_in_diff"),
        (HERE | {"class": "Taste"}, "observations"),
        (HERE | {"class": "taste", "severity": "P0"}, "new_high_in_diff"),
        (HERE | {"class": "legacy", "severity": "blocker"}, "pre_existing"),
        (HERE | {"class": "regression", "status": " Dismissed"}, None),
        ({"message": "worse", "class": "regressed", "severity": "praise"}, "regressions"),
    ],
)
def test_classes(project, finding, headline):
    blocks = headline in ("regressions", "new_high_in_diff")
    report = project.library().edit(*HARMLESS).ask("review", written(project, [finding]), exits=int(blocks))
    assert [name for name, count in report["headline"].items() if count] == [headline] * bool(headline)


def test_a_baseline_follows_renames_and_moved_lines(project):
    project.library({"lib/old.py": "import os\n" + "A = 1\n" * 20 + "print(id == None)\n"})

    def ruff(name, form):
        out = project.run("ruff", "check", "--no-cache", "--select", "F401,E711", "--output-format", form, "lib").out
        (project.home / name).write_text(out)
        return project.home / name

    before = ruff("before", "full")
    project.git("mv", "lib/old.py", "lib/new.py")
    project.edit("lib/new.py", "import os\n", "print(len == None)\n")
    for form in ("json", "sarif", "json-lines", "concise"):
        report = project.ask("review", ruff("after", form), "--baseline", before, exits=1)
        assert [(finding["cell"], finding["line"]) for finding in report["findings"]] == [
            ("new", 1),
            ("unchanged", 22),
        ], form
        assert report["fixed_findings"] == 1


def test_a_deletion_is_in_the_diff_at_the_lines_around_it(project):
    project.library().edit("lib/sums.py", "\n\n\n", "\n")
    findings = project.ask("review", written(project, [HERE | {"line": line} for line in (1, 2, 3, 4)]), exits=1)[
        "findings"
    ]
    assert [finding["line"] for finding in findings if finding["in_diff"]] == [2, 3]


def test_a_tool_that_stopped_early_does_not_pass(project):
    project.library({"lib/bad.py": "def broken(:\n"}).write(
        {"out": project.run("mypy", "--cache-dir=/dev/null", "lib").out}
    )
    assert project.ask("review", "out", "--baseline", "out", exits=3)["findings"][0]["cell"] == "incomplete"


def test_a_tool_is_added_by_a_pattern(project):
    settings = r"findings: {formats: {ours: {match: 'BAD (?P<path>\S+)@(?P<line>\d+) (?P<message>.*)'}}}"
    project.library({"gate.yaml": settings}).edit(*HARMLESS).write({"out.txt": "BAD lib/sums.py@2 swapped\n"})
    assert project.ask("review", "out.txt", exits=1)["findings"][0]["tool"] == "ours"
    assert [change["path"] for change in project.ask("plan")["changes"]] == ["lib/sums.py"]


@pytest.mark.parametrize(
    "content", ["", "{}", '{"findings": [{"title": "a"', '[{"line": 1}]', "hello\n", '{"runs": [{"results": null}]}']
)
def test_bad_findings_stop_a_check_before_it_runs(project, content):
    done = project.library().write({"f.json": content}).gate("check", "--all", "--findings", "f.json").exits(2)
    assert done.err.startswith("gate: f.json: ")


def test_findings_join_a_check(project):
    report = project.library().edit(*BREAK).check("--findings", written(project, [HERE]), exits=1)
    assert report["headline"] == {"regressions": 1, "new_high_in_diff": 1, "pre_existing": 0, "observations": 0}


def test_rules_see_the_changes_kind(project):
    project.library({"gate.yaml": "rules: {any: {when: {change: source-local}, then: block}}"}).edit(*HARMLESS)
    assert project.ask("review", written(project, [HERE | {"class": "nit"}]), exits=1)["findings"][0]["rule"] == "any"


def test_debt_keeps_its_first_date_and_goes_when_fixed(project):
    def debt():
        document = json.loads(project.call("review", "--debt", "--format", "json").exits(0).out)
        validator("review-debt").validate(document)
        return {item["subject"]: item for item in document["debt"]}

    project.library(OLD_FAILURE).edit(*HARMLESS).check(
        "--findings", written(project, [HERE | {"class": "debt"}]), exits=0
    )
    with closing(sqlite3.connect(project.root / ".gate/ledger.db")) as db, db:
        db.execute("UPDATE debt SET first_seen = 0, last_seen = 0")
    old = written(project, [HERE | {"class": "debt", "line": 5}])
    project.call("review", old).exits(0)
    assert debt().keys() == {OLD, "odd"}
    assert (
        debt()["odd"]["first_seen"] == debt()[OLD]["last_seen"] == "1970-01-01T00:00:00Z" != debt()["odd"]["last_seen"]
    )
    project.call("review", written(project, [], "none.json"), "--baseline", old).exits(0)
    assert OLD in (listing := project.call("review", "--debt").out) and "odd" not in listing


def test_an_override_is_recorded_in_a_ledger_of_the_first_schema(project):
    project.library().edit(*BREAK).write({".gate/.gitignore": "*"})
    with closing(database.connect(project.root / ".gate/ledger.db", ledger._MIGRATIONS[:1])) as db:
        db.execute("INSERT INTO sources VALUES ('kept', 'x')")
    project.check("--override", "agreed with the team", exits=0)
    with closing(sqlite3.connect(project.root / ".gate/ledger.db")) as db:
        (entry,) = [json.loads(row[0]) for row in db.execute("SELECT entry FROM overrides")]
    assert (entry["who"], entry["reason"], entry["verdict"]) == (
        "test <test@example.invalid>",
        "agreed with the team",
        "block",
    )
    assert [finding["subject"] for finding in entry["findings"]] == [ADD]


def test_a_damaged_ledger_warns_and_is_left_alone(project):
    project.library().edit(*HARMLESS).write({".gate/ledger.db": "not a database" * 20})
    assert "are not kept" in project.call("review", written(project, [HERE | {"class": "debt"}])).exits(0).out
    assert "ledger.db" in project.call("review", "--debt").exits(2).err
    assert (project.root / ".gate/ledger.db").read_text() == "not a database" * 20


def test_the_briefs_example_is_a_finding_that_blocks(project):
    document = json.loads(project.library().edit(*HARMLESS).call("review", "--brief", "--format", "json").exits(0).out)
    validator("review-brief").validate(document)
    assert project.base in document["brief"] and "`lib/sums.py` (modified)" in document["brief"]
    example = json.loads(document["brief"].split("```")[1].removeprefix("json"))
    assert project.ask("review", written(project, example), exits=1)["findings"][0]["base"] == project.base


def test_flip_on_real_pytest_from_a_folder_and_from_stdin(project):
    def pytest_report(name, *files):
        project.run(sys.executable, "-B", "-m", "pytest", f"--junitxml={project.home / name}", *files)
        return project.home / name

    project.library()
    pytest_report("before/a.xml", "tests/test_sums.py")
    pytest_report("before/deep/b.xml", "tests/test_words.py")
    project.edit(*BREAK)
    after = pytest_report("after.xml")
    done = project.run("sh", "-c", f'cat "{after}" | "{sys.executable}" -P -m gate flip "$HOME/before" - --format json')
    report = json.loads(done.exits(1).out)
    validator("flip").validate(report)
    assert (report["counts"]["held"], report["findings"][0]["path"]) == (2, "tests/test_sums.py")


def test_outside_a_repository(project):
    lines = [f"a.py:{number}:1: E{number} text" for number in range(1, 9)]
    project.write(
        {"before": "\n".join(lines[1:]), "after": "\n".join(random.Random(1).sample(lines, 8)), "p.json": '{"a": true}'}
    )
    assert project.ask("review", "after", "--baseline", "before", exits=1)["headline"]["pre_existing"] == 7
    assert "not in a git working tree" in project.call("review", "after").exits(2).err
    project.write({"gate.yaml": "overrides: {flag: false}"}).call("flip", "p.json", "p.json", "--override", "x").exits(
        2
    )
    assert not (project.root / ".gate").exists()
