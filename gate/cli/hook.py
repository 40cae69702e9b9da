"""`gate hook` installs the hooks, and receives the agents' events."""

import json
import os
import sys
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from gate.cli import options, output
from gate.errors import Interrupted
from gate.render import escape

_TOOLS = click.Choice(["claude-code", "opencode", "git"])
# A hook must not fail on arguments that a later version of gate wrote into the agent's settings.
_IGNORE_EXTRA_ARGUMENTS = {"ignore_unknown_options": True, "allow_extra_args": True}


@click.group("hook")
@options.location
def command() -> None:
    """Connect gate to a coding agent, or to git.

    Example: gate hook install claude-code
    """


@command.command()
@click.argument("tool", type=_TOOLS)
@options.location
def install(tool: str) -> None:
    """Add gate to this project's settings for a tool, keeping what is there.

    Example: gate hook install opencode
    """
    if not _change_settings(tool, install=True):
        output.show(f"gate is already installed for {tool}.\n")
    elif tool == "git":
        output.show("Commits are now checked first.\n")
    else:
        output.show(f"Start {tool} again; `gate quality stats` shows its scores.\n")


@command.command()
@click.argument("tool", type=_TOOLS)
@options.location
def uninstall(tool: str) -> None:
    """Remove what install added.

    Example: gate hook uninstall git
    """
    if _change_settings(tool, install=False):
        output.show(f"gate is no longer installed for {tool}.\n")
    else:
        output.show(f"gate is not installed for {tool}.\n")


@command.command("claude-code", context_settings=_IGNORE_EXTRA_ARGUMENTS)
@options.location
def claude_code() -> None:
    """Read one of Claude Code's events from stdin. Always exits 0.

    Example: gate hook claude-code < event.json
    """
    _receive_events("claude_code")


@command.command(context_settings=_IGNORE_EXTRA_ARGUMENTS)
@options.location
def opencode() -> None:
    """Read the opencode plugin's events from stdin, one on each line. Always exits 0.

    Example: gate hook opencode < events.jsonl
    """
    _receive_events("opencode")


def _change_settings(tool: str, install: bool) -> bool:
    """Install or uninstall, and list the files that this changed. Returns whether there were any."""
    from gate.agents.install import apply
    from gate.workflows import session as sessions

    with sessions.opened(options.without_a_base()) as session:
        edits = apply(tool, session.repo, install)
        root = session.repo.root
    for edit in edits:
        if edit.moved_from:
            action = "Moved the earlier hook to"
        elif edit.content is None:
            action = "Removed"
        else:
            action = "Wrote"
        output.show(escape.line(f"{action} {os.path.relpath(edit.file, root)}") + "\n")
    return bool(edits)


def _receive_events(agent: str) -> None:
    """Whatever goes wrong, the agent gets nothing or one JSON object, and status 0."""
    from gate import process
    from gate.agents import follow, hook_log
    from gate.agents.events import Reply
    from gate.agents.payloads import text

    adapter = import_module(f"gate.agents.{agent}")
    reply = Reply()
    folder = Path(".")  # the best guess so far at where a failure can be logged
    try:
        session_options = options.session_options({})
        folder = session_options.folder
        payloads = _parse_payloads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"), folder)
        if events := [event for payload in payloads for event in adapter.read(payload)]:
            # Another agent may have been started from Claude Code, and have inherited its variables.
            env = os.environ if agent == "claude_code" else {}
            folder = follow.working_folder(text(payloads[0], "cwd"), folder, env)
            follow.handle(replace(session_options, folder=folder.resolve()), events, reply)
    except Interrupted:
        process.forget_stop()
    except Exception:
        hook_log.note_failure(folder)
    if answer := adapter.answer(reply):
        output.show(json.dumps(answer) + "\n")


def _parse_payloads(text: str, folder: Path) -> list[Any]:
    """Read one JSON document, or one on each line. A line that is not JSON is logged and skipped."""
    from gate.agents import hook_log

    with suppress(ValueError):
        return [json.loads(text)]
    payloads = []
    for line in text.split("\n"):
        if not line.strip():
            continue
        try:
            payloads.append(json.loads(line))
        except ValueError:
            hook_log.note_failure(folder)
    return payloads
