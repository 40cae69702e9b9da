"""Limits on the whole run, such as a coverage floor, with the real runners."""

import json

import pytest
from harness import ADD_SOURCE, HARMLESS, ROOT, only_tests, stopping
from shops import IGNORE

FLOOR = 'addopts = "--cov=lib --cov-branch --cov-report=xml --cov-fail-under={}"\n'
UNTESTED = ("lib/sums.py", "    return a + b", "    if a is None:\n        return b\n    return a + b")


def whole_runs(report):
    return [run["side"] for run in report["runs"] if run["purpose"] == "measuring the whole run"]


def about_limits(report):
    return [(finding["cell"], finding["message"]) for finding in report["findings"] if finding["source"] == "command"]


def test_a_floor_is_measured_whole_only_when_it_may_be_crossed(project):
    project.library(settings=FLOOR.format(100)).edit("lib/sums.py", "    return a + b", "    c = a + b\n    return c")
    assert whole_runs(only_tests(project, exits=0)) == []
    project.git("checkout", ".")
    crossed = [("regressed", "Coverage is 80.00%, below the floor of 100%.")]
    assert about_limits(only_tests(project.edit(*UNTESTED), exits=1)) == crossed
    again = only_tests(project, exits=1)
    assert (about_limits(again), again["runs"]) == (crossed, [])
    assert project.git("status", "--porcelain", "--ignored", "--", ".coverage", "coverage.xml") == ""


def test_coverage_of_no_named_source_is_the_projects_own_figure(project):
    project.library({".gitignore": "__pycache__/\n.coverage\n"}, 'addopts = "--cov --cov-fail-under=100"\n')
    assert whole_runs(only_tests(project.edit(*HARMLESS), exits=0)) == []
    project.git("checkout", ".")
    printed = project.edit(*UNTESTED).run("python", "-m", "pytest").exits(1).out
    figure = printed.partition("Total coverage: ")[2].split()[0]
    crossed = [("regressed", f"Coverage is {figure}, below the floor of 100%.")]
    assert about_limits(only_tests(project, exits=1)) == crossed


def test_a_floor_that_was_already_crossed_does_not_block(project):
    project.library({"lib/idle.py": "IDLE = 1\n"}, FLOOR.format(100)).edit(*UNTESTED)
    assert [cell for cell, _ in about_limits(only_tests(project, exits=0))] == ["still_failing"]


def test_kept_figures_spare_the_whole_run_while_there_is_room(project):
    project.library(settings=FLOOR.format(50)).edit(*UNTESTED)
    assert whole_runs(only_tests(project, exits=0)) == ["head"]
    assert whole_runs(only_tests(project.edit("lib/sums.py", "return b", "return +b"), exits=0)) == []


@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_words.py": None},
        {"tests/test_sums.py": "from lib.sums import add, negate\n\n\n" + ADD_SOURCE},
        {"lib/words.py": "def title(text):\n    return text.title()\n\n\ndef unused():\n    return 1\n"},
        {"lib/unused.py": "UNUSED = 1\n"},
    ],
    ids=["deleted file", "deleted test", "new function", "new module"],
)
def test_a_floor_holds_when_traces_leave_little_to_run(project, files):
    project.library({".coveragerc": "[report]\nfail_under = 100\n"}, 'addopts = "--cov=lib"\n')
    only_tests(project, "--all", exits=0)
    assert [cell for cell, _ in about_limits(only_tests(project.write(files), exits=1))] == ["regressed"]


@pytest.mark.parametrize("options", ["", "-n 2"])
def test_a_limit_on_warnings(project, options):
    if "--max-warnings" not in project.run("python", "-m", "pytest", "--help").out:
        pytest.skip("this pytest has no limit on warnings")
    warn = "    __import__('warnings').warn('Careful.')\n    return"
    words = f"def title(text):\n{warn} text.title()\n"
    project.library({"lib/words.py": words}, f'addopts = "--max-warnings=1 {options}"\n')
    report = only_tests(project.edit("lib/sums.py", "    return", warn), exits=1)
    assert about_limits(report) == [("regressed", "There are 2 warnings, and the limit is 1.")]


@pytest.mark.parametrize(("edit", "exits"), [(HARMLESS, 0), (UNTESTED, 1)])
def test_the_first_shard_measures_for_the_last_job(project, edit, exits):
    project.library(settings=FLOOR.format(100)).edit(*edit).commit()
    export = project.home / "1.evidence"
    assert not any("measuring" in run["purpose"] for run in only_tests(project, "--shard", "2/2", exits=0)["runs"])
    only_tests(project, "--shard", "1/2", exits=exits)
    project.gate("evidence", "export", export).exits(0)
    project.run("rm", "-r", ".gate")
    project.gate("evidence", "import", export).exits(0)
    assert only_tests(project, "--no-run", exits=exits)["runs"] == []


def test_without_a_run_only_the_whole_command_speaks_for_its_limit(project):
    project.library({".gitignore": "__pycache__/\n.coverage\ncoverage.xml\n"}, FLOOR.format(100)).edit(*HARMLESS)
    project.gate("run", "--", "python", "-m", "pytest", "--no-cov").exits(0)
    assert stopping(only_tests(project, "--no-run", exits=3)) == ["stale"]
    project.gate("run", "--", "python", "-m", "pytest").exits(0)
    only_tests(project, "--no-run", exits=0)


SCRIPTS = {
    "jest": "jest --coverage",
    "vitest": "vitest run --globals --coverage --coverage.thresholds.lines=100",
    "node": "node --test --experimental-test-coverage --test-coverage-lines=100",
}


@pytest.mark.parametrize("runner", SCRIPTS)
def test_a_javascript_floor(project, runner):
    project.using("node", "npm", runner)
    if runner == "node" and "--test-coverage-lines" not in project.run("node", "--help").out:
        pytest.skip("this Node.js has no coverage thresholds")
    if runner == "vitest" and not (ROOT / ".toolchains/node_modules/@vitest/coverage-v8").exists():
        pytest.skip("needs @vitest/coverage-v8: run `make toolchains`")
    files = {
        "package.json": json.dumps(
            {"scripts": {"test": SCRIPTS[runner]}, "jest": {"coverageThreshold": {"global": {"lines": 100}}}}
        )
    }
    for name in ("a", "b"):
        export = "export const same" if runner == "vitest" else "exports.same"
        load = (
            f"import {{ same }} from './{name}.js';"
            if runner == "vitest"
            else f"const {{ same }} = require('./{name}');"
        )
        header = "const test = require('node:test');\n" if runner == "node" else ""
        files[f"{name}.js"] = f"{export} = (n) => {{\n  return n;\n}};\n"
        files[f"{name}.test.js"] = f"{header}{load}\ntest('{name}', () => {{\n  same(1);\n}});\n"
    project.start(IGNORE | files).node_modules()
    assert whole_runs(only_tests(project.edit("a.js", "return n", "const m = n;\n  return m"), exits=0)) == []
    report = only_tests(project.edit("a.js", "  return m", "  if (!m) {\n    return 0;\n  }\n  return m"), exits=1)
    ((cell, message),) = about_limits(report)
    assert cell == "regressed" and "threshold (100%)" in message
    assert not (project.root / "coverage").exists()
