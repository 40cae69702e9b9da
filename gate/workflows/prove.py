"""gate prove: one command at two commits, and the evidence of it."""

import os
import shutil
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from gate import process
from gate.checkout import fingerprint, folders, independent, scratch
from gate.checkout.independent import Independent
from gate.discovery import packages
from gate.discovery.files import Files
from gate.errors import GateError
from gate.git import diff, trees
from gate.model import paths
from gate.model.capture import SIDES, Attempt, Caller, Capture, Demands, Dependencies, Execution
from gate.model.change import Snapshot
from gate.model.clock import utc
from gate.model.progress import Progress
from gate.model.results import Exit
from gate.runners.events import Events
from gate.workflows import proofs
from gate.workflows.session import Session

_LISTED = 20


@dataclass(frozen=True)
class Commit:
    ref: str
    sha: str
    snapshot: Snapshot
    subject: str


def commits(session: Session, red: str, green: str) -> list[Commit]:
    repo, found = session.repo, []
    for name, ref in zip(SIDES, (red, green), strict=True):
        sha = repo.resolve(ref) if ref.strip() else None
        if sha is None:
            fetch = (
                "This clone is shallow, so `git fetch --unshallow` may bring it." if repo.shallow else "Fetch it first."
            )
            raise GateError(f"--{name} {ref} is not a commit in this clone", f"Check the name. {fetch}")
        subject = repo.read_commit(sha)[1].partition(b"\n")[0].decode(errors="replace")[:200]
        found.append(Commit(ref, sha, trees.snapshot(repo, repo.tree_of(sha)), subject))
    if found[0].sha == found[1].sha:
        raise GateError(
            f"--red and --green are both {found[0].sha[:12]}", "Name the commit that fails, and the one that passes."
        )
    return found


def refuse_bad_report(session: Session, report: str | None) -> None:
    if report is not None and paths.join(session.place.here, report).partition("/")[0] in ("", "..", ".git"):
        raise GateError(
            f"--report {report} is not a file inside the repository",
            "Give the relative path that the command writes to.",
        )


def run(
    session: Session, pair: Sequence[Commit], argv: Sequence[str], demands: Demands, out: Path, progress: Progress
) -> Capture:
    config, repo = session.config, session.repo
    proving = _Proving(session, list(argv), demands, out, progress)
    rounds = [proving.round(pair, number) for number in range(1, demands.repeat + 1)]
    before, after = proving.sample("before"), proving.sample("after")
    changed = diff.between(repo, pair[0].snapshot.tree, pair[1].snapshot.tree)[0]
    capture = Capture(
        list(argv),
        demands,
        [red for red, _ in rounds],
        [green for _, green in rounds],
        Dependencies(sorted(proving.copied), sorted(proving.shared)),
        [str(home) for home in proving.homes if os.path.lexists(home)],
        Caller(before.parts, after.parts, before.differences(after)[:_LISTED]),
        [
            {"path": file.path, "status": file.status, "old_path": file.old_path}
            for file in changed
            if any(map(config.is_test, file.paths))
        ],
    )
    return proofs.assessed(capture, out, config)


@dataclass
class _Proving:
    session: Session
    argv: list[str]
    demands: Demands
    out: Path
    progress: Progress
    homes: list[Path] = field(default_factory=list)
    copied: set[str] = field(default_factory=set)
    shared: set[str] = field(default_factory=set)
    _samples: dict[str, fingerprint.Fingerprint] = field(default_factory=dict)
    _sampling: threading.Lock = field(default_factory=threading.Lock)

    def sample(self, when: str) -> fingerprint.Fingerprint:
        """Taken beside the making and the removal of the clones, which only read the caller."""
        with self._sampling:
            if when not in self._samples:
                self._samples[when] = fingerprint.take(self.session.repo, self.session.config.prove)
            return self._samples[when]

    def round(self, pair: Sequence[Commit], number: int) -> list[Attempt]:
        """Every run has fresh clones, so that none can lean on what an earlier one left."""
        repo, config = self.session.repo, self.session.config
        programs = independent.programs(self.argv, self.session.options.folder, repo)
        named = independent.named_environments(self.argv, self.session.options.folder)
        maker = independent.Maker(
            repo, lambda: self.sample("before").dependencies, programs, named, config.radius.python
        )
        with ExitStack() as stack:
            homes = [stack.enter_context(scratch.folder(outside=self.session.repo.root)) for _ in pair]
            self.homes += homes
            tasks: list[Callable[[], Any]] = [
                partial(
                    maker.make,
                    name,
                    one.snapshot,
                    one.sha,
                    packages.find(Files(one.snapshot), config.discovery, ()),
                    home,
                )
                for name, one, home in zip(SIDES, pair, homes, strict=True)
            ]
            tasks.append(partial(self.sample, "before"))
            with self.progress("making the clones", None):
                sides: list[Independent] = process.side_by_side(tasks, len(tasks))[:-1]
            self.copied.update(*(made.copied for made in sides))
            self.shared.update(*(made.shared for made in sides))
            attempts = [self._attempt(made, commit, number) for made, commit in zip(sides, pair, strict=True)]
            tasks = [partial(folders.remove, home, quickly=True) for home in homes]
            tasks += [partial(self.sample, "after")] * (number == self.demands.repeat)
            process.side_by_side(tasks, len(tasks))
        return attempts

    def _attempt(self, made: Independent, commit: Commit, number: int) -> Attempt:
        side, here = made.side, self.session.place.here
        stem = side.name if number == 1 else f"{side.name}.{number}"
        files = {"stdout": f"{stem}.stdout.log", "stderr": f"{stem}.stderr.log"}
        logs = [self.out / name for name in files.values()]
        for log in logs:
            log.touch()
        report = side.root / paths.join(here, self.demands.report) if self.demands.report else None
        problems = made.problems[:_LISTED]
        if report and os.path.lexists(report):
            problems.append(f"{self.demands.report} exists before the command runs")
        started = utc(time.time())
        events = Events(side.settings.with_name(".events"), lambda path: path not in side.snapshot)
        ended = Exit(None, failure="its clone is not fit to run in")
        if not problems:
            env = side.redirected(here) | events.env
            outside = paths.join(here, self.argv[0]).startswith("../")
            program = os.path.normpath(self.session.options.folder / self.argv[0]) if outside else self.argv[0]
            argv = [side.locate(program), *self.argv[1:]]
            with self.progress(f"{side.name}{f', run {number}' * (self.demands.repeat > 1)}", None), process.shielded():
                child = process.start(argv, side.root / here, env, *logs)
                ended = child.wait(self.demands.timeout, marker=f"GATE_SIDE={side.settings}")
            problems += [
                f"it starts {name} isolated from gate, so that may run the caller's code" for name in events.escapes()
            ]
            problems += [
                f"{home} imports the caller's code, and gate could not redirect it; activate it instead"
                for home in made.exposed
                if home not in events.redirected
            ]
            if report and report.is_file() and report.resolve().is_relative_to(side.root):
                files["report"] = f"{stem}.report{report.suffix if report.suffix[1:].isalnum() else ''}"
                shutil.copyfile(report, self.out / files["report"])
        execution = Execution(
            commit.ref, commit.sha, self.argv, here or ".", str(side.root), started, commit.subject, problems=problems
        )
        return proofs.kept(_ended(execution, ended, self._lacks(events)), files, f"{stem}.command.json", self.out)

    def _lacks(self, events: Events) -> list[str]:
        wanted = [
            path
            for path in events.lacks()
            if not any(path + end in self.session.config.runs.caches for end in ("", "/"))
        ]
        asked = os.fsencode("".join(f"{path}\0" for path in wanted))
        ignored = self.session.repo.attempt("check-ignore", "-z", "--stdin", stdin=asked).out if wanted else b""
        return os.fsdecode(ignored).split("\0")[:-1][:_LISTED]


def _ended(execution: Execution, ended: Exit, lacks: list[str]) -> Execution:
    killer = -ended.code if ended.code is not None and ended.code < 0 else None
    return replace(
        execution,
        seconds=round(ended.seconds, 3),
        exit_code=None if killer else ended.code,
        signal=next((one.name for one in signal.Signals if one == killer), f"signal {killer}") if killer else None,
        timed_out=ended.timed_out,
        not_started=ended.failure or None,
        stragglers=list(ended.stragglers),
        lacks=lacks,
    )
