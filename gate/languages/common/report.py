"""Runs any test command that writes a report. gate cannot select its tests, so every run is the whole command."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from gate.engine import identity
from gate.execution import written
from gate.execution.launch import Finished, Job
from gate.formats.text import plain
from gate.languages.common.cases import make_case
from gate.languages.common.names import missing_name
from gate.languages.runner import Runner
from gate.model.plan import Plan
from gate.model.results import OUTSIDE, Case, Outcome, Results, Selection
from gate.reports import source
from gate.reports.results import Grader


def run(job: Job, selection: Selection) -> Results:
    if job.side.problem:
        return Results(problem=job.side.problem, listed=False)
    watched = job.monitor()
    done, files = written.execute(job, job.command.run, watched.env)
    if not files and job.is_missing(done):
        return Results(problem=done.exit.failure or done.tail(), listed=False, missing_runner=True)
    lacks = watched.lacks()
    try:
        sheet = written.sheet(done, files, job, Grader(job.launcher.config.results))
    except source.Unreadable as error:
        if files or done.exit.ok or done.exit.timed_out:
            return Results(problem=f"{error.problem}\n{done.tail()}".strip(), listed=False, lacks=lacks)
        # It failed before it wrote anything, so the whole suite did not load.
        unloadable = make_case(job.side, Outcome.UNLOADABLE, error.problem, done.tail())
        return Results(containers={"": unloadable}, lacks=lacks)

    _, reported = identity.line_up([], [sheet], str(job.side.root))
    results = Results(lacks=lacks, exit_code=done.exit.code, environment=str(done.exit))
    if sheet.shows_failure:
        results.problem = _early_stop(job, done)
    if not done.exit.ok:
        results.unreached_steps = job.command.output.unreached_steps(len(files))
    outside_any_test = {f"{name}::{OUTSIDE}": case for name, case in reported.containers.items()}
    for test, case in (reported.cases | outside_any_test).items():
        results.cases[test] = _comparable(job, case, selection.removed)
    for name, case in reported.containers.items():
        results.containers[name] = make_case(job.side, Outcome.UNLOADABLE, case.message)
    return results


def _early_stop(job: Job, done: Finished) -> str | None:
    """A report does not say that tests are missing from it, but the runner's output may."""
    patterns = job.launcher.settings.stopped_early.values()
    with open(done.log, encoding="utf-8", errors="replace") as output:
        for raw_line in output:
            line = plain(raw_line).rstrip()
            if any(re.match(pattern, line) for pattern in patterns):
                return f"it stopped at a failure, so other tests may not have run\n{line}"
    return None


def _comparable(job: Job, case: Case, removed: Collection[str]) -> Case:
    gone = missing_name(case.message, removed, job.launcher.settings.undefined) if case.outcome.failing else None
    return replace(make_case(job.side, case.outcome, case.message), detail=case.detail, line=case.line, gone=gone)


def observe(job: Job) -> Results:
    return run(job, Selection())


def skip_causes(plan: Plan, files: Collection[str]) -> Iterable[str]:
    """Which files decide what this command runs is not known."""
    return ()


RUNNER = Runner(run=run, observe=observe, skip_causes=skip_causes)
