"""Running `cargo test`, so that a target which does not build, or a test which aborts, hides no other."""

import re
from collections.abc import Collection
from dataclasses import replace

from gate import process
from gate.graph.rust.crates import Crate, Crates
from gate.model import paths
from gate.model.command import Command
from gate.model.results import OUTSIDE, Case, Outcome, Results, Selection
from gate.reports import source
from gate.reports.data import Misshapen
from gate.reports.results import cargo as console
from gate.runners import pruning, whole_files
from gate.runners.cargo import builds, edits
from gate.runners.cargo.builds import Build
from gate.runners.cargo.command_line import Line, Task
from gate.runners.cargo.edits import test_edits, unchanged
from gate.runners.launch import Finished, Job
from gate.runners.whole_files import muters, observe, stand_by

__all__ = ["muters", "observe", "reproduce", "run", "stand_by", "test_edits", "unchanged"]

_ENV = {"CARGO_TERM_QUIET": "false", "CARGO_TERM_VERBOSE": "false", "RUST_TEST_NOCAPTURE": "0"}


def run(job: Job, selection: Selection) -> Results:
    return whole_files.run(job, selection, _run)


def reproduce(command: Command, tests: Collection[str]) -> str:
    names = [name for test in tests if (name := test.partition("::")[2]) and " " not in name]
    only = [*["--"] * ("--" not in command.run), "--exact", *names] if names else []
    return command.typed((*command.run, *command.forward * ("--" not in command.run), *only))


def _run(job: Job, selection: Selection) -> Results:
    suite = _Suite(job, selection)
    tasks = [Task(suite.crates)] if suite.crates else []
    restarts = job.launcher.settings.restarts + 2 * len(suite.targets)
    while tasks and suite.hangs < 2 and (restarts := restarts - 1):
        tasks = suite.run(tasks[0]) + tasks[1:]
    if tasks and not suite.results.problem:
        suite.results.problem = "cargo test kept ending before its tests did"
    return suite.results


class _Suite:
    def __init__(self, job: Job, selection: Selection) -> None:
        self.job, self.side, self.selection = job, job.side, selection
        self.results, self.hangs = Results(), 0
        run, folder = job.command.run, job.command.folder
        self.line = Line(run)
        self.layout = Crates(job.side.snapshot)
        self.workspace = self.layout.workspace(folder)
        self.tested = self.layout.tested_by(run, folder)
        self.targets = {
            one.root: one for crate in self.tested for one in crate.targets if (job.side.root / one.root).exists()
        }
        self.wanted = set(whole_files.wanted(selection, self.targets))
        named = {crate.folder for name in selection.files or () if (crate := self.layout.of(name))}
        self.crates = tuple(
            one
            for one in self.tested
            if one.folder in named or any(target.root in self.wanted for target in one.targets)
        )
        if not self.tested and paths.join(folder, "Cargo.toml") in job.side.snapshot:  # cargo will say what is wrong
            self.crates = (Crate(folder, "", {}, ()),)

    def run(self, task: Task) -> list[Task]:
        """Returns what is left to do."""
        is_part = len(task.crates) < len(self.tested)
        argv = self.line.argv(task, self.selection, is_part, self.layout.features(task.crates))
        with process.shielded():
            done = self.job.finish(self.job.start(argv, _ENV), self.job.command.run)
        build = builds.read(done.log, self.side, self.workspace)
        if build.stray:
            self.results = Results(problem=f"it built {build.stray}, which is not this side's own code", listed=False)
        elif pruning.prune(self.side, "rust", build.complaints, edits.cut):
            return [task]
        elif build.errors:
            return self._unbuilt(task, build)
        elif not build.succeeded:
            self.results = whole_files.never_started(self.job, done)
        else:
            self.results.scopes.update(build.built)
            return self._ran(task, build, done)
        return []

    def _unbuilt(self, task: Task, build: Build) -> list[Task]:
        """One error stops every target, so the others are run one by one."""
        cases = {root: whole_files.failure(self.side, Outcome.UNLOADABLE, said) for root, said in build.errors.items()}
        first, containers = next(iter(cases.values())), self.results.containers
        if task.target:
            containers.setdefault(task.target.root, first)
        elif self.line.names_targets:
            containers |= dict.fromkeys(sorted(self.wanted), first)
            self.results.problem = None if len(self.wanted) == 1 else "one target that does not build stops the others"
        else:
            own = (root for root in cases if self.layout.of(root) in task.crates and root not in self.selection.exclude)
            containers |= {root: cases[root] for root in own if root not in self.targets}
            pending = [(crate, one) for crate in task.crates for one in crate.targets if one.root in self.wanted]
            return [
                Task((crate,), one, docs) for crate, one in pending for docs in (False, True)[: 1 + (one.kind == "lib")]
            ]
        return []

    def _ran(self, task: Task, build: Build, done: Finished) -> list[Task]:
        again, failed, reached, counts = [], False, set(), dict[str, int]()
        try:
            with source.opened("its output", done.log) as log:
                reports = list(console.targets(log, []))
        except Misshapen:
            self.results.problem = "what its tests print is mixed up with their results"
            return []
        for report in reports:
            docs = report.name.endswith(" doc")
            library = report.name.removesuffix(" doc").replace("-", "_")
            root = build.libraries.get(library, "") if docs else build.executables.get(report.executable, "")
            failed |= bool(report.death) or "FAILED" in report.results.values()
            reached.add(root)
            if not root and report.results:
                self.results.problem = f"the tests of {report.name} are not in any file of the repository"
            elif root and root not in self.selection.exclude:
                self._add(root, report, docs, counts)
                if not report.ended and (report.listing or (done.exit.timed_out and report is reports[-1])):
                    again += self._stopped(task, root, report, done, docs)
        if done.exit.timed_out and self.hangs:
            rest = [
                (crate, one)
                for crate in task.crates
                for one in crate.targets
                if not task.target and one.root in self.wanted
            ]
            again += [Task((crate,), one) for crate, one in rest if one.root not in reached]
            again += [
                Task((crate,), one, True)
                for crate, one in rest
                if one.kind == "lib" and not reports[-1].name.endswith(" doc")
            ]
        elif done.exit.timed_out or done.exit.ok == failed:
            self.results.problem = f"cargo test {done.exit}, which its results do not explain\n{done.tail()}"
        return again

    def _add(self, root: str, report: console.Target, docs: bool, counts: dict[str, int]) -> None:
        results = self.results
        for name, case in console.cases(report):
            if docs:
                name = edits.doc_name(name, self.workspace, self.layout.of(root))
                count = counts[root + name] = counts.get(root + name, 0) + 1
                name += f" #{count}" * (count > 1)
            if case.outcome.failing:
                place = re.search(r"panicked at (.+?):(\d+)", f"{case.message}\n{case.detail}")
                file = paths.join(self.workspace, place[1]) if place and not docs else ""
                case = whole_files.failure(
                    self.side, case.outcome, case.message, file, int(place[2]) if place and file else None
                )
                case = case if file == root else replace(case, line=None)
            results.cases[f"{root}::{name}"] = case
        results.scopes.add(outside := f"{root}::{OUTSIDE}")
        failure = whole_files.failure(self.side, Outcome.FAILED, "The test program failed outside any test.")
        if not report.listing:
            results.cases[f"{root}::main"] = failure if report.death else Case(Outcome.PASSED)
        elif report.ended and report.death and "FAILED" not in report.results.values():
            results.cases[outside] = failure

    def _stopped(self, task: Task, root: str, report: console.Target, done: Finished, docs: bool) -> list[Task]:
        case, crate = whole_files.interrupted(self.job, done, done.log), self.layout.of(root)
        if case is None or crate is None:
            return []
        self.hangs += case.outcome is Outcome.HUNG
        name = report.running or next((one for one in report.slow if one not in report.results), None)
        can_go_on = root in self.targets and not docs
        if name and can_go_on:
            self.results.cases[f"{root}::{name}"] = case
            return [Task((crate,), self.targets[root], done=(*(task.done or ()), *report.results, name))]
        if task.done is None and can_go_on:
            self.hangs -= case.outcome is Outcome.HUNG and self.hangs > 1
            return [
                Task(
                    (crate,),
                    self.targets[root],
                    done=tuple(name for name, word in report.results.items() if word != "FAILED"),
                )
            ]
        self.results.containers[root] = case
        return []
