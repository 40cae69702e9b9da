"""Running a command for the report that it writes. A report that this run did not write is never read."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gate import process
from gate.model import paths
from gate.model.sheet import Sheet
from gate.reports import results, source
from gate.runners.launch import Finished, Job


def execute(
    job: Job, argv: Sequence[str], env: Mapping[str, str] | None = None
) -> tuple[Finished, list[tuple[str, Path]]]:
    """The run, and the files of its `report`, each with its name from the root."""
    root, named = job.side.root, job.command.report
    report = root / paths.join(job.command.folder, named) if named else None
    earlier = _set_aside(job, report) if report and report.is_file() and report.resolve().is_relative_to(root) else None
    before = _stamps(report)
    with process.shielded():
        try:
            done = job.finish(job.start(argv, env), argv)
            after = _stamps(report)
        finally:
            if earlier and report and not report.exists() and report.parent.is_dir():
                shutil.move(earlier, report)
    fresh = [file for file, stamp in after.items() if before.get(file) != stamp]
    return done, [(job.side.portable(str(file)), file) for file in fresh]


def sheet(
    done: Finished, files: list[tuple[str, Path]], job: Job, grader: results.Grader, form: str | None = None
) -> Sheet:
    """Raises Unreadable if the run does not count: neither its report nor its exit status is enough alone."""
    name = job.command.report
    if done.exit.timed_out or done.exit.code is None or done.exit.code < 0:
        raise source.Unreadable(f"it {done.exit}")
    if not files:
        raise source.Unreadable(f"it {done.exit} and did not write {name}")
    wanted = set(results.reports_among([file for _, file in files], form))
    found = results.read_files([(shown, file) for shown, file in files if file in wanted], grader, form)
    failed = found.errors or any(row[3].outcome.failing for row in (*found.rows, *found.trials))
    if not (done.exit.ok or failed):
        raise source.Unreadable(f"it {done.exit}, although {name} shows no failure")
    return replace(found, exit_code=done.exit.code)


def _set_aside(job: Job, report: Path) -> Path | None:
    """An old report in the working tree goes with the logs. A file of the change stays, or the change would differ."""
    side, launcher = job.side, job.launcher
    if side.is_clone:
        report.unlink()
    elif report.relative_to(side.root).as_posix() not in side.snapshot and launcher.logs:
        return Path(shutil.move(report, launcher.logs / f"{next(launcher.numbers):02}-earlier-{report.name}"))
    return None


def _stamps(report: Path | None) -> dict[Path, tuple[int, ...]]:
    statuses = {file: file.stat() for file in (source.files(report) if report else ()) if file.is_file()}
    return {file: (one.st_ino, one.st_size, one.st_mtime_ns, one.st_ctime_ns) for file, one in statuses.items()}
