"""What the real opencode cannot be made to send offline, or on cue."""

import json

from harness import HARMLESS, responses


def send(project, *calls):
    done = project.gate("hook", "opencode", stdin="\n".join(map(json.dumps, calls))).exits(0)
    assert not (project.root / ".gate/hooks.log").exists()
    return json.loads(done.out or "{}")


def bus(kind, session="s", **properties):
    return {"hook": "event", "event": {"type": kind, "properties": {"sessionID": session, **properties}}}


def prompt(name, session="s"):
    message = {"id": name, "model": {"providerID": "p", "modelID": "m"}}
    return {
        "hook": "chat.message",
        "input": {"sessionID": session},
        "output": {"message": message, "parts": [{"text": name}]},
    }


def step(name, parent, session="s", **more):
    tokens = {"input": 10, "output": 2, "reasoning": 1, "cache": {"read": 5, "write": 0}}
    return bus(
        "message.updated",
        session,
        info={"id": name, "parentID": parent, "role": "assistant", "cost": 0.5, "tokens": tokens, **more},
    )


def edited(file, *lines):
    found = [{"severity": 1, "range": {"start": {"line": line - 1}}} for line in lines]
    given = {"tool": "edit", "sessionID": "s", "callID": str(lines), "args": {"filePath": str(file)}}
    return {"hook": "tool.execute.after", "input": given, "output": {"metadata": {"diagnostics": {str(file): found}}}}


def test_only_what_a_language_server_finds_anew_counts(project):
    file = project.library({"gate.yaml": "hooks: {check_on_stop: false}\n"}).root / HARMLESS[0]
    send(project, prompt("one"))
    send(project.edit(*HARMLESS), edited(file, 2, 6), bus("session.idle"), prompt("two"))
    send(project, edited(file, 6), bus("session.idle"))
    assert [row["diagnostic_notes"] for row in responses(project)] == ["1 new error", "1 resolved error"]


def test_an_api_error_is_one_response_and_an_interruption_is_no_error(project):
    failure, abort = {"name": "APIError"}, {"name": "MessageAbortedError"}
    calls = [
        prompt("one"),
        bus("session.error", error=abort),
        bus("session.idle"),
        prompt("two"),
        step("a", "two"),
        bus("session.error", error=failure),
    ]
    answer = send(project.library(), *calls, bus("session.idle"), step("a", "two", error=failure), bus("session.idle"))
    assert [(row["id"], row["correctness_score"], row["tokens_input"]) for row in responses(project)] == [
        ("one", 100, None),
        ("two", 70, 15),
    ]
    assert list(answer) == ["toasts"] and len(answer["toasts"]) == 1


def test_a_subagents_work_counts_for_the_response_that_started_it(project):
    child = [
        bus("session.created", "c", info={"parentID": "s"}),
        prompt("sub", "c"),
        step("b", "sub", "c"),
        bus("session.idle", "c"),
    ]
    send(project.library(), prompt("one"), *child, step("a", "one"), step("a", "one"), bus("session.idle"))
    assert [(row["id"], row["tokens_output"], row["cost"], row["is_collaborative"]) for row in responses(project)] == [
        ("one", 6, 1, True)
    ]
