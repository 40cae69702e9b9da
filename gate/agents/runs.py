"""The verifiers that an agent runs in its own shell, as evidence."""

import hashlib
import os
import re
import shlex
import time
from dataclasses import replace
from typing import Any

from gate.agents.events import Shell
from gate.agents.watch import Watch
from gate.discovery.tools import verifier_of
from gate.errors import GateError
from gate.model import paths
from gate.model.command import TRACED, Command
from gate.model.plan import Method, Narrowing
from gate.model.record import Details
from gate.workflows import environments, plan, recording, run, session
from gate.workflows.session import Session

_SIMPLE = re.compile(r"\s*(?:cd\s+(\S+|'[^']*'|\"[^\"$`]*\")\s*&&\s*)?([^\n;&|<>$`(){}*?~]+?)(?:\s+2>&1)?\s*")
_KEPT = 20


def note(watch: Watch, event: Shell) -> None:
    """Only a single command counts: the exit status of a pipeline or a list is not the verifier's."""
    running = watch.conversation.running
    began = running.pop(event.call, None) if event.code is not None else None
    command = _command(watch, replace(event, folder=began[2]) if began else event)
    if command is None or not _may_verify(watch, command):
        return
    with session.opened(replace(watch.options, base="HEAD")) as current:
        if event.code is None:
            running[event.call] = [current.evidence_tree(current.change.after), time.time(), event.folder]
            watch.conversation.running = dict(list(running.items())[-_KEPT:])
        elif problem := _record(current, command, event, began):
            raise GateError(problem)


def _command(watch: Watch, event: Shell) -> Command | None:
    match = _SIMPLE.fullmatch(event.line)
    try:
        moved, words = (shlex.split(match[1] or ""), shlex.split(match[2], comments=True)) if match else ([], [])
    except ValueError:
        return None
    env = {}
    while words and (assignment := re.fullmatch(r"(\w+)=(.*)", words[0])):
        env[assignment[1]] = assignment[2]
        words.pop(0)
    folder = watch.inside(os.path.join(event.folder or ".", *moved))
    if not words or folder is None or not (watch.root / folder).is_dir():
        return None
    return replace(Command.unplanned(words, paths.join("", folder)), env=tuple(sorted(env.items())))


def _may_verify(watch: Watch, command: Command) -> bool:
    """By its program alone, so that `ls` and `git status` cost no look at the tree."""
    config = watch.config
    sources = config.discovery.sources.values()
    known = [*(one.run for one in sources), *(one.run for source in sources for one in source.commands.values())]
    programs = {paths.name(words[0]) for words in (*known, *(one.run for one in config.commands.values())) if words}
    return bool(verifier_of(command.run, config.discovery)) or paths.name(command.run[0]) in {
        *programs,
        *config.discovery.managers,
    }


def _record(current: Session, command: Command, event: Shell, began: list[Any] | None) -> str | None:
    head, tools = current.change.after, current.tools
    verifier = tools.verifier(command.run)
    planned = run.planned_as(plan.make(current, Narrowing(), method=Method.GRAPH), tools, command)
    if not (verifier or planned):
        return None
    tree = current.evidence_tree(head)
    before, started = began[:2] if began else (tree, time.time())
    record = replace(
        recording.new_record(current, "hook", command, before, None),
        started=started,
        exit_code=event.code,
        failed=event.code != 0,
        tree_after=tree,
        stdout_sha256=hashlib.sha256(event.out.encode()).hexdigest(),
        stderr_sha256=hashlib.sha256(event.err.encode()).hexdigest(),
    )
    command = replace(command, python=planned.python) if planned else command
    is_pytest = verifier and verifier.runner == TRACED
    passed = re.search(current.config.hooks.pytest_passed or "(?!)", event.out)
    if not is_pytest or (passed and environments.starts_the_planned_interpreter(current, command)):
        record = replace(record, environment=environments.of_command(current, command.run, command))
    return recording.keep(current, record, Details())
