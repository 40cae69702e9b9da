"""Any test command that writes a report. gate cannot select its tests, so every run is the whole command."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from gate.engine import identity
from gate.model.change import Hunk
from gate.model.command import Command
from gate.model.plan import Plan
from gate.model.results import OUTSIDE, Outcome, Results, Selection
from gate.reports import source
from gate.reports.results import Grader
from gate.runners import events, written
from gate.runners.launch import Job
from gate.runners.names import missing_name, removed_names
from gate.runners.protocol import TestEdits

__all__ = ["muters", "observe", "reproduce", "run", "stand_by", "test_edits", "unchanged"]


def run(job: Job, selection: Selection) -> Results:
    if job.side.problem:
        return Results(problem=job.side.problem, listed=False)
    watched = events.Events(job.launcher.private_folder() / "events", job.is_ignored)
    done, files = written.execute(job, job.command.run, watched.env)
    if not files and job.is_missing(done):
        return Results(problem=done.exit.failure or done.tail(), listed=False, missing_runner=True)
    lacks = watched.lacks()
    try:
        sheet = written.sheet(done, files, job, Grader(job.launcher.config.results))
    except source.Unreadable as error:
        if files or done.exit.ok or done.exit.timed_out:
            return Results(problem=f"{error.problem}\n{done.tail()}".strip(), listed=False, lacks=lacks)
        stopped = events.case(job.side, Outcome.UNLOADABLE, error.problem, done.tail())
        return Results(containers={"": stopped}, lacks=lacks)
    found = identity.line_up([], [sheet], str(job.side.root))[1]
    outside = {f"{name}::{OUTSIDE}": case for name, case in found.containers.items()}
    results = Results(lacks=lacks, exit_code=done.exit.code, environment=str(done.exit))
    for test, case in (found.cases | outside).items():
        gone = (
            missing_name(case.message, selection.removed, job.launcher.settings.undefined)
            if case.outcome.failing
            else None
        )
        made = events.case(job.side, case.outcome, case.message)
        results.cases[test] = replace(made, detail=case.detail, line=case.line, gone=gone)
    for name, case in found.containers.items():
        results.containers[name] = events.case(job.side, Outcome.UNLOADABLE, case.message)
    return results


def observe(job: Job) -> Results:
    return run(job, Selection())


def stand_by(job: Job) -> None:
    """The command cannot be held back once it has started."""


def reproduce(command: Command, tests: Collection[str]) -> str:
    return command.typed(command.run)


def muters(plan: Plan, muted: Collection[str]) -> Iterable[str]:
    """Which files steer this command is not known."""
    return ()


def unchanged(plan: Plan, command: Command, support: Collection[str], head: Results) -> Iterable[str]:
    return ()


def test_edits(plan: Plan, support: Collection[str], hunks: Callable[[str], list[Hunk]]) -> TestEdits:
    """Which tests a file holds is not known, so an edit to one may touch any."""
    restore = {path: plan.change.before.read(path) for path in support if path in plan.change.before}
    removed = removed_names(plan.change, [path for path in plan.code if path not in support], restore.values())
    return TestEdits(restore, frozenset([""] if restore else []), removed=removed)
