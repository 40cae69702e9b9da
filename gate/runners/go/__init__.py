"""Running `go test`, and carrying on after a test that takes its package down with it."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from gate import process
from gate.engine.planner import naming
from gate.errors import GateError
from gate.formats import documents
from gate.graph.go import command_line as go_command
from gate.model import paths
from gate.model.command import Command
from gate.model.results import OUTSIDE, Outcome, Results, Selection, file_of
from gate.reports import source
from gate.reports.results import go as stream
from gate.runners import pruning, whole_files
from gate.runners.go import edits
from gate.runners.go.edits import test_edits, unchanged
from gate.runners.go.package import Package
from gate.runners.launch import Job
from gate.runners.whole_files import muters, observe, stand_by

__all__ = ["muters", "observe", "reproduce", "run", "stand_by", "test_edits", "unchanged"]

_DROPPED = re.compile(r"(test\.)?(json|v|failfast|cover\w*|count)")
_CHOOSING = (
    "tags",
    "mod",
    "modfile",
    "overlay",
    "race",
    "msan",
    "asan",
    "compiler",
)  # flags that decide which files count
_COMPLAINT = re.compile(r"(?m)^(?:vet: )?(\S.*?_test\.go):(\d+):(\d+): (.*)")
_PLAIN_LINES = 5000  # before Go 1.24, the compiler's words were not events


def run(job: Job, selection: Selection) -> Results:
    return whole_files.run(job, selection, _resuming)


def reproduce(command: Command, tests: Collection[str]) -> str:
    named = naming(command, list(map(file_of, tests))) if all(map(file_of, tests)) else None
    names = [name for test in tests if (name := test.partition("::")[2]) and name != OUTSIDE]
    only = ["-run", "|".join(map(_exactly, names))] if names else []
    return command.typed((*(named or command.run), *only))


def _resuming(job: Job, selection: Selection) -> Results:
    if job.side.is_clone and (escape := _escape(job)):
        return Results(problem=f"{escape} names the working tree, so this side would run its code", listed=False)
    results, modules = Results(), dict(_modules(job))
    pending = list(filter(None, [list(_wanted(job, selection, modules))]))
    for _ in range(1 + job.launcher.settings.restarts):
        if pending and sum(case.outcome is Outcome.HUNG for case in results.cases.values()) < 2:
            pending += _once(job, selection, pending.pop(), modules, results)
    if pending:
        results.problem = "go test kept ending before its tests did"
    results.cases = {test: case for test, case in results.cases.items() if file_of(test) not in selection.exclude}
    return results


def _once(
    job: Job, selection: Selection, packages: list[Package], modules: Mapping[str, str], results: Results
) -> list[list[Package]]:
    """One process. Adds to `results`, and returns the groups of packages that have more to run."""
    side, folder = job.side, job.command.folder
    with process.shielded():
        done = job.finish(job.start(_argv(job, selection, packages)), job.command.run)
    with source.opened("its output", done.log) as log:
        reported = {go_command.folder_of(one.name, folder, modules): one for one in stream.packages(log)}
        said = "\n".join([*(one.build for one in reported.values()), *islice(log.lines(), _PLAIN_LINES)])
    complaints = (
        pruning.Complaint(
            side.portable(path) if path[0] == "/" else paths.join(folder, path), int(line), int(column), message
        )
        for path, line, column, message in _COMPLAINT.findall(said)
    )
    if pruning.prune(side, "go", complaints, edits.cut):
        return [packages]
    if not reported:
        vars(results).update(vars(whole_files.never_started(job, done)))
        return []
    stop = whole_files.interrupted(job, done, done.log)
    again = [[one] for one in packages if one.folder in reported and one.take(reported[one.folder], stop, results)]
    unreached = [one for one in packages if one.folder not in reported]
    if done.exit.timed_out and again:
        return [*again, unreached] if unreached else again
    if unreached or done.exit.timed_out or done.exit.ok == any(one.outcome == "fail" for one in reported.values()):
        results.problem = f"go test {done.exit}, which its results do not explain"
    return again


def _wanted(job: Job, selection: Selection, modules: Mapping[str, str]) -> Iterator[Package]:
    """Packages without tests too: `go test` builds them."""
    side, line = job.side, go_command.read(job.command.run)
    listed = _listed(job, line)
    by_folder: dict[str, list[str]] = {}
    for file in whole_files.wanted(selection, (path for path in side.snapshot.files if path.endswith(".go"))):
        by_folder.setdefault(paths.parent(file), []).extend([file] * (side.root / file).is_file())
    for folder, files in by_folder.items():
        is_listed = listed is None or os.path.realpath(side.root / folder) in listed
        if files and is_listed and line.covers(folder, job.command.folder, modules):
            tests = [paths.join(folder, file.name) for file in sorted((side.root / folder).glob("*_test.go"))]
            functions = {
                name: file for file in tests for name in edits.outline(file, whole_files.read(side, file)).tests
            }
            if own := [file for file in files if file in tests] or files[: not tests]:
                yield Package(side, folder, own, functions)


def _listed(job: Job, line: go_command.Line) -> set[str] | None:
    """The folders that its patterns mean to Go itself, which leaves out some that it would test if they were named."""
    flags = (f"-{name}" if value is None else f"-{name}={value}" for name, value in line.flags if name in _CHOOSING)
    argv = job.side.argv(job.command, (*line.start[:-1], "list", "-e", "-find", "-f={{.Dir}}", *flags, *line.patterns))
    try:
        done = process.capture(argv, job.side.root / job.command.folder, job.side.environment(job.command))
    except GateError:
        return None
    folders = {os.path.realpath(one) for one in os.fsdecode(done.out).split("\n") if one}
    return folders if done.code == 0 and "\n\n" not in f"\n{os.fsdecode(done.out)}" and folders else None


def _argv(job: Job, selection: Selection, packages: list[Package]) -> list[str]:
    line = go_command.read(job.command.run)
    flags = {name.removeprefix("test."): value for name, value in line.flags if not _DROPPED.fullmatch(name)}
    names = {one.partition("::")[2].partition("/")[0] for one in selection.only or [""]}
    if selection.until is None and names.isdisjoint(("", OUTSIDE)):  # else in the company of its whole package
        flags.setdefault("run", f"^({'|'.join(sorted(names))})$")
    if done := [_exactly(name) for package in packages for name in package.done]:
        flags["skip"] = "|".join(filter(None, [flags.get("skip"), *done]))
    if any(package.serial for package in packages):
        flags["parallel"] = "1"
    if job.side.restored:
        flags.setdefault("gcflags", "-e")  # every error, not the first ten
    places = (f"./{paths.relative(package.folder + '/', job.command.folder)}" for package in packages)
    words = (f"-{name}" if value is None else f"-{name}={value}" for name, value in flags.items())
    return [*line.start, "-json", "-count=1", "-failfast=false", *places, *words, *line.rest]


def _modules(job: Job) -> Iterator[tuple[str, str]]:
    """Each module's path, with its folder. Of two with one path, the command's own comes last."""
    snapshot = job.side.snapshot
    folders = (folder for folder, names in snapshot.folders.items() if "go.mod" in names)
    for folder in sorted(folders, key=lambda one: (paths.within(job.command.folder, one), len(one))):
        path = paths.join(folder, "go.mod")
        yield from (
            (name, folder) for name in documents.read("lines", path, snapshot.read(path) or b"").get("module", ())
        )


def _escape(job: Job) -> str | None:
    places = paths.upwards(job.command.folder)
    files = (paths.join(place, name) for place in places for name in ("go.mod", "go.work"))
    return next((file for file in files if bytes(job.side.origin) + b"/" in whole_files.read(job.side, file)), None)


def _exactly(test: str) -> str:
    return "/".join(f"^{whole_files.escaped(part)}$" for part in test.split("/"))
