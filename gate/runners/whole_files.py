"""What the runners share that select whole files or packages, and that gate cannot trace."""

import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gate.checkout.side import Side
from gate.model import paths
from gate.model.plan import Plan
from gate.model.results import Case, Outcome, Results, Selection, file_of
from gate.runners import events
from gate.runners.launch import Finished, Job
from gate.runners.names import missing_name

_PLACES = re.compile(r"(?<=\w):\d+(:\d+)?|\(\d+[:,]\d+\)")


def observe(job: Job) -> None:
    """Reading its results would change what it prints, so only its exit status is kept."""
    job.execute(job.command.run)


def stand_by(job: Job) -> None:
    """It cannot be held back once it has started."""


def muters(plan: Plan, muted: Collection[str]) -> Iterable[str]:
    return plan.graph.settings.intersection(plan.change.paths)


def scopes(selection: Selection) -> list[list[str]]:
    """A file is wanted if it lies within one entry of each list."""
    return [sorted(set(map(file_of, names))) for names in (selection.files, selection.only) if names]


def wanted(selection: Selection, files: Iterable[str]) -> list[str]:
    lists = list(map(set, scopes(selection)))
    kept = (file for file in files if file not in selection.exclude)
    return sorted(
        file for file in kept if all(file in some or not some.isdisjoint(paths.ancestors(file)) for some in lists)
    )


def run(job: Job, selection: Selection, execute: Callable[[Job, Selection], Results]) -> Results:
    if job.side.problem:
        return Results(problem=job.side.problem, listed=False)
    if not (job.side.root / job.command.folder).is_dir():
        return Results()
    results = execute(job, selection)
    for part in (results.cases, results.containers):
        for name, case in part.items():
            if case.outcome.failing and (
                gone := missing_name(case.message, selection.removed, job.launcher.settings.undefined)
            ):
                part[name] = replace(case, gone=gone)
    if results.problem:  # a test that it did not get to is not gone
        results.containers.setdefault("", Case(Outcome.NOT_RUN))
    results.lacks = tuple(_lacks(job, results))
    return results


def failure(side: Side, outcome: Outcome, message: str, file: str = "", line: int | None = None) -> Case:
    """With the statement that failed. Line numbers move, so they have no part in telling one failure from another."""
    lines = read(side, file).decode(errors="replace").split("\n") if line else []
    statement = "".join(lines[(line or 1) - 1 : line]).strip()
    message = message.strip() or "It failed without a message."
    made = events.case(side, outcome, _PLACES.sub("", message), statement, kind=outcome)
    return replace(made, message=side.portable(message), line=line)


def interrupted(job: Job, done: Finished, activity: Path) -> Case | None:
    """What became of the tests that a run was in when it stopped. None if it was only slow."""
    if not done.exit.timed_out:
        return Case(Outcome.CRASHED, "the runner ended in the middle of it", done.tail())
    if time.time() - activity.stat().st_mtime < job.launcher.settings.hang_share * (job.limit or 0):
        return None
    return Case(Outcome.HUNG, f"still running at the time limit of {job.limit:g} s")


def never_started(job: Job, done: Finished) -> Results:
    if job.is_missing(done):
        return Results(problem=done.exit.failure or done.tail(), listed=False, missing_runner=True)
    if done.exit.ok or done.exit.timed_out:
        return Results(
            problem=f"it {done.exit}, and {job.command.runner} reported nothing\n{done.tail()}", listed=False
        )
    said = job.side.portable(done.tail())
    first = next((line.strip() for line in said.split("\n") if re.search(r"error|^go: ", line, re.IGNORECASE)), "")
    case = failure(job.side, Outcome.UNLOADABLE, f"{job.command.runner} could not start: {first or done.exit}")
    return Results(containers={"": replace(case, detail=said)})


def escaped(text: str) -> str:
    """For a regular expression, in the syntax that JavaScript and Go share."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", text)


def read(side: Side, file: str) -> bytes:
    with suppress(OSError):
        return (side.root / file).read_bytes()
    return b""


def _lacks(job: Job, results: Results) -> Iterator[str]:
    """Ignored files that a clone does not have, and that a test which did not pass may have needed.

    gate cannot watch these runners open files, so it goes by the names in the code.
    """
    side, config = job.side, job.launcher.config
    cases = {**results.containers, **results.cases}
    odd = {name: case for name, case in cases.items() if case.outcome.failing or case.outcome is Outcome.SKIPPED}
    absent = [entry for entry in side.left_behind if not (side.root / entry).exists()] if odd else []
    if not absent:
        return
    language = config.languages.get(job.command.language or "")
    code = language.paths.among(side.snapshot.files) if language else []
    failed = any(case.outcome.failing for case in odd.values())
    files = {*map(file_of, odd), *(path for path in code if failed and paths.within(path, job.command.folder))}
    source = b"\n".join(read(side, file) for file in files).decode(errors="replace")
    said = "\n".join(case.message for case in odd.values())
    for entry in absent:
        name = paths.name(entry.rstrip("/"))
        names = [name, *(word for word, files in config.baseline.loaders.items() if entry in files)]
        named = re.compile(rf"""["'`/]({"|".join(map(re.escape, names))})["'`/]""")
        unbuilt = (
            any(case.outcome is Outcome.UNLOADABLE for case in odd.values()) and language and entry in language.paths
        )
        if unbuilt or named.search(source) or named.search(said):
            yield entry
