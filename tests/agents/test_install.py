"""gate hook install and uninstall, in scratch repositories."""

import json

import pytest
from harness import BREAK, HARMLESS

SETTINGS = ".claude/settings.json"
OWN = {"model": "é", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "Notification": []}}


def hook(project, verb, tool):
    return project.gate("hook", verb, tool)


def files(project):
    return {
        file: content for file, content in project.state().items() if ".git" not in file.parts or "hooks" in file.parts
    }


@pytest.mark.parametrize("tool", ["claude-code", "opencode", "git"])
@pytest.mark.parametrize(
    "own", [{}, {SETTINGS: json.dumps(OWN, indent=4, ensure_ascii=False) + "\n", ".opencode/plugins/mine.js": ""}]
)
def test_twice_is_once_and_uninstall_undoes_it(project, tool, own):
    before, folders = files(project.library(own)), set(project.root.glob(".[co]*"))
    hook(project, "install", tool).exits(0)
    once = files(project)
    assert "already" in hook(project, "install", tool).exits(0).out
    assert before != once == files(project)
    hook(project, "uninstall", tool).exits(0)
    assert (files(project), set(project.root.glob(".[co]*"))) == (before, folders)


def test_the_installed_command_runs_and_the_users_hooks_stay(project):
    project.library({SETTINGS: b"\xef\xbb\xbf" + json.dumps(OWN).encode()})
    hook(project, "install", "claude-code").exits(0)
    theirs, ours = json.loads((project.root / SETTINGS).read_text())["hooks"]["Stop"]
    assert theirs == OWN["hooks"]["Stop"][0]
    tool = {"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": {"file_path": BREAK[0]}}
    project.edit(*BREAK)
    for event in (tool, {"hook_event_name": "Stop"}):
        out = project.run("sh", "-c", ours["hooks"][0]["command"], stdin=json.dumps(event | {"session_id": "s"})).out
    assert json.loads(out)["decision"] == "block"


@pytest.mark.parametrize(
    ("tool", "own"),
    [
        ("claude-code", {SETTINGS: '{"model": '}),
        ("claude-code", {SETTINGS: '{"hooks": []}'}),
        ("claude-code", {".claude/commands/quality-stats.md": "mine"}),
        ("opencode", {".opencode/plugins/gate.js": "mine"}),
    ],
)
def test_what_it_cannot_keep_it_does_not_touch(project, tool, own):
    before = files(project.library(own))
    assert next(iter(own)) in hook(project, "install", tool).exits(2).err
    assert files(project) == before


@pytest.mark.parametrize(
    "script",
    [
        '#!/bin/sh\necho ran >> "$NOTES"\nexit 0\n',
        "#!/usr/bin/env python\nimport os\nopen(os.environ['NOTES'], 'a').write('ran ')\n",
    ],
)
def test_the_git_hook_stops_a_break_and_keeps_the_earlier_hook(project, script):
    project.library().git("config", "core.hooksPath", ".git/own hooks")
    file = project.write({".git/own hooks/pre-commit": script}).root / ".git/own hooks/pre-commit"
    file.chmod(0o755)
    hook(project, "install", "git").exits(0)
    done = project.edit(*BREAK).run("git", "commit", "-am", "breaks").exits(1)
    assert "test_add" in done.err
    project.edit(BREAK[0], BREAK[2], HARMLESS[2]).git("commit", "-am", "fine")
    assert project.notes() == ["ran"]
    hook(project, "uninstall", "git").exits(0)
    assert [(one.name, one.read_text()) for one in file.parent.iterdir()] == [("pre-commit", script)]


def test_hooks_that_other_repositories_share_are_left_alone(project):
    project.library().git("config", "--global", "core.hooksPath", project.home / "hooks")
    assert "core.hooksPath" in hook(project, "install", "git").exits(2).err
