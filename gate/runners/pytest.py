"""Running pytest, and carrying on after a test that takes the runner down with it."""

import marshal
import re
import time
import zlib
from collections.abc import Collection
from dataclasses import replace

from gate.engine.planner import operand
from gate.model import paths
from gate.model.command import Command, typed
from gate.model.results import Case, Outcome, Results, Selection, file_of
from gate.runners.launch import Finished, Job
from gate.runners.pytest_edits import test_edits
from gate.runners.pytest_events import Session

__all__ = ["reproduce", "run", "test_edits"]

_NO_TESTS = 5
_HANG_SHARE = 0.25  # a test that was still running after this much of the time limit hung; else the suite is slow


def run(job: Job, selection: Selection) -> Results:
    if job.side.problem:
        return Results(problem=job.side.problem, listed=False)
    argv = _argv(job)
    if argv is None:
        return Results()
    total, hangs = Results(), 0
    for _ in range(1 + job.launcher.settings.resumes):
        part, stopped_at = _once(job, argv, selection)
        done = {test: case for test, case in total.cases.items() if case.outcome is not Outcome.NOT_RUN}
        total = replace(
            part,
            cases=total.cases | part.cases | done,
            containers=total.containers | part.containers,
            lacks=tuple(sorted({*total.lacks, *part.lacks})),
        )
        hangs += any(case.outcome is Outcome.HUNG for case in stopped_at.values())
        if not (stopped_at and part.problem) or hangs > 1:
            break
        finished = frozenset(test for test, case in total.cases.items() if case.outcome is not Outcome.NOT_RUN)
        selection = replace(selection, skip=selection.skip | finished, exclude=selection.exclude | stopped_at.keys())
    return total


def reproduce(command: Command, tests: Collection[str]) -> str:
    run = [word for at, word in enumerate(command.run) if at not in command.operands]
    named = [
        operand(paths.relative(file_of(test), command.folder)) + test[len(file_of(test)) :] for test in tests if test
    ]
    return typed((*run, *(name.removesuffix("::") for name in named)), command.folder, command.env)


def _argv(job: Job) -> list[str] | None:
    """The command with gate's plugin, less the paths that this side lacks. None if it lacks them all."""
    command, folder = job.command, job.side.root / job.command.folder
    absent = [at for at in command.operands if not (folder / file_of(command.run[at])).exists()]
    if not folder.is_dir() or (absent and len(absent) == len(command.operands)):
        return None
    words = [word for at, word in enumerate(command.run) if at not in absent]
    after = next((at + 1 for at, word in enumerate(words) if re.fullmatch(r"(.*/)?py\.?test", word)), len(words))
    return [*words[:after], "-p", "_gate_pytest", *words[after:]]


def _once(job: Job, argv: list[str], selection: Selection) -> tuple[Results, dict[str, Case]]:
    """One process: its results, and the tests or files that it stopped at."""
    folder, side = job.launcher.private_folder(), job.side
    request = {
        name: sorted(value) if isinstance(value, frozenset) else value for name, value in vars(selection).items()
    }
    request |= {
        "first": [sorted(files) for files in selection.first],
        "root": str(side.root),
        "cache": str(folder / "cache"),
        "restored": list(side.restored),
        "seed": zlib.crc32(bytes(job.launcher.scratch)),
        "turn": str(job.launcher.scratch / "turn") if selection.take_turns else None,
    }
    (folder / "request").write_bytes(marshal.dumps(request, 2))
    session = Session(folder / "events", side, job.is_ignored)
    env = {"GATE_REQUEST": str(folder / "request"), "GATE_EVENTS": str(session.file)}
    env |= {"GATE_CODE": str(job.launcher.bytecode)} | ({"GATE_TRACE": "1"} if selection.record else {})
    done = job.execute(argv, env, session.count)
    results = session.finish()
    if not session.started and job.is_missing(done):
        problem = done.exit.failure or done.tail()
        return Results(problem=problem, listed=False, missing_runner=True), {}
    stopped_at = _stopped_at(job, session, done)
    (results.cases if session.collected else results.containers).update(stopped_at)
    results.listed = (session.collected or "" in results.containers) and not session.strays
    unreached = any(results[test].outcome is Outcome.NOT_RUN for test in session.chosen)
    failed = any(case.outcome.failing for case in (*results.cases.values(), *results.containers.values()))
    results.stopped = selection.stop and failed and unreached and not session.strays
    results.problem = None if results.stopped else _problem(session, results, done, failed)
    return results, stopped_at


def _stopped_at(job: Job, session: Session, done: Finished) -> dict[str, Case]:
    if done.exit.timed_out:
        idle = time.time() - session.file.stat().st_mtime if session.started else done.exit.seconds
        if idle < _HANG_SHARE * (job.limit or 0):
            return {}
        case = Case(Outcome.HUNG, f"still running at the time limit of {job.limit:g} s")
    else:
        case = Case(Outcome.CRASHED, f"pytest {done.exit} in the middle of it")
    if session.collected:
        return dict.fromkeys(session.running, case)
    if "" in session.results.containers:
        return {}
    if session.loading and not session.ended:
        return dict.fromkeys(session.loading, replace(case, message=f"while loading: {case.message}"))
    if done.exit.timed_out or not done.tail():
        return {"": replace(case, message=f"while starting: {case.message}")}
    last = done.tail().splitlines()[-1]
    return {"": session.case(Outcome.UNLOADABLE, f"pytest could not start: {last}", done.tail())}


def _problem(session: Session, results: Results, done: Finished, failed: bool) -> str | None:
    """A run counts only if it reached its end, ran its own side's code, and its exit status agrees with it."""
    if session.strays:
        return f"it imported {session.strays[0]}, which is not this side's own code"
    if "" in results.containers:
        return None
    unreached = sum(results[test].outcome is Outcome.NOT_RUN for test in session.chosen)
    if not session.collected:
        return f"pytest {done.exit} while it was collecting tests"
    if unreached:
        return f"pytest {done.exit} with {unreached} of {len(session.chosen)} tests still to run"
    if session.running:
        return None  # it stopped at its last test, which is reported
    if done.exit.timed_out or not session.ended or done.exit.code not in ((1,) if failed else (0, _NO_TESTS)):
        return f"pytest {done.exit}, although {'tests' if failed else 'no test'} failed\n{done.tail()}"
    return None
