"""A record speaks only for what its run really saw."""

import gzip
import json
import sqlite3
import zlib
from contextlib import closing

import pytest
from harness import HARMLESS, cells, only_tests, stopping
from shops import SHOPS

PYTEST = ["python", "-m", "pytest"]
SERVED = "tests/test_served.py::test_served"
SERVICE = """
import os
import pytest
from lib.sums import add


def is_up():
    return os.path.exists(os.path.expanduser("~/up"))


def test_other():
    assert add(0, 0) == 0


def test_served(request):
    BODY
"""
BREAK = ("lib/sums.py", "a + b", "a * b")
ONLY_SERVED = {"tests/test_sums.py": None}


def served(project, body):
    return project.library(ONLY_SERVED | {"tests/test_served.py": SERVICE.replace("BODY", body)})


def test_only_a_skipped_test_is_asked_again_until_it_can_run(project):
    served(project, "assert add(1, 2) == 3 if is_up() else pytest.skip()").edit(*BREAK).check(exits=0)
    again = project.check(exits=0)
    assert again["tests"]["ran"] == 0 and again["runs"] and again["reused"]
    project.check("--no-run", exits=0)
    (project.home / "up").touch()
    assert cells(project.check(exits=1)) == {"regressed": [SERVED]}
    assert project.check(exits=1)["runs"] == []


def test_a_later_failure_of_a_skipped_test_cancels_the_pass(project):
    served(project, "assert add(1, 2) == 3 if is_up() else pytest.skip()").edit(*BREAK).check(exits=0)
    (project.home / "up").touch()
    project.gate("run", "--", *PYTEST, "-k", "served").exits(1)
    assert stopping(project.check("--no-run", exits=3)) == ["stale"]


def test_an_excused_failure_is_seen_again_on_both_sides(project):
    served(project, "if not (is_up() and add(1, 2) == 3): pytest.fail('refused')").edit(*BREAK)
    assert cells(project.check(exits=0)) == {"still_failing": [SERVED]}
    (project.home / "up").touch()
    assert cells(project.check(exits=1)) == {"regressed": [SERVED]}


@pytest.mark.parametrize("stop", ["pytest.xfail()", "pytest.skip()"])
def test_no_trace_leaves_out_a_test_that_stopped_early(project, stop):
    served(project, f"assert add(1, 2) == 3 if is_up() else {stop}").check("--all", exits=0)
    (project.home / "up").touch()
    assert cells(project.edit(*BREAK).check(exits=1)) == {"regressed": [SERVED]}


@pytest.mark.parametrize(
    ("runner", "test"),
    [
        ("node", "test('served', { skip: !fs.existsSync(process.env.NOTES) }, () => assert.equal(double(5), 10));\n"),
        (
            "go",
            'func Test_served(t *testing.T) {\n\tif _, err := os.Stat(os.Getenv("NOTES")); err != nil {\n\t\tt.Skip()\n\t}\n'
            "\tif price.Xdouble(5) != 10 {\n\t\tt.Fail()\n\t}\n}\n",
        ),
    ],
)
def test_other_runners_ask_a_skipped_tests_file_again(project, runner, test):
    shop = SHOPS[runner]
    only_tests(shop.start(project, test).edit(shop.source, "n * 2", "n * n"), exits=0)
    (project.home / "notes").touch()
    assert cells(only_tests(project, exits=1)) == {"regressed": [shop.id("served")]}


READS = {
    "a computed name": "os.environ.get('shop_zone'.upper())",
    "bytes": "os.getenvb(b'shop_zone'.upper())",
    "a listing": "any(name.lower() == 'shop_zone' for name in os.environ)",
    "a shell": "subprocess.run('test -n \"$' + 'shop_zone'.upper() + '\"', shell=True).returncode == 0",
    "a child": "subprocess.call([sys.executable, '-c', 'import os; exit(\"shop_zone\".upper() in os.environ)'])",
}


def zoned(project, read):
    test = f"import os, subprocess, sys\nfrom lib.sums import add\ndef test_it():\n    if {read}:\n        assert add(1, 2) == 3"
    return project.library({"tests/test_sums.py": test})


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_a_variable_that_was_read_is_part_of_records_and_traces(project, read):
    zoned(project, read).check("--all", exits=0)
    project.check("--all", "--no-run", exits=0)
    project.check("--all", "--no-run", exits=3, env={"SHOP_ZONE": "eu"})
    project.edit(*BREAK).check(exits=1, env={"SHOP_ZONE": "eu"})


def test_variables_that_nothing_read_do_not_count_and_no_value_is_kept(project):
    read = "mock.patch.dict(os.environ, A='1')(os.getenv)('token'.upper()) is None"
    zoned(project, read.replace("mock", "__import__('unittest.mock').mock")).edit(*HARMLESS)
    project.check(exits=0, env={"TOKEN": "hunter2"})
    project.check("--no-run", exits=0, env={"TOKEN": "hunter2", "UNREAD": "1"})
    project.check("--no-run", exits=3, env={"TOKEN": "other"})
    with closing(sqlite3.connect(project.root / ".gate/ledger.db")) as db:
        packed = db.execute("SELECT summary FROM recordings UNION ALL SELECT details FROM records").fetchall()
    project.gate("evidence", "export", project.home / "out").exits(0)
    kept = b"".join(zlib.decompress(row) for (row,) in packed) + gzip.decompress((project.home / "out").read_bytes())
    assert b"TOKEN" in kept and b"hunter2" not in kept


def take_report(project, report, *argv, cwd="."):
    run = ("--commit", "HEAD", "--exit-code", "0", "--", *argv)
    project.gate("evidence", "import", "--report", report, *run, cwd=cwd).exits(0)


def test_the_reports_of_a_split_run_speak_only_together(project):
    cases = "import pytest, lib.sums\n@pytest.mark.parametrize('n', [7, 8])\ndef test_n(n): pass"
    project.library({"tests/test_cases.py": cases}).edit(*HARMLESS).commit()
    report = project.home / "junit.xml"
    for chosen, exits in (("add or 7", 3), ("negate", 3), ("8", 0)):
        project.run(*PYTEST, "-k", chosen, f"--junitxml={report}").exits(0)
        take_report(project, report, *PYTEST)
        project.check("--no-run", exits=exits)


@pytest.mark.parametrize(
    ("runner", "command", "narrowed", "writes"),
    [
        ("node", "npm test", "--test-name-pattern=halves", "node --test --test-reporter=junit {} > $0"),
        ("vitest", "npm test", "-t halves", "npm test -- --reporter=junit --outputFile=$0 {}"),
        ("jest", "npm test", "-t halves", "npm test -- --json --outputFile=$0 {}"),
        ("go", "go test ./...", "-run halves", "go test -json {} ./... > $0"),
        ("cargo", "cargo test", "halves", "cargo test {} > $0 2>&1"),
    ],
    ids=lambda value: value if value in SHOPS else "",
)
def test_a_report_speaks_only_for_its_tests_with_any_runner(project, runner, command, narrowed, writes):
    shop, report = SHOPS[runner], project.home / "report"
    more = {"price/tests/own.rs": "#[test]\nfn halves() {}\n"} if runner == "cargo" else {}
    shop.start(project, files=more).edit(shop.source, "n * 2", "2 * n").commit()
    for options, exits in ((narrowed, 3), ("", 0)):
        for folder in ("cart", "price") if runner == "cargo" else (".",):
            project.run("sh", "-c", writes.format(options), report, cwd=folder).exits(0)
            take_report(project, report, *command.split(), cwd=folder)
        only_tests(project, "--no-run", exits=exits)


def needing_an_ignored_file(project, language):
    if language == "python":
        project.library({".gitignore": "__pycache__/\nlocal/\n"}).write({"lib/local/__init__.py": "ZERO = 0"})
        return project.edit("lib/sums.py", "def add", "from lib.local import ZERO\ndef add")
    shop = SHOPS[language]
    shop.start(project, files={".gitignore": "local*\nlib/\n"})
    if language == "go":
        project.write({"price/local.go": "package price\n\nconst two = 2\n"})
        return project.edit(shop.source, "n * 2", "n * two")
    project.write({"lib/two.js": "export const two = 2;\n"}).edit(shop.source, "n * 2", "n * two")
    return project.edit(shop.source, "export", "import { two } from '../lib/two.js';\nexport")


@pytest.mark.parametrize("language", ["python", "node", "go"])
def test_a_run_that_needed_ignored_source_speaks_only_for_the_working_tree(project, language):
    needing_an_ignored_file(project, language).commit()
    only_tests(project, exits=0)
    assert only_tests(project, exits=0)["runs"] == []
    project.gate("evidence", "export", project.home / "out").exits(0)
    assert "which git ignores" in project.gate("check", "--only", "test", "--staged", "--no-run").exits(3).out
    assert project.gate("check", "--only", "test", "--head", "HEAD").code in (1, 3)

    project.git("clean", "-fdxq")
    project.gate("evidence", "import", project.home / "out").exits(0)
    assert "stale" in stopping(only_tests(project, "--no-run", exits=3))


def test_ignored_source_that_nothing_uses_does_not_matter(project):
    shop = SHOPS["node"]
    shop.start(project, files={".gitignore": "coverage/\nscratch.js\n"})
    project.write({"coverage/sorter.js": "", "scratch.js": ""}).edit(shop.source, "n * 2", "2 * n").commit()
    only_tests(project, exits=0)
    assert only_tests(project, "--head", "HEAD", exits=0)["runs"] == []


def test_an_agents_command_keeps_no_value_of_a_variable(project):
    project.library()
    call = {"session_id": "s", "cwd": str(project.root), "tool_name": "Bash", "hook_event_name": "PostToolUse"}
    call |= {"tool_input": {"command": "TOKEN=hunter2 pytest"}, "tool_response": {"stdout": "", "stderr": ""}}
    project.gate("hook", "claude-code", stdin=json.dumps(call)).exits(0)
    listed = project.gate("evidence", "list", "--format", "json").exits(0).out
    assert "TOKEN" in listed and "hunter2" not in listed
