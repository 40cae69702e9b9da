"""Edits to manifests, settings and standalone folders that reach only their readers."""

import random

import pytest

from gate.engine import harmless

WORKFLOW = ".github/workflows/ci.yml"
PROJECT = {
    "pyproject.toml": """
        [project]
        name = "lib"
        version = "1"
        dependencies = ["six"]
        [dependency-groups]
        docs = ["furo"]
        [tool.ruff]
        line-length = 80
        [tool.mypy]
        [tool.coverage.run]
        branch = true
        [tool.pytest.ini_options]
    """,
    "uv.lock": '[[package]]\nname = "lib"\nversion = "1"\n[[package]]\nname = "six"\nversion = "7"\n',
    "tox.ini": "[testenv]\ncommands = pytest\npackage = sdist\n[testenv:lint]\ndeps = ruff\n",
    "setup.cfg": "[metadata]\nversion = 1\n[options]\nzip_safe = 1\n[flake8]\nignore = E1\n",
    "setup.py": "from setuptools import setup\nsetup(version='1', zip_safe=True)\n",
    WORKFLOW: "on: push\njobs:\n  a:\n    env: {name: one}\n    steps:\n      - uses: a/b@v4\n      - run: pytest\n",
    ".github/workflows/publish.yml": "jobs: {a: {steps: [{run: twine upload}]}}\n",
    ".github/workflows/release.yml": "jobs: {a: {steps: [{run: pytest -q}]}}\n",
    ".pre-commit-config.yaml": "repos: []\n",
    ".readthedocs.yaml": "version: 2\n",
    "docs/requirements.txt": "furo==1\n",
    "examples/show.py": "import lib\nN = 1\n",
    "examples/data.csv": "1\n",
    "tests/data/.flake8": "[flake8]\n",
}
VERSION = ("pyproject.toml", 'version = "1"', 'version = "2"')
RUFF = ("pyproject.toml", "80", "90")
EXAMPLE = ("examples/data.csv", "1", "2")


def plan_of(project, edit, files=None):
    return project.library(PROJECT | (files or {})).edit(*edit).plan()


@pytest.mark.parametrize(
    "edit",
    [
        VERSION,
        RUFF,
        EXAMPLE,
        ("pyproject.toml", "[tool.mypy]", "[tool.mypy]  # a comment"),
        ("pyproject.toml", "[tool.mypy]", "[tool.towncrier]\n[tool.mypy]"),
        ("pyproject.toml", "furo", "alabaster"),
        ("uv.lock", '"1"', '"2"'),
        ("tox.ini", "sdist", "wheel"),
        ("tox.ini", "ruff", "flake8"),
        ("setup.cfg", "version = 1", "version = 2"),
        ("setup.cfg", "E1", "E2"),
        ("setup.py", "'1'", "'2'"),
        (WORKFLOW, "@v4", "@v5"),
        (WORKFLOW, "      - run", "      - uses: c/d@v1\n      - run"),
        (".github/workflows/publish.yml", "upload", "upload dist"),
        (".pre-commit-config.yaml", "[]", "[{}]"),
        (".readthedocs.yaml", "2", "3"),
        ("docs/requirements.txt", "1", "2"),
        ("examples/show.py", "1", "2"),
    ],
)
def test_an_edit_that_no_test_can_notice_plans_none(memory_project, edit):
    plan = plan_of(memory_project, edit)
    assert (plan.radius.tests, plan.radius.degraded, plan.findings) == ((), False, ())
    assert "test" not in [command.kind for command in plan.commands]


@pytest.mark.parametrize(
    "edit",
    [
        ("pyproject.toml", "six", "seven"),
        ("pyproject.toml", '"lib"', '"other"'),
        ("pyproject.toml", "branch = true", "branch = 1"),
        ("pyproject.toml", "[tool.mypy]", "[tool.mypy]\n[tool.unheard-of]"),
        ("pyproject.toml", "[tool.pytest.ini_options]", "[tool.pytest.ini_options]\nxfail_strict = true"),
        ("pyproject.toml", "[tool.pytest.ini_options]", ""),
        ("pyproject.toml", "= 80", "= "),
        ("uv.lock", '"7"', '"8"'),
        ("tox.ini", "= pytest", "= pytest -x"),
        ("tox.ini", "deps = ruff", "deps = ruff\n[testenv:lint]"),  # pytest refuses a repeated section
        ("setup.cfg", "zip_safe = 1", "zip_safe = 0"),
        ("setup.py", "'1'", "open('VERSION').read()"),
        ("setup.py", "True", "False"),
        (WORKFLOW, "pytest", "pytest -W error"),
        (WORKFLOW, "one", "two"),
        (".github/workflows/release.yml", "-q", "-x"),
        ("tests/data/.flake8", "[flake8]", "[flake8]\nignore = E1"),
    ],
)
def test_any_other_edit_widens(memory_project, edit):
    plan = plan_of(memory_project, edit)
    assert plan.radius.degraded
    assert any(command.kind == "test" and command.focus.files is None for command in plan.commands)


@pytest.mark.parametrize(
    ("edit", "test"),
    [
        (VERSION, "open('pyproject.toml')"),
        (VERSION, "from importlib import resources, metadata"),
        (VERSION, "import lib.about"),
        ((WORKFLOW, "@v4", "@v5"), "os.listdir('.github/workflows')"),
        (RUFF, "run(['ruff', 'check'])"),
        (RUFF, "run(f'{python} -m ruff check')"),
        ((".readthedocs.yaml", "2", "3"), "open('.readthedocs.yaml')"),
    ],
)
def test_harmless_settings_reach_the_tests_that_use_them(memory_project, edit, test):
    files = {"tests/test_user.py": test, "lib/about.py": "import importlib.metadata"}
    plan = plan_of(memory_project, edit, files)
    assert [command.focus.files for command in plan.commands if command.kind == "test"] == [("tests/test_user.py",)]


@pytest.mark.parametrize(
    ("edit", "files"),
    [
        (RUFF, {"pytest.ini": "[pytest]\naddopts = --ruff\n"}),
        (("docs/requirements.txt", "1", "2"), {"tests/test_docs.py": "import sphinx"}),
        (EXAMPLE, {"tests/test_examples.py": "import os\nos.listdir('examples')"}),
        (EXAMPLE, {"tests/test_examples.py": "import examples.show"}),
        (EXAMPLE, {"tests/test_a.py": "run('tests/go.sh')", "tests/go.sh": "cat examples/*"}),
        (("examples/show.py", "1", "1 / 0"), {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}),
        (("examples/show.py", "1", "2"), {"meson.build": "run_command('examples/show.py')"}),
    ],
)
def test_what_the_whole_suite_may_use_is_not_spared(memory_project, edit, files):
    assert {"tests/test_sums.py", "tests/test_words.py"} <= set(plan_of(memory_project, edit, files).radius.tests)


@pytest.mark.parametrize(
    ("edit", "kind"), [(RUFF, "lint"), (("pyproject.toml", "[tool.mypy]", "[tool.mypy]\nstrict = true"), "typecheck")]
)
def test_a_checker_runs_whole_when_its_own_settings_change(memory_project, edit, kind):
    assert [(command.kind, command.focus.files) for command in plan_of(memory_project, edit).commands] == [(kind, None)]


def test_the_plan_names_the_key_that_widens(memory_project):
    memory_project.library(PROJECT).edit(*VERSION).edit("pyproject.toml", "true", "false")
    assert memory_project.plan().radius.reasons[0].startswith("pyproject.toml changes tool.coverage.run.branch,")


@pytest.mark.parametrize(
    ("code", "is_used"), [("globals()['ALLOWED'] = ['typing']", False), ("Path(__file__).parent / 'typing'", True)]
)
def test_a_folder_among_the_tests_is_not_used_by_its_name_alone(memory_project, code, is_used):
    memory_project.library({"tests/test_a.py": code}).write({"tests/typing/cases.py": "import lib"})
    assert memory_project.plan().radius.degraded == is_used


def test_a_command_that_gate_cannot_see_into_may_read_any_local_settings(memory_project):
    files = {"gate.yaml": "commands: {all: {kind: test, run: ./run-tests}}"}
    assert "./run-tests" in [command.line for command in plan_of(memory_project, RUFF, files).commands]
    assert plan_of(memory_project, (WORKFLOW, "@v4", "@v5"), files).commands == ()


@pytest.mark.parametrize(
    ("path", "text", "old", "is_harmless"),
    [
        ("package.json", '{"version": "1", "type": "module"}', "1", True),
        ("package.json", '{"version": "1", "type": "module"}', "module", False),
        ("package-lock.json", '{"name": "lib", "version": "1", "packages": {"a": {"version": "7"}}}', "1", True),
        ("package-lock.json", '{"name": "lib", "version": "1", "packages": {"a": {"version": "7"}}}', "7", False),
        ("Cargo.toml", '[package]\nversion = "1"\nkeywords = ["shop"]', "shop", True),
        ("Cargo.toml", '[package]\nversion = "1"\nkeywords = ["shop"]', "1", False),
    ],
)
def test_the_manifests_of_other_languages(memory_project, path, text, old, is_harmless):
    assert (path in plan_of(memory_project, (path, old, "2"), {path: text}).graph.bounded) == is_harmless


def test_an_edit_is_harmless_exactly_when_each_differing_value_is_under_a_harmless_key():
    places = [(first, second) for first in ("a", "b", "a.x") for second in ("x", "xy", "z")]
    keys = {"one": ("a.x",), "two": ("b.x*",)}
    rule_of = {("a", "x"): "one", ("b", "x"): "two", ("b", "xy"): "two"} | dict.fromkeys(places[6:], "one")
    generator = random.Random(1)

    def document(edited):
        return {first: [{b: (a, b) in edited for a, b in places if a == first}] for first, _ in places}

    for _ in range(200):
        edited = generator.sample(places, generator.randrange(4))
        names = {rule_of.get(place) for place in edited}
        assert harmless.of_edit(document([]), document(edited), keys) == (None if None in names else sorted(names))
