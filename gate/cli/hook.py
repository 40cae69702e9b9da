import json
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from gate.cli import options, output
from gate.errors import Interrupted
from gate.render import escape

_TOOLS = click.Choice(["claude-code", "opencode", "git"])
_LENIENT = {"ignore_unknown_options": True, "allow_extra_args": True}


@click.group("hook")
@options.place
def command() -> None:
    """Connect gate to a coding agent, or to git.

    Example: gate hook install claude-code
    """


@command.command()
@click.argument("tool", type=_TOOLS)
@options.place
def install(tool: str) -> None:
    """Add gate to this project's settings for a tool, keeping what is there.

    Example: gate hook install opencode
    """
    after = (
        "Commits are now checked first."
        if tool == "git"
        else f"Start {tool} again; `gate quality stats` shows its scores."
    )
    _edit(tool, install=True, done=after, idle=f"gate is already installed for {tool}.")


@command.command()
@click.argument("tool", type=_TOOLS)
@options.place
def uninstall(tool: str) -> None:
    """Take out what install added.

    Example: gate hook uninstall git
    """
    _edit(
        tool, install=False, done=f"gate is no longer installed for {tool}.", idle=f"gate is not installed for {tool}."
    )


@command.command("claude-code", context_settings=_LENIENT)
@options.place
def claude_code() -> None:
    """Take one of Claude Code's events on stdin. Always exits 0.

    Example: gate hook claude-code < event.json
    """
    _listen("claude_code")


@command.command(context_settings=_LENIENT)
@options.place
def opencode() -> None:
    """Take the opencode plugin's events on stdin, one on each line. Always exits 0.

    Example: gate hook opencode < events.jsonl
    """
    _listen("opencode")


def _edit(tool: str, install: bool, done: str, idle: str) -> None:
    from gate.agents.install import apply
    from gate.workflows import session

    with session.opened(options.here()) as current:
        edits, root = apply(tool, current.repo, install), current.repo.root
    verbs = (
        "Moved the earlier hook to" if one.moved_from else "Removed" if one.content is None else "Wrote"
        for one in edits
    )
    lines = [f"{verb} {os.path.relpath(edit.file, root)}" for verb, edit in zip(verbs, edits, strict=True)]
    output.show("".join(f"{escape.line(line)}\n" for line in [*lines, done if edits else idle]))


def _listen(agent: str) -> None:
    """Whatever goes wrong, the agent gets nothing or one JSON object, and status 0."""
    from dataclasses import replace

    from gate import process
    from gate.agents import follow
    from gate.agents.events import Reply, text

    module, reply, place = import_module(f"gate.agents.{agent}"), Reply(), Path(".")
    try:
        given = options.session_options({})
        place = given.folder
        payloads = _payloads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"), place)
        if happened := [event for payload in payloads for event in module.read(payload)]:
            place = follow.folder(text(payloads[0], "cwd"), place, os.environ if agent == "claude_code" else {})
            follow.handle(replace(given, folder=place.resolve()), happened, reply)
    except Interrupted:
        process.forget_stop()
    except Exception:
        follow.note_failure(place)
    if answer := module.answer(reply):
        output.show(json.dumps(answer) + "\n")


def _payloads(text: str, place: Path) -> list[Any]:
    """One document, or one on each line. A bad line costs only itself."""
    from gate.agents import follow

    try:
        return [json.loads(text)] if text.strip() else []
    except ValueError:
        pass
    found = []
    for line in filter(str.strip, text.split("\n")):
        try:
            found.append(json.loads(line))
        except ValueError:
            follow.note_failure(place)
    return found
