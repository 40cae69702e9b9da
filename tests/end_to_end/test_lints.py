"""Linters and type checkers in a check."""

import pytest
from harness import HARMLESS, stopping

RUFF = '[tool.ruff.lint]\nselect = ["F", "E501"]\n'
MYPY = '[tool.mypy]\nfiles = ["lib"]\npretty = true\n'
OLD_LINT = {"lib/old.py": "import os\nimport os\n" + "A = 1\n" * 20 + f"B = '{'x' * 99}'\n"}
OLD_TYPES = {"lib/old.py": "def f(a_rather_long_name: int) -> dict[str, list[int]]:\n    return a_rather_long_name\n"}


def diagnostics(report):
    return [
        (finding["cell"], finding["path"], finding["code"])
        for finding in report["findings"]
        if finding["source"] == "lint"
    ]


def test_old_diagnostics_pass_through_a_rename_moved_lines_and_an_edit_of_their_own_line(project):
    project.library(OLD_LINT, RUFF).git("mv", "lib/old.py", "lib/new.py")
    project.edit("lib/new.py", "import os", "# a\n# b\nimport os").edit("lib/new.py", "xx", "yyy")
    report = project.check("--only", "lint", exits=0)
    assert {cell for cell, _, _ in diagnostics(report)} == {"unchanged"} and report["headline"]["pre_existing"] == 3


def test_a_linters_warning_about_its_settings_hides_no_diagnostic(project):
    project.library(OLD_LINT, RUFF + 'ignore = ["UP038"]\n').edit("lib/old.py", "xx", "yyy")
    assert project.check("--only", "lint", exits=0)["headline"]["pre_existing"] == 3


def test_one_more_of_an_old_diagnostic_blocks_at_its_own_line(project):
    project.library({"lib/old.py": "print(missing)\nA = 1\n"}, RUFF).edit("lib/old.py", "print", "len(missing)\nprint")
    findings = project.check("--only", "lint", exits=1)["findings"]
    assert [(finding["line"], finding["action"]) for finding in findings if finding["source"] == "lint"] == [
        (1, "block"),
        (2, "none"),
    ]


def test_a_diagnostic_from_an_outage_does_not_excuse_a_later_one(project):
    script = """
        import os, sys
        if "+" not in open("lib/sums.py").read() or not os.path.exists(os.environ["NOTES"]):
            sys.exit("lib/sums.py:2:1: error: bad")
    """
    project.library({"gate.yaml": "commands: {it: {kind: lint, run: python it.py}}", "it.py": script}).edit(*HARMLESS)
    assert diagnostics(project.check("--only", "lint", exits=0)) == [("unchanged", "lib/sums.py", None)]
    (project.home / "notes").touch()
    project.edit("lib/sums.py", "b + a", "b")
    assert diagnostics(project.check("--only", "lint", exits=1)) == [("new", "lib/sums.py", None)]


@pytest.mark.parametrize(("base", "exits"), [("A = 1\n", 1), ("def broken(:\n", 3)])
def test_a_checker_that_stops_early_hides_nothing(project, base, exits):
    project.library({"lib/old.py": base}, MYPY).write({"lib/old.py": "def broken(:\n"}).edit(*HARMLESS)
    assert set(stopping(project.check("--only", "typecheck", exits=exits))) == (
        {"new", "unverified"} if exits == 1 else {"unverified"}
    )


def test_old_type_errors_excuse_nothing_when_dependencies_change(project):
    project.library(OLD_TYPES, MYPY).edit("pyproject.toml", 'version = "1"', 'version = "1"\ndependencies = ["six"]')
    assert stopping(project.check("--only", "typecheck", exits=3)) == ["unverified"]


def test_through_make_and_with_a_step_that_never_runs(project):
    project.library(OLD_LINT | {"Makefile": "lint:\n\truff check lib\n\tmypy lib\n"}, RUFF).edit(*HARMLESS)
    assert stopping(project.check("--only", "lint", exits=3)) == ["unverified"]
    project.edit("lib/words.py", "def", "import re\ndef")
    assert diagnostics(project.check("--only", "lint", exits=1))[0] == ("new", "lib/words.py", "F401")


def test_a_warning_that_fails_a_command_which_passed(project):
    script = "grep -q 'b + a' lib/sums.py || exit 0; echo 'lib/sums.py:2:1: warning: swapped'; exit 1"
    project.library({"gate.yaml": "commands: {it: {kind: lint, run: sh it.sh}}", "it.sh": script}).edit(*HARMLESS)
    report = project.check("--only", "lint", exits=1)
    assert stopping(report) == ["new"] and diagnostics(report) == [("new", "lib/sums.py", None)]
    assert report["headline"]["regressions"] == 1


def test_a_step_is_not_covered_by_another_program_of_its_kind(project):
    settings = "commands: {it: {kind: lint, run: make lint}, other: {kind: lint, run: ruff check lib}}"
    files = {"Makefile": "lint:\n\truff check lib\n\tflake8 lib\n", "gate.yaml": settings}
    report = project.library(OLD_LINT | files, RUFF).edit(*HARMLESS).check("--only", "lint", exits=3)
    assert stopping(report) == ["unverified"]


def test_a_stated_linters_report_is_read(project):
    settings = (
        "commands: {it: {kind: lint, run: ruff check --output-format sarif -o out/l.sarif lib, report: out/l.sarif}}"
    )
    project.library(OLD_LINT | {"gate.yaml": settings, ".gitignore": "out/\n"}, RUFF).edit(*HARMLESS)
    assert project.check("--only", "lint", exits=0)["headline"]["pre_existing"] == 3


@pytest.mark.parametrize(
    ("recipe", "exits"),
    [("@echo linting\n\truff check lib\n\t@echo done", 0), ("true && ruff check lib && ! grep TODO lib/*.py", 3)],
)
def test_a_stated_script_is_followed_to_its_last_step(project, recipe, exits):
    files = {"Makefile": f"lint:\n\t{recipe}\n", "gate.yaml": "commands: {it: {kind: lint, run: make lint}}"}
    project.library(OLD_LINT | files, RUFF).edit(*HARMLESS).check("--only", "lint", exits=exits)


def test_fixing_one_step_does_not_make_the_next_ones_old_errors_new(project):
    project.library(
        OLD_TYPES | {"lib/a.py": "import os\n", "Makefile": "lint:\n\truff check lib\n\tmypy\n"}, RUFF + MYPY
    )
    assert project.write({"lib/a.py": ""}).check("--skip", "test", exits=0)["headline"]["pre_existing"] == 1


def test_debt_goes_when_the_linter_passes(project):
    project.library({"lib/a.py": "import os\n"}, RUFF).write({"lib/a.py": "import os  # why\n"}).check(
        "--only", "lint", exits=0
    )
    assert "F401" in project.gate("review", "--debt").out
    project.write({"lib/a.py": ""}).check("--only", "lint", exits=0)
    assert "F401" not in project.gate("review", "--debt").out
