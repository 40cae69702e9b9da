"""Traces stay in use across edits to harmless settings, and never across any others."""

import pytest
from harness import HARMLESS

HUB = {"lib/__init__.py": "from . import sums, words\n"}
BUMP = ("pyproject.toml", 'version = "1"', 'version = "2"')
WORKFLOW = ".github/workflows/ci.yml"


def ran(project, exits=0):
    return project.check("--only", "test", "--base", "HEAD", exits=exits)["tests"]["ran"]


def test_a_version_reaches_only_the_test_that_opened_the_manifest(project):
    test = "def test_version(): assert '\"1\"' in open('PYPROJECT.TOML'.lower()).read()\ndef test_other(): pass\n"
    project.library(HUB | {"tests/test_version.py": test}).check("--all", exits=0)
    assert ran(project.edit(*BUMP), exits=1) == 1


def test_a_trace_outlives_harmless_edits(project):
    files = {WORKFLOW: "jobs: {a: {steps: [{run: pytest}]}}\n", "examples/data.csv": "1\n"}
    project.library(HUB | files, 'addopts = "--cov=lib"\n[tool.ruff]\nline-length = 80\n')
    project.edit("pyproject.toml", "80", "90").check("--all", "--only", "test", exits=0)  # git never gets this version
    project.edit(*BUMP).edit(WORKFLOW, "pytest", "pytest -x").commit({"examples/data.csv": "2\n", "tools/new.py": ""})
    assert ran(project.edit(*HARMLESS)) == 1


def test_a_harmless_edit_does_not_hide_an_older_one_that_is_not(project):
    project.library(HUB).check("--all", exits=0)
    project.edit("pyproject.toml", "ini_options]", "ini_options]\nxfail_strict = true").commit()
    assert ran(project.edit(*BUMP).edit(*HARMLESS)) == 3


@pytest.mark.parametrize(("code", "tests"), [("pass", 1), ("importlib.metadata.version('lib')", 4)])
def test_installing_a_new_version_keeps_the_traces_unless_a_test_read_it(project, code, tests):
    project.library(HUB | {"tests/test_about.py": f"import importlib.metadata\ndef test_about(): {code}\n"}).venv()
    installed = project.site / "lib-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: lib\nVersion: 1\n")
    (installed / "direct_url.json").write_text(f'{{"url": "{project.root.as_uri()}"}}')
    project.check("--all", exits=0)
    installed.rename(project.site / "lib-2.dist-info")
    assert ran(project.edit(*HARMLESS)) == tests
