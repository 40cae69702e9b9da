"""The steps of a stated test command that run only if its tests pass."""

import json

import pytest

TESTS = "python -m pytest --junitxml=out.xml"


def output_of(project, run, files):
    config = {"commands": {"suite": {"kind": "test", "run": run, "report": "out.xml"}}}
    commands = project.start(files | {"gate.yaml": json.dumps(config)}).plan().discovered
    return next(command.output for command in commands if command.origin.stated)


@pytest.mark.parametrize(
    ("script", "is_skipped"),
    [
        ("TESTS && smoke", True),
        ("TESTS &&\n  smoke", True),
        ("TESTS\nsmoke", False),
        ("set -euo pipefail\nTESTS\nsmoke", True),
        ("set -o errexit\nTESTS; smoke", True),
        ("set -o pipefail\nTESTS; smoke", False),
        ("#!/bin/sh -e\nTESTS\nsmoke", True),
        ("set -e\nset +e\nTESTS\nsmoke", False),
        ("set -e\nTESTS || status=1\nsmoke\nexit $status", False),
        ("TESTS || exit 1\nsmoke", True),
        ("TESTS || { echo failed; exit 1; }\nsmoke", True),
        ("set -e\nrm -f out.xml\npip install pytest\nTESTS\ncoverage xml\ncp out.xml /tmp", False),
        ("./own-runner out.xml && smoke", True),
    ],
)
def test_a_shell_script(memory_project, script, is_skipped):
    output = output_of(memory_project, "sh test.sh", {"test.sh": script.replace("TESTS", TESTS)})
    assert output.unreached_steps(reports=1) == (("smoke",) if is_skipped else ())


@pytest.mark.parametrize(
    ("run", "files", "expected"),
    [
        ("make test", {"Makefile": f"test:\n\t{TESTS}\n\tsmoke\n"}, ("smoke",)),
        ("make test", {"Makefile": f"test: unit other\nunit:\n\t{TESTS}\nother:\n\tsmoke\n"}, ("smoke",)),
        ("make test", {"Makefile": f"test:\n\t{TESTS}; s=$$?; smoke; exit $$s\n"}, ()),
        ("npm test", {"package.json": '{"scripts": {"test": "mocha", "posttest": "smoke"}}'}, ("smoke",)),
        (["sh", "-c", f"rm -f out.xml && {TESTS} && smoke"], {}, ("smoke",)),
        (["sh", "-ec", f"{TESTS}; smoke"], {}, ("smoke",)),
        (["sh", "-c", f"{TESTS}; smoke"], {}, ()),
    ],
)
def test_other_scripts(memory_project, run, files, expected):
    assert output_of(memory_project, run, files).unreached_steps(reports=1) == expected


def test_each_report_shows_that_another_step_was_reached(memory_project):
    output = output_of(memory_project, "sh test.sh", {"test.sh": "pytest unit && pytest slow"})
    assert [output.unreached_steps(reports) for reports in (1, 2, 3)] == [("pytest slow",), (), ()]
