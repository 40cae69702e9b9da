"""Running a test script with inject/node loaded into it. The script stays as the project wrote it."""

import json
import os
import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from gate import bundle, process
from gate.engine.planner import naming
from gate.model import paths
from gate.model.command import Command
from gate.model.results import Outcome, Results, Selection, file_of, unnumbered
from gate.runners import whole_files
from gate.runners.javascript.session import Session
from gate.runners.launch import Finished, Job

INJECT = bundle.INJECT / "node"
_OTHER_STEPS = "(the script's other steps)"
# A script that sets NODE_OPTIONS itself would drop gate's, so `node` on its PATH puts them back.
_NODE = """#!/bin/sh
case "$NODE_OPTIONS" in *{options}*) ;; *) [ -z "$GATE_NODE" ] || export NODE_OPTIONS={options}" $NODE_OPTIONS" ;; esac
exec {node} "$@"
"""


def run(job: Job, selection: Selection, options: Sequence[str] = ()) -> Results:
    """`options` are for Node.js, beside the preload."""
    return whole_files.run(job, selection, partial(_resuming, options))


def reproduce(command: Command, tests: Collection[str], by_name: Sequence[str] = ()) -> str:
    files = [file for file in dict.fromkeys(map(file_of, tests)) if file in command.collects]
    named = naming(command, files) if files else None
    return command.typed((*named, *by_name) if named else command.run)


def title_option(option: str, tests: Collection[str]) -> list[str]:
    """The last title alone, since the runners and their versions join titles differently."""
    titles = [unnumbered(test.partition("::")[2].rpartition(" > ")[2]) for test in tests]
    plain = len(titles) == 1 and re.fullmatch(r"[^(].*", titles[0])
    return [option, whole_files.escaped(titles[0]) + "$"] if plain else []


def _resuming(options: Sequence[str], job: Job, selection: Selection) -> Results:
    """After a file takes the runner down with it, the rest is started again."""
    total, hangs = Results(), 0
    for _ in range(1 + job.launcher.settings.resumes):
        part, settled = _once(job, selection, options)
        total = replace(
            part,
            cases=total.cases | part.cases,
            containers=total.containers | part.containers,
            scopes=total.scopes | part.scopes,
        )
        hangs += any(case.outcome is Outcome.HUNG for case in part.containers.values())
        if not settled or hangs > 1:
            break
        selection = replace(selection, exclude=selection.exclude | settled)
    return total


def _once(job: Job, selection: Selection, options: Sequence[str]) -> tuple[Results, set[str]]:
    """One run of the script. If a file stopped it, also the files that need not run again."""
    folder = job.launcher.private_folder()
    with process.shielded():
        done = job.finish(job.start(job.command.run, _prepare(job, selection, options, folder)), job.command.run)
    session = Session(folder / "events", job.side, paths.join(job.command.folder, "package.json"))
    if not session.begun or not (session.started or session.ended or done.exit.timed_out):
        return whole_files.never_started(job, done), set()
    cut = _stops_at_the_runner(job.command, selection) and bool(session.codes)
    if session.codes and (done.exit.ok or cut):
        job.amend(done, max(session.codes))
    results = session.results(selection.exclude)
    stopped = whole_files.interrupted(job, done, folder / "events")
    if stopped:
        results.containers |= dict.fromkeys(sorted(session.unfinished - selection.exclude), stopped)
    if not session.ended:
        results.problem = f"{job.command.runner} stopped before its end: the command {done.exit}\n{done.tail()}"
        return results, session.started if stopped and session.unfinished else set()
    results.problem = _disagreement(job, session, results, done)
    steps = f"{session.manifest}::{_OTHER_STEPS}"
    if done.exit.ok or cut or results.problem:
        results.scopes.add(steps)
    else:
        case = whole_files.failure(job.side, Outcome.FAILED, f"Apart from its tests, `{job.command.line}` {done.exit}.")
        why = "it fails on both sides, and its exit status cannot show whether something more is broken"
        results.cases[steps] = replace(case, detail=job.side.portable(done.tail()), obstacle=why)
    return results, set()


def _stops_at_the_runner(command: Command, selection: Selection) -> bool:
    """Another attempt at some tests has no use for the script's later steps. A first run does, even after a failure."""
    own = [step for step in command.steps if re.search(r"\b(jest|vitest)\b| --test\b", step)]
    asked = selection.only or selection.until or ()
    return len(own) == 1 and bool(asked) and not any(test.endswith(_OTHER_STEPS) for test in asked)


def _disagreement(job: Job, session: Session, results: Results, done: Finished) -> str | None:
    failed = results.fails
    if done.exit.timed_out or len(session.codes) < session.begun:
        return f"{job.command.runner} reported its tests and did not exit: the command {done.exit}"
    if any(session.codes) and not (failed or session.has_a_floor or session.failed_elsewhere):
        return f"{job.command.runner} exited {max(session.codes)}, although no test failed\n{done.tail()}"
    return None


def _prepare(job: Job, selection: Selection, options: Sequence[str], folder: Path) -> dict[str, str]:
    """Write the request, and return the variables that lead to it."""
    side, env = job.side, job.side.environment(job.command)
    words = " ".join(json.dumps(word, ensure_ascii=False) for word in (f"--require={INJECT / 'preload.cjs'}", *options))
    shim = folder / "bin/node"
    request = {
        "root": os.path.realpath(side.root),
        "exclude": sorted(selection.exclude),
        "within": whole_files.scopes(selection),
        "events": str(folder / "events"),
        "cache": str(side.settings.with_name("cache") / "node") if side.is_clone else None,
        "status": int(_stops_at_the_runner(job.command, selection)),
        "options": words,
        "node": str(shim),
    }
    (folder / "request").write_text(json.dumps(request))
    (folder / "events").touch()
    if node := process.find_program("node", side.root / job.command.folder, env):
        shim.parent.mkdir()
        shim.write_bytes(os.fsencode(_NODE.format(options=shlex.quote(words), node=shlex.quote(node))))
        shim.chmod(0o755)
    return {
        "GATE_NODE": str(folder / "request"),
        "NODE_OPTIONS": f"{words} {env.get('NODE_OPTIONS', '')}".strip(),
        "PATH": os.pathsep.join([str(shim.parent), env.get("PATH", os.defpath)]),
    }
