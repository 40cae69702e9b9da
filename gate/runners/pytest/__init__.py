"""Running pytest, and carrying on after a test that takes the runner down with it."""

import fcntl
import marshal
import re
import time
import zlib
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from gate import process
from gate.engine.planner import operand
from gate.model import paths
from gate.model.command import Command
from gate.model.plan import Plan
from gate.model.results import Case, Outcome, Results, Selection, file_of
from gate.runners import events
from gate.runners.launch import Finished, Job, Standby
from gate.runners.pytest.edits import muters, test_edits
from gate.runners.pytest.session import Session

__all__ = ["muters", "observe", "reproduce", "run", "stand_by", "test_edits", "unchanged"]

_NO_TESTS = 5
_PLUGIN = "_gate_pytest"
_DIRECT = re.compile(r"(python[\d.]* -m )?py\.?test")
_POLL_SECONDS = 0.02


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


def observe(job: Job) -> Results:
    return _once(job, _argv(job) or list(job.command.run), Selection(record=True, passive=True))[0]


def stand_by(job: Job) -> None:
    argv = None if job.side.problem else _argv(job)
    if argv is None or not _DIRECT.fullmatch(" ".join(map(paths.name, argv[: argv.index(_PLUGIN) - 1]))):
        return  # a wrapper may do anything before it starts pytest
    folder = job.launcher.private_folder()
    hold = open(folder / "hold", "wb")  # noqa: SIM115
    fcntl.lockf(hold, fcntl.LOCK_EX)
    started = job.start(argv, _variables(job, folder) | {"GATE_HOLD": str(folder / "hold")})
    job.launcher.standbys.append(Standby(_key(job), folder, hold, started))


def reproduce(command: Command, tests: Collection[str]) -> str:
    run = [word for at, word in enumerate(command.run) if at not in command.operands]
    named = [
        operand(paths.relative(file_of(test), command.folder)) + test[len(file_of(test)) :] for test in tests if test
    ]
    return command.typed((*run, *(name.removesuffix("::") for name in named)))


def unchanged(plan: Plan, command: Command, support: Collection[str], head: Results) -> Iterable[str]:
    """None: pytest can list its tests without running them."""
    return ()


def _argv(job: Job) -> list[str] | None:
    """The command with gate's plugin, less the paths that this side lacks. None if it lacks them all."""
    command, folder = job.command, job.side.root / job.command.folder
    absent = [at for at in command.operands if not (folder / file_of(command.run[at])).exists()]
    if not folder.is_dir() or (absent and len(absent) == len(command.operands)):
        return None
    words = [word for at, word in enumerate(command.run) if at not in absent]
    after = next((at + 1 for at, word in enumerate(words) if re.fullmatch(r"(.*/)?py\.?test", word)), len(words))
    return [*words[:after], "-p", _PLUGIN, *words[after:]]


def _key(job: Job) -> object:
    return job.side.root, job.command.identity


def _variables(job: Job, folder: Path) -> dict[str, str]:
    files = {"GATE_REQUEST": folder / "request", "GATE_EVENTS": folder / "events", "GATE_CODE": job.launcher.bytecode}
    return {name: str(file) for name, file in files.items()}


def _once(job: Job, argv: list[str], selection: Selection) -> tuple[Results, dict[str, Case]]:
    """One process: its results, and the tests or files that it stopped at."""
    session, done = _execute(job, argv, selection)
    results = session.finish()
    if not session.started and job.is_missing(done):
        problem = done.exit.failure or done.tail()
        return Results(problem=problem, listed=False, missing_runner=True), {}
    stopped_at = _stopped_at(job, session, done)
    (results.cases if session.collected else results.containers).update(stopped_at)
    results.listed = (session.collected or "" in results.containers) and not session.strays
    unreached = any(results[test].outcome is Outcome.NOT_RUN for test in session.chosen)
    failed = results.fails
    results.stopped = selection.stop and failed and unreached and not session.strays
    results.problem = None if results.stopped else _problem(session, results, done, failed)
    return results, stopped_at


def _execute(job: Job, argv: list[str], selection: Selection) -> tuple[Session, Finished]:
    def watch() -> None:
        failures = session.new_failures()
        if job.watch:
            job.watch(failures, session.results)

    with process.shielded():
        standby = None if selection.record else job.launcher.take_standby(_key(job))
        folder = standby.folder if standby else job.launcher.private_folder()
        (folder / "request").write_bytes(_request(job, selection, folder))
        session = Session(folder / "events", job.side, job.is_ignored)
        if standby:
            standby.hold.close()
        env = _variables(job, folder) | ({"GATE_TRACE": "1"} if selection.record else {})
        started = standby.started if standby else job.start(argv, env)
        with process.meanwhile(watch, _POLL_SECONDS):
            return session, job.finish(started, job.command.run, session.count)


def _request(job: Job, selection: Selection, folder: Path) -> bytes:
    side = job.side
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
    return marshal.dumps(request, 2)


def _stopped_at(job: Job, session: Session, done: Finished) -> dict[str, Case]:
    if done.exit.timed_out:
        idle = time.time() - session.file.stat().st_mtime if session.started else done.exit.seconds
        if idle < job.launcher.settings.hang_share * (job.limit or 0):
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
    lines = done.tail().splitlines()
    last = next((line for line in reversed(lines) if re.search(r"(Error|Exit)\b", line)), lines[-1])
    return {"": events.case(job.side, Outcome.UNLOADABLE, f"pytest could not start: {last}", done.tail())}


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
