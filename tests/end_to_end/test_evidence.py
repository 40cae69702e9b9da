"""Records, their reuse, and shards."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

import pytest
from harness import ADD, ADD_SOURCE, BREAK, HARMLESS, LIBRARY, OLD, OLD_FAILURE, cells, checkout, stopping, validator

PYTEST = ["python", "-m", "pytest"]
SCRIPT = {"gate.yaml": "commands: {it: {kind: test, run: sh it.sh}}", "it.sh": "true", ".gitignore": ".env\n"}
TOOL = {
    "pyproject.toml": LIBRARY["pyproject.toml"] + '[project.scripts]\ntool = "lib.sums:add"\n',
}


def records(project):
    document = json.loads(project.gate("evidence", "list", "--format", "json").exits(0).out)
    validator("evidence").validate(document)
    return document["records"]


def test_run_passes_everything_through(project):
    project.library()
    done = project.run(
        "sh", "-c", f"""echo in | '{sys.executable}' -P -m gate run -- sh -c 'cat; echo err >&2; exit 7'"""
    )
    assert (done.code, done.out, done.err) == (7, "in\n", "err\n")
    (record,) = records(project)
    assert (record["exit_code"], record["fresh"], record["stdout_sha256"]) == (
        7,
        True,
        hashlib.sha256(b"in\n").hexdigest(),
    )
    assert [project.gate("run", "--", *argv).code for argv in (["no-such-program"], ["sh", "-c", "kill -9 $$"])] == [
        127,
        137,
    ]


def test_run_leaves_pytests_options_alone(project):
    project.library({"tests/test_a.py": "def test_a(): assert 0"})
    assert "stopping after 1" in project.gate("run", "--", *PYTEST, "-x").exits(1).out
    assert "TOTAL" in project.gate("run", "--", *PYTEST, "--cov=lib").exits(1).out


@pytest.mark.parametrize(
    ("argv", "exits"),
    [
        (["env", "PYTHONPATH=.", "pytest", "-q"], 3),
        ([*PYTEST, "-q", "--junitxml=out.xml"], 0),
        ([*PYTEST, "tests/test_sums.py"], 0),
        ([*PYTEST, "-n", "2", "tests"], 0),
        ([*PYTEST, "tests/test_words.py"], 3),
        ([*PYTEST, "tests/test_sums.py::test_negate"], 3),
        ([*PYTEST, "--deselect", ADD], 3),
        ([*PYTEST, "--ignore", "tests/test_sums.py"], 3),
        ([*PYTEST, "--collect-only"], 3),
        (["env", "PYTEST_ADDOPTS=-k negate", *PYTEST], 3),
    ],
)
def test_what_a_run_stands_for(project, argv, exits):
    project.library().edit(*HARMLESS).gate("run", "--", *argv).exits(0)
    assert project.check("--no-run", exits=exits)["runs"] == []


def test_pytests_own_launcher_counts(project):
    project.library(settings='pythonpath = ["."]\n').edit(*HARMLESS).gate("run", "--", "pytest").exits(0)
    project.check("--no-run", exits=0)


def test_a_second_check_runs_nothing_and_keeps_every_finding(project):
    project.library(OLD_FAILURE | {"lib/old.py": "import os\n"}, "[tool.ruff]\n").edit(*BREAK).write(
        {"lib/old.py": "import os, re\n"}
    )
    first, second = project.check(exits=1), project.check(exits=1)
    assert first["findings"] == second["findings"] and cells(second) == {"regressed": [ADD], "still_failing": [OLD]}
    assert second["runs"] == [] and len(second["reused"]) == 2
    project.check("--max-regressions", "1", "--only", "test", exits=0)


def test_only_the_files_without_evidence_run(project):
    project.library().edit(*HARMLESS).check(exits=0)
    assert project.check("--all", exits=0)["tests"]["ran"] == 1
    project.check("--all", "--no-run", exits=0)


def test_what_traces_left_out_is_no_evidence_for_the_whole_suite(project):
    project.library().check("--all", exits=0)
    assert project.edit(*HARMLESS).check(exits=0)["tests"]["ran"] == 1
    assert (project.check(exits=0)["runs"], stopping(project.check("--all", "--no-run", exits=3))) == ([], ["stale"])


@pytest.mark.parametrize(
    "edit",
    [
        ("tests/test_sums.py", ADD_SOURCE, ""),
        ("tests/test_sums.py", "def test_add", "@__import__('pytest').mark.skip\ndef test_add"),
    ],
)
def test_a_passing_run_does_not_hide_a_silenced_test(project, edit):
    project.library().edit(*BREAK).edit(*edit).gate("run", "--", *PYTEST).exits(0)
    assert stopping(project.check("--no-run", exits=3)) == ["not_compared"]
    report = project.check(exits=1)
    assert (cells(report), report["tests"]["ran"]) == ({"silenced": [ADD]}, 0)
    project.check("--no-run", exits=1)


def test_failures_count_only_against_the_base_that_they_were_compared_with(project):
    project.library().edit(*BREAK).commit()
    project.edit("lib/sums.py", "-a", "0 - a").check("--base", "HEAD", exits=0)
    assert stopping(project.check("--no-run", exits=3)) == ["stale"]
    project.check(exits=1)
    project.gate("run", "--", *PYTEST).exits(1)
    project.check("--no-run", exits=1)


def test_a_later_narrow_failure_cancels_a_pass(project):
    test = "import os, lib.sums\ndef test_service(): assert not os.path.exists(os.environ['NOTES'])"
    project.library({"tests/test_service.py": test}).edit(*HARMLESS).check(exits=0)
    (project.home / "notes").touch()
    project.gate("run", "--", *PYTEST, "-k", "service").exits(1)
    project.check("--no-run", exits=3)


def test_another_environment_is_not_reused(project):
    test = "import os, lib.sums\ndef test_it(): os.getenv('MODE'); open('.env').close()"
    project.library({"tests/test_it.py": test, ".gitignore": ".env\n.venv\n__pycache__\n"}).venv().write({".env": ""})
    project.edit(*HARMLESS).check(exits=0)
    project.check("--no-run", exits=0, env={"UNRELATED": "1"})
    project.check("--no-run", exits=3, env={"MODE": "1"})
    project.write({".env": "changed"}).check("--no-run", exits=3)
    project.write({".env": ""}).check("--no-run", exits=0)
    (project.site / "new-1.0.dist-info").mkdir()
    assert "other packages" in project.gate("check", "--no-run").exits(3).out


def test_any_other_command_depends_on_every_variable_and_ignored_file(project):
    project.start(SCRIPT).write({"it.sh": ":", ".env": ""}).check(exits=0)
    assert project.check(exits=0)["runs"] == [] != project.check(exits=0, env={"ANY": "1"})["runs"]
    project.write({".env": "changed"}).check("--no-run", exits=3)


def test_a_run_that_edits_the_tree_is_no_evidence_and_hides_no_file(project):
    project.start(SCRIPT).write({"it.sh": "echo >> it.sh"}).gate("run", "--", "sh", "it.sh").exits(0)
    project.gate("run", "--", "touch", "new.py").exits(0)
    assert [record["fresh"] for record in records(project)] == [False, False]
    assert "new.py" in [change["path"] for change in project.check("--no-run", exits=3)["plan"]["changes"]]


def test_levels_and_a_tracked_folder(project):
    project.library({"gate.yaml": "evidence: {accept: [ci]}"}).edit(*HARMLESS).check(exits=0)
    assert "evidence.accept" in project.gate("check", "--no-run").exits(3).out
    project.check(exits=0, env={"CI": "true"})
    project.check("--no-run", exits=0)
    project.git("add", "-f", ".gate/.gitignore")
    assert "tracked" in project.gate("check", "--no-run").exits(3).out


def test_a_ci_report_is_another_environment_and_has_no_trace(project):
    sha, report = project.library(TOOL).edit(*HARMLESS).commit(), project.home / "junit.xml"
    project.run(*PYTEST, f"--junitxml={report}").exits(0)
    take = ["evidence", "import", "--report", report, "--commit", sha, "--exit-code", "0", "--", *PYTEST]
    assert [project.gate(*take).exits(0).out[:10] for _ in range(2)] == ["Imported 1", "Imported 0"]
    judged = project.check("--no-run", exits=3)
    assert (judged["unverifiable"], judged["reused"][0]["environment"]) == (
        ["lib/sums.py::add"],
        "an unknown environment",
    )
    assert "no trace" in judged["findings"][0]["message"]
    assert project.check(exits=0)["tests"]["ran"] == 2
    project.edit(*BREAK[:1], "b + a", "a").run(sys.executable, "-B", "-m", "pytest", f"--junitxml={report}").exits(1)
    assert "shows failures" in project.gate(*take).exits(2).err


def test_a_runs_trace_closes_a_gap_here_and_after_an_export(project):
    project.library(TOOL).edit(*HARMLESS).commit()
    project.gate("run", "--", *PYTEST).exits(0)
    project.check("--no-run", exits=0)
    other = checkout(project, "other")
    project.gate("evidence", "export", other.root / "downloaded").exits(0)
    other.gate("evidence", "import", "downloaded").exits(0)
    report = other.check("--base", project.base, exits=0)
    assert report["tests"]["ran"] == 0 and report["entry_points"][0]["method"] == "trace"


def test_shards_give_the_verdict_of_one_run(project):
    more = {f"tests/test_{n}.py": LIBRARY["tests/test_sums.py"] for n in range(3)}
    project.library(TOOL | more | OLD_FAILURE, "[tool.ruff]\n").git("mv", "tests/test_old.py", "tests/test_zold.py")
    project.edit(*BREAK).write({"tests/test_0.py": None}).commit()
    base, ran = ["--base", project.base], 0
    whole = project.check(*base, exits=1)
    for index in (1, 2, 3):
        job = checkout(project, f"job{index}")
        if index == 2:
            shutil.copytree(project.root / ".gate", job.root / ".gate")
        ran += json.loads(job.gate("check", *base, "--rerun", "--shard", f"{index}/3", "--format", "json").out)[
            "tests"
        ]["ran"]
        job.gate("evidence", "export", project.home / f"{index}.evidence").exits(0)
    last = checkout(project, "last")
    last.gate("evidence", "import", project.home / "1.evidence").exits(0)
    assert "stale" in stopping(last.check(*base, "--no-run", "--max-regressions", "9", "--allow-missing", exits=3))
    last.gate("evidence", "import", *project.home.glob("*.evidence")).exits(0)
    judged = last.check(*base, "--no-run", exits=1, env={"TZ": "Asia/Tokyo"})
    assert (cells(judged), judged["unverifiable"]) == (cells(whole), whole["unverifiable"])
    assert ran == whole["tests"]["ran"] - 2  # The second job's own traces leave out its two tests of `negate`.
    assert project.check(*base, "--shard", "90/99", exits=0)["runs"] == []


def test_a_pass_elsewhere_does_not_undo_a_regression(project):
    project.with_every_attempt().library().edit(
        "lib/sums.py", "a + b", "a + b + len(__import__('os').environ['FLAVOUR'])"
    ).commit()
    for flavour, exits in (("x", 1), ("", 0)):
        job = checkout(project, f"job{exits}")
        job.run("env", f"FLAVOUR={flavour}", sys.executable, "-P", "-m", "gate", "check", "--base", "HEAD~1").exits(
            exits
        )
        job.gate("evidence", "export", project.home / f"{exits}.evidence").exits(0)
    project.gate("evidence", "import", *project.home.glob("*.evidence")).exits(0)
    assert cells(project.check("--base", "HEAD~1", "--no-run", exits=1)) == {"regressed": [ADD]}


def test_an_interpreters_flags_are_part_of_the_command(project):
    project.library().edit("lib/sums.py", "return a + b", "assert False\n    return a + b")
    project.gate("run", "--", "python", "-O", "-m", "pytest").exits(0)
    project.check("--no-run", exits=3)
    project.check(exits=1)


@pytest.mark.parametrize(
    "muting", [{"tests/conftest.py": "collect_ignore = ['test_on.py']"}, {"lib/switch.py": "ON = False"}]
)
def test_a_pass_that_was_never_compared_does_not_excuse_a_muted_test(project, muting):
    test = "import pytest, lib.switch\n@pytest.mark.skipif(not lib.switch.ON, reason='')\ndef test_a(): pass\ndef test_b(): pass"
    project.library({"lib/switch.py": "ON = True", "tests/test_on.py": test}).write(muting)
    project.gate("run", "--", *PYTEST).exits(0)
    assert stopping(project.check("--no-run", exits=3)) == ["not_compared"]


def test_an_imported_run_that_a_variable_narrowed_covers_nothing(project):
    project.library().edit(*BREAK).commit()
    job = checkout(project, "job")
    job.run("env", "PYTEST_ADDOPTS=-k negate", sys.executable, "-P", "-m", "gate", "run", "--", *PYTEST).exits(0)
    job.gate("evidence", "export", project.home / "out").exits(0)
    project.gate("evidence", "import", project.home / "out").exits(0)
    assert stopping(project.check("--base", "HEAD~1", "--no-run", exits=3)) == ["stale"]


def test_a_test_saved_during_a_run_is_not_hidden(project):
    saving = "def test_save(): open('tests/test_new.py', 'w').write('def test_new(): assert 0')"
    project.library({"tests/test_save.py": saving}).edit(*HARMLESS).gate("run", "--", *PYTEST).exits(0)
    assert cells(project.check(exits=1)) == {"new_failing": ["tests/test_new.py::test_new"]}


def test_an_ignored_file_that_appears_makes_a_pass_stale(project):
    project.library({".gitignore": "__pycache__/\n.env\n"}).edit(*HARMLESS).check(exits=0)
    project.write({".env": ""}).check("--no-run", exits=3)


@pytest.mark.parametrize(("flags", "exits"), [("i", 3), ("w -j2", 0)])
def test_makes_flags_count_where_they_change_a_result(project, flags, exits):
    project.start(SCRIPT).write({"it.sh": ":"})
    project.run("env", f"MAKEFLAGS={flags}", sys.executable, "-P", "-m", "gate", "run", "--", "sh", "it.sh").exits(0)
    project.check("--no-run", exits=exits)


def test_an_export_overwrites_only_an_export(project):
    project.library().gate("evidence", "export", "out").exits(0)
    project.gate("evidence", "export", "out").exits(0)
    assert "not an export" in project.gate("evidence", "export", "lib/sums.py").exits(2).err
    assert "def add" in (project.root / "lib/sums.py").read_text()


def test_the_last_job_needs_no_environment(project):
    project.library(settings="[tool.ruff]\n").edit(*BREAK).commit()
    job = checkout(project, "job")
    job.venv()
    (job.root / ".venv/bin/ruff").symlink_to(Path(sys.executable).with_name("ruff"))
    job.check("--base", "HEAD~1", exits=1)
    job.gate("evidence", "export", project.home / "out").exits(0)
    project.gate("evidence", "import", project.home / "out").exits(0)
    report = project.check("--base", "HEAD~1", "--no-run", exits=1)
    assert stopping(report) == ["regressed"] and len(report["reused"]) == 2


def test_a_run_or_an_import_speaks_for_a_command_that_states_a_report(project):
    script = "(for name in $(cat names); do echo ok - $name; done; echo 1..$(wc -w < names)) > out.tap"
    settings = "commands: {it: {kind: test, run: sh it.sh, report: out.tap}}"
    project.start({"gate.yaml": settings, "it.sh": script, "names": "a b", ".gitignore": "out.tap"}).commit(
        {"more": ""}
    )
    run = ("--commit", "HEAD", "--exit-code", "0", "--", "sh", "it.sh")
    project.gate("evidence", "import", *run).exits(0)
    assert stopping(project.check("--no-run", exits=3)) == ["stale"]
    project.run("sh", "it.sh").exits(0)
    project.gate("evidence", "import", "--report", "out.tap", *run).exits(0)
    project.check("--no-run", exits=0)

    project.write({"more": "1"}).gate("run", "--", "sh", "it.sh").exits(0)
    project.check("--no-run", exits=0)
    assert [run["side"] for run in project.check(exits=0)["runs"]] == ["base"]
    project.write({"names": "a"}).gate("run", "--", "sh", "it.sh").exits(0)
    assert project.check(exits=1)["tests"]["silenced"] == ["b"]
