"""The GitHub action, pre-commit, make, and the schema for editors."""

import json
import re
import shutil
import sys

import pytest
from harness import ADD, BREAK, HARMLESS, ROOT, Project
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML


@pytest.mark.parametrize(("edit", "verdict"), [(BREAK, "block"), (HARMLESS, "pass")])
@pytest.mark.parametrize("event", ["pull_request", "push"])
def test_the_action_copes_with_a_checkout_of_one_commit(project, event, edit, verdict):
    project.library().edit(*edit).commit()
    head = project.commit({"README.md": "Sums\n"})
    project.git("checkout", "-q", "-b", "trial", "main")
    project.git("merge", "-q", "--no-ff", "--no-edit", "work")
    payloads = {
        "pull_request": {"pull_request": {"head": {"sha": head}, "base": {"sha": project.base}}},
        "push": {"ref": "refs/heads/main", "before": project.base},
    }
    (project.home / "event.json").write_text(json.dumps(payloads[event]))
    (project.home / "job").mkdir()
    job = Project(project.home / "job").with_gate_on_path()
    job.git("clone", "-q", "--depth=1", "--branch", "work" if event == "push" else "trial", project.root.as_uri(), ".")
    (job.temp / "gate").symlink_to(job.home)

    (step,) = (it for it in YAML(typ="safe").load(ROOT / "action.yml")["runs"]["steps"] if it.get("id") == "check")
    env = {"CI": "true", "RUNNER_TEMP": str(job.temp), "ARGUMENTS": "--jobs 1\n--verbose"}
    env |= {"GITHUB_EVENT_PATH": str(project.home / "event.json"), "GITHUB_OUTPUT": str(job.temp / "output")}
    done = job.run("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], env=env).exits(
        int(verdict == "block")
    )
    outputs = dict(line.split("=", 1) for line in (job.temp / "output").read_text().splitlines())
    with open(outputs["report"]) as report:
        assert outputs["verdict"] == json.load(report)["verdict"] == verdict
    assert ("::error file=tests/test_sums.py" in done.out) == (verdict == "block")


def test_under_pre_commit_the_tests_use_the_projects_environment(project):
    """pre-commit activates the environment that it made for gate, which has no pytest."""
    own = project.home / "hook"
    project.library().run(sys.executable, "-m", "venv", "--without-pip", own).exits(0)
    env = {"PRE_COMMIT": "1", "VIRTUAL_ENV": str(own), "PATH": f"{own / 'bin'}:{project.env['PATH']}"}
    (own / ".install_state_v2").touch()
    (hook,) = YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
    project.edit(*BREAK).git("add", "-A")
    assert ADD in project.gate(*hook["entry"].split()[1:], env=env).exits(1).out


def test_the_makefile_recipe_does_not_loop(project):
    (recipe,) = re.findall(r"(?s)```make\n(.*?)```", (ROOT / "docs/how-to/install.md").read_text())
    project.library({"Makefile": recipe.encode()}).with_gate_on_path().edit(*HARMLESS).run("make", "check").exits(0)
    assert ADD in project.edit(BREAK[0], HARMLESS[2], BREAK[2]).run("make", "check").exits(2).out


@pytest.mark.parametrize("name", ["gate.yaml", "ci/own.yaml"])
def test_init_points_editors_at_a_schema_that_any_command_puts_back(project, name):
    project.library({"ci/keep": ""}).gate("init", "--config", name).exits(0)
    file = project.root / name
    schema = file.parent / re.match(r"# yaml-language-server: \$schema=(\S+)\n", file.read_text())[1]
    shutil.rmtree(project.root / ".gate")
    project.gate("plan").exits(0)
    validator = Draft202012Validator(json.loads(schema.read_text()))
    assert validator.is_valid(YAML(typ="safe").load(file)) and not validator.is_valid({"comands": {}})


def test_gates_own_configuration_is_valid(project):
    project.library({"gate.yaml": (ROOT / "gate.yaml").read_bytes()}).gate("config", "validate").exits(0)
