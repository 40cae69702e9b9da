"""Which commands have a limit on the whole run, as their settings show. The others are never measured."""

import json

import pytest

from gate.languages import runner_named

COV = 'addopts = "--cov=lib"\n'
FLOOR = "[report]\nfail_under = 90\n"


def is_limited(project):
    plan = project.plan()
    command = next(command for command in plan.discovered if command.runner)
    return bool(runner_named(command.runner).limit_settings(command, plan.change.after, {}))


@pytest.mark.parametrize(
    ("settings", "files", "limited"),
    [
        (COV, {}, False),
        ("", {".coveragerc": FLOOR}, False),
        ('addopts = "--cov-fail-under=90"\n', {}, False),
        ('addopts = "--cov --no-cov"\n', {".coveragerc": FLOOR}, False),
        ('addopts = "--cov --cov-fail-under=0"\n', {".coveragerc": FLOOR}, False),
        (COV, {".coveragerc": "[report]\n# fail_under = 90\nfail_under = 0\n"}, False),
        ('addopts = "--cov --cov-fail-under 90"\n', {}, True),
        (COV, {".coveragerc": FLOOR}, True),
        (COV, {"setup.cfg": "[coverage:report]\nfail_under: 90\n"}, True),
        (COV + "[tool.coverage]\nreport.fail_under = 0.5\n", {}, True),
        ('addopts = "--cov lib --cov-config ci/cov.ini"\n', {"ci/cov.ini": FLOOR}, True),
        ("max_warnings = 0\n", {}, True),
    ],
)
def test_pytest(memory_project, settings, files, limited):
    assert is_limited(memory_project.library(files, settings)) == limited


THRESHOLD = "module.exports = { coverageThreshold: { global: { lines: 90 } } };\n"


@pytest.mark.parametrize(
    ("script", "files", "limited"),
    [
        ("jest", {"jest.config.js": THRESHOLD}, False),
        ("jest --coverage", {}, False),
        ("vitest run", {"vitest.config.js": "export default { test: { coverage: { thresholds: {} } } };\n"}, False),
        ("node --test --experimental-test-coverage", {}, False),
        ("c8 node --test", {}, False),
        (
            "jest --coverage",
            {"jest.config.js": "module.exports = require('./ci/base');\n", "ci/base.js": THRESHOLD},
            True,
        ),
        ("jest --coverage -c ci/unit.js", {"ci/unit.js": THRESHOLD}, True),
        ("vitest run --coverage --coverage.thresholds.lines=90", {}, True),
        ("node --test --experimental-test-coverage --test-coverage-lines=90", {}, True),
        ("c8 node --test", {".c8rc.json": '{"check-coverage": true}'}, True),
    ],
)
def test_javascript(memory_project, script, files, limited):
    manifest = json.dumps({"scripts": {"test": script, "report": "jest --coverage"}})
    assert is_limited(memory_project.start({"package.json": manifest, "a.test.js": ""} | files)) == limited
