"""The command line: policy, overrides, set-up and bad usage."""

import re

import pytest
from harness import ADD, BREAK, HARMLESS, configured, stopping

LOOSE = "rules: {regression: false}\n"


@pytest.mark.parametrize(
    "files",
    [{"gate.yaml": LOOSE}, {"team.yaml": LOOSE}, {"gate.yaml": "base: HEAD"}],
    ids=["rules", "extended-file", "base"],
)
def test_under_the_bases_policy_a_change_cannot_loosen_its_gate(project, files):
    project.library({"gate.yaml": "extends: [team.yaml]", "team.yaml": ""}).edit(*BREAK).commit(files)
    project.check(exits=0)
    report = project.check("--policy", "base", exits=1)
    assert [(finding["subject"], finding["action"]) for finding in report["findings"]] == [
        (ADD, "block"),
        (*files, "warn"),
    ]


def test_the_override_flag_can_be_refused(project):
    project.library({"gate.yaml": "overrides: {flag: false}"}).edit(*BREAK)
    assert "overrides" in project.gate("check", "--override", "please").exits(2).err


def test_an_override_is_shown_with_its_blocker(project):
    out = project.library().edit(*BREAK).gate("check", "--override", "agreed").exits(0).out
    assert out.startswith("PASS: overridden from block: agreed") and ADD in out


def test_a_trailer_counts_only_if_allowed_and_only_for_its_own_commit(project):
    project.start({"gate.yaml": "commands: {t: {kind: lint, run: sh t.sh}}", "t.sh": "true"})
    project.commit({"t.sh": "false"}, "Break it\n\nGate-Override: on purpose")
    project.check(exits=1)
    (project.home / "gate.yaml").write_text((project.root / "gate.yaml").read_text() + "\noverrides: {trailer: true}")
    allowing = ["--config", project.home / "gate.yaml"]
    assert project.check(*allowing, exits=0)["override"]["reason"] == "on purpose"
    project.write({"more.c": ""}).check(*allowing, exits=1)


def test_a_security_change_warns_and_passes(project):
    report = project.library().write({"lib/auth.py": ""}).check(exits=0)
    assert [(finding["cell"], finding["subject"]) for finding in report["findings"]] == [
        ("needs_review", "lib/auth.py")
    ]


def test_no_verifier_says_why_a_target_was_passed_over(project):
    project.start({"Makefile": "test:\n\tpip install x\n", "a.c": ""}).write({"a.c": "int a;"})
    report = project.check(exits=3)
    assert stopping(report) == ["no_verifier"] and "never.install" in report["findings"][0]["message"]


def test_what_init_suggests_works_once_uncommented(project):
    project.library(settings="[tool.ruff]").call("init", cwd="lib").exits(0)
    text = (project.root / "gate.yaml").read_text()
    assert configured(text) == configured()
    uncommented = configured(re.sub(r"(?m)^# (?=\s*[a-z]\w*:)", "", text))
    assert (uncommented.commands["test"].run, uncommented.base) == (("python", "-m", "pytest"), "origin/main")
    assert "already exists" in project.call("init").exits(2).err
    assert (project.root / "gate.yaml").read_text() == text


def test_the_folder_may_come_before_or_after_the_command(project):
    project.library().edit(*HARMLESS)
    outputs = [
        project.gate(*args, cwd="..").exits(0).out
        for args in (["-C", project.root, "plan"], ["plan", "-C", "a project/lib"])
    ]
    assert outputs == [project.gate("plan").out] * 2


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["plan", "-C", "nowhere"], "no such folder"),
        (["plan", "-C", ".."], "not in a git working tree"),
        (["plan", "--config", "nope.yaml"], "nope.yaml"),
        (["plan", "--config", "lib"], "cannot read lib"),
        (["plan", "--staged", "--head", "HEAD"], "give one of them"),
        (["plan", "--max-cost", "lwo"], "low"),
        (["plan", "--output", "pdf=a.pdf"], "FORMAT=FILE"),
        (["check", "--output", "json=lib"], "cannot write"),
        (["check", "--timeout", "nan"], "a number"),
        (["check", "--override", ""], "reason"),
        (["base", "--pin", "nope"], "nope"),
        (["chek"], "No such command"),
    ],
)
def test_bad_usage(project, args, message):
    done = project.library().call(*args).exits(2)
    assert (done.out, message in done.err, "Traceback" in done.err) == ("", True, False)


def test_two_configuration_files(project):
    assert "Keep one" in project.library({"gate.yaml": "", "gate.yml": ""}).call("config", "validate").exits(2).err
