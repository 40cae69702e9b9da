"""Running `cargo test`, so that a target which does not build, or a test which aborts, hides no other."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from gate import process
from gate.graph.rust_crates import Crate, Crates, Target
from gate.model import paths
from gate.model.command import Command, typed
from gate.model.results import OUTSIDE, Case, Outcome, Results, Selection
from gate.reports import source
from gate.reports.data import Misshapen
from gate.reports.results import cargo as console
from gate.runners import cargo_edits, pruning, whole_files
from gate.runners.cargo_edits import test_edits, unchanged
from gate.runners.launch import Finished, Job
from gate.runners.whole_files import muters, observe, stand_by

__all__ = ["muters", "observe", "reproduce", "run", "stand_by", "test_edits", "unchanged"]

# These would change the output that gate reads.
_DROPPED = re.compile(
    r" (-q|--quiet|-v+|--verbose|--no-fail-fast|--no-?capture|--show-output"
    r"|--(color|format|message-format)[= ]\S+)(?= |$)"
)
_PACKAGES = re.compile(r" (--workspace|--all|(-p ?|--(package|exclude)[= ])\S+)(?= |$)")
_TARGETS = re.compile(r" --(lib|doc|bins?|tests?|examples?|bench(es)?|all-targets)\b")
_OPTIONS = re.compile(
    r" (--(features|target|target-dir|profile|manifest-path|jobs|config|test-threads|skip)|-[FjZ]) \S+| -\S+"
)
_ENV = {"CARGO_TERM_QUIET": "false", "CARGO_TERM_VERBOSE": "false", "RUST_TEST_NOCAPTURE": "0"}


def run(job: Job, selection: Selection) -> Results:
    return whole_files.run(job, selection, _run)


def reproduce(command: Command, tests: Collection[str]) -> str:
    names = [name for test in tests if (name := test.partition("::")[2]) and " " not in name]
    only = [*["--"] * ("--" not in command.run), "--exact", *names] if names else []
    return typed((*command.run, *command.forward * ("--" not in command.run), *only), command.folder, command.env)


@dataclass(frozen=True)
class _Task:
    """One process."""

    crates: tuple[Crate, ...]
    target: Target | None = None  # else all of them
    docs: bool = False
    done: tuple[str, ...] | None = None  # after a crash: on one thread, so that it has a name, and without these


@dataclass
class _Build:
    targets: dict[str, str] = field(default_factory=dict)  # the roots, by executable and by the name of their docs
    errors: dict[str, str] = field(default_factory=dict)  # by root
    complaints: list[pruning.Complaint] = field(default_factory=list)
    built: set[str] = field(default_factory=set)
    stray: str | None = None
    succeeded: bool | None = None


def _run(job: Job, selection: Selection) -> Results:
    suite = _Suite(job, selection)
    tasks = [_Task(suite.crates)] if suite.crates else []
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
        self.start = run[: run.index("test") + 1]
        line = _DROPPED.sub("", "".join(" " + word.replace(" ", "\0") for word in run[len(self.start) :]))
        self.own, _, self.harness = f"{line} ".partition(" -- ")
        self.layout = Crates(job.side.snapshot)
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

    def run(self, task: _Task) -> list[_Task]:
        """Returns what is left to do."""
        with process.shielded():
            done = self.job.finish(self.job.start(self._argv(task), _ENV), self.job.command.run)
        build = self._build(done)
        if build.stray:
            self.results = Results(problem=f"it built {build.stray}, which is not this side's own code", listed=False)
        elif pruning.prune(self.side, "rust", build.complaints, cargo_edits.cut):
            return [task]
        elif build.errors:
            return self._unbuilt(task, build)
        elif not build.succeeded:
            self.results = whole_files.never_started(self.job, done)
        else:
            self.results.scopes.update(build.built)
            return self._ran(task, build, done)
        return []

    def _argv(self, task: _Task) -> list[str]:
        own, harness, target = self.own, f" {self.harness}", task.target
        if len(task.crates) < len(self.tested) and not re.search(r" (-F|--features)", own):
            own = _PACKAGES.sub("", own) + "".join(f" -p {crate.name}" for crate in task.crates)
        if not re.search(r" (-F|--(all-|no-default-)?features)", own):
            own += "".join(f" --features {name}" for name in self.layout.features(task.crates))
        if target and not _TARGETS.search(own):
            own += " --doc" if task.docs else " --lib" if target.kind == "lib" else f" --{target.kind} {target.name}"
        names = [one.partition("::")[2] for one in self.selection.only or ()]
        filtered = (
            _OPTIONS.sub("", _TARGETS.sub(" -j", _PACKAGES.sub("", self.own)) + harness).strip() or "--skip" in harness
        )
        exact = [*names] if self.selection.until is None and all(name and " " not in name for name in names) else []
        exact += [f"--skip {name}" for name in task.done or ()]
        if exact and not filtered:
            harness = f"{harness.replace(' --exact', '')} --exact {' '.join(exact)}"
        elif task.done:
            harness += "".join(f" --skip {name}" for name in task.done)
        if task.done is not None:
            harness = re.sub(r" --test-threads[= ]\S+", "", harness) + " --test-threads=1"
        line = f"{own} --no-fail-fast --color=never --message-format=json -- {harness}"
        return [*self.start, *(word.replace("\0", " ") for word in line.split())]

    def _build(self, done: Finished) -> _Build:
        build, root = _Build(), self.layout.workspace(self.job.command.folder)
        for event in _events(done):
            if event["reason"] == "build-finished":
                build.succeeded = event["success"]
                break
            target = event.get("target", {})
            path = self.side.portable(target.get("src_path", ""))
            if (
                self.side.is_clone
                and target.get("src_path", "").startswith(f"{self.side.origin}/")
                and path in self.side.snapshot
            ):
                build.stray = target["src_path"]
            if event["reason"] == "compiler-artifact":
                build.built.add(path)
                build.targets[paths.name(event["executable"] or "") or f"{target['name'].replace('-', '_')} doc"] = path
                build.targets |= (
                    {f"{target['name'].replace('-', '_')} doc": path}
                    if target.get("doctest") and path in self.targets
                    else {}
                )
            elif event["reason"] == "compiler-message" and (message := event["message"])["level"] == "error":
                spans = [_written(span) for span in message["spans"] if span["is_primary"]]
                places = [
                    (paths.join(root, self.side.portable(one["file_name"])), one["line_start"], one["column_start"])
                    for one in spans
                ]
                build.complaints += [pruning.Complaint(*place, message["message"]) for place in places]
                build.errors.setdefault(
                    path, "".join(f"{file}:{line}: " for file, line, _ in places[:1]) + message["message"]
                )
        build.built &= self.side.snapshot.files.keys()
        return build

    def _unbuilt(self, task: _Task, build: _Build) -> list[_Task]:
        """One error stops every target, so the others are run one by one."""
        cases = {root: whole_files.failure(self.side, Outcome.UNLOADABLE, said) for root, said in build.errors.items()}
        first, containers = next(iter(cases.values())), self.results.containers
        if task.target:
            containers.setdefault(task.target.root, first)
        elif _TARGETS.search(self.own):
            containers |= dict.fromkeys(sorted(self.wanted), first)
            self.results.problem = None if len(self.wanted) == 1 else "one target that does not build stops the others"
        else:
            own = (root for root in cases if self.layout.of(root) in task.crates and root not in self.selection.exclude)
            containers |= {root: cases[root] for root in own if root not in self.targets}
            pending = [(crate, one) for crate in task.crates for one in crate.targets if one.root in self.wanted]
            return [
                _Task((crate,), one, docs)
                for crate, one in pending
                for docs in (False, True)[: 1 + (one.kind == "lib")]
            ]
        return []

    def _ran(self, task: _Task, build: _Build, done: Finished) -> list[_Task]:
        again, failed, reached, counts = [], False, set(), dict[str, int]()
        try:
            with source.opened("its output", done.log) as log:
                reports = list(console.targets(log, []))
        except Misshapen:
            self.results.problem = "what its tests print is mixed up with their results"
            return []
        for report in reports:
            docs = report.name.endswith(" doc")
            root = build.targets.get(report.name.replace("-", "_") if docs else report.executable, "")
            failed |= bool(report.death) or "FAILED" in report.results.values()
            reached.add(root)
            if root and root not in self.selection.exclude:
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
            again += [_Task((crate,), one) for crate, one in rest if one.root not in reached]
            again += [
                _Task((crate,), one, True)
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
                name = cargo_edits.doc_name(name, self.layout.workspace(self.job.command.folder), self.layout.of(root))
                count = counts[root + name] = counts.get(root + name, 0) + 1
                name += f" #{count}" * (count > 1)
            if case.outcome.failing:
                place = re.search(r"panicked at (.+?):(\d+)", f"{case.message}\n{case.detail}")
                file = (
                    paths.join(self.layout.workspace(self.job.command.folder), place[1]) if place and not docs else ""
                )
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

    def _stopped(self, task: _Task, root: str, report: console.Target, done: Finished, docs: bool) -> list[_Task]:
        case, crate = whole_files.interrupted(self.job, done, done.log), self.layout.of(root)
        if case is None or crate is None:
            return []
        self.hangs += case.outcome is Outcome.HUNG
        name = report.running or next((one for one in report.slow if one not in report.results), None)
        can_go_on = root in self.targets and not docs
        if name and can_go_on:
            self.results.cases[f"{root}::{name}"] = case
            return [_Task((crate,), self.targets[root], done=(*(task.done or ()), *report.results, name))]
        if task.done is None and can_go_on:
            self.hangs -= case.outcome is Outcome.HUNG and self.hangs > 1
            return [
                _Task(
                    (crate,),
                    self.targets[root],
                    done=tuple(name for name, word in report.results.items() if word != "FAILED"),
                )
            ]
        self.results.containers[root] = case
        return []


def _events(done: Finished) -> Iterator[dict[str, Any]]:
    with open(done.log, "rb") as log:
        for line in (line for line in log if line.startswith(b'{"reason":')):
            with suppress(ValueError):
                yield json.loads(line)


def _written(span: dict[str, Any]) -> dict[str, Any]:
    """Where the code is that a macro was given."""
    return _written(span["expansion"]["span"]) if span.get("expansion") else span
