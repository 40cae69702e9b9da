"""gate replay: check past commits one after another, and hold each verdict against the full suite's."""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace

from gate import languages, storage
from gate.engine import replay
from gate.engine.replay import SuiteRun
from gate.errors import GateError, Interrupted
from gate.execution.carry import Ignored
from gate.execution.checkout import Checkout
from gate.model.change import Change
from gate.model.config import Flakes
from gate.model.finding import Verdict
from gate.model.plan import Method, Narrowing
from gate.model.progress import Progress
from gate.model.replay import Checked, Commit, FullSuite, Replay, Replayed, SuiteVerdict
from gate.model.results import Results
from gate.workflows import plan as planning
from gate.workflows.check import CheckOptions
from gate.workflows.replaying import commits
from gate.workflows.replaying.clones import Clone
from gate.workflows.session import Session


@dataclass(frozen=True)
class ReplayOptions:
    range: str = "HEAD"
    count: int | None = None
    cold: bool = False  # nothing is kept from one check to the next
    timeout: float | None = None


def run(session: Session, options: ReplayOptions, progress: Progress) -> Replay:
    """`session` has the user's HEAD on both sides, and is only read. After a signal, this returns what was done."""
    # The checks run in this process, so each is charged what it took to start it.
    start_up_seconds = time.process_time()
    chosen = commits.choose(session.repo, options.range, options.count)
    checking, plain = _make_clones(session, options)
    replaying = _Replaying(checking, plain, chosen.commits, session.config.flakes, start_up_seconds, progress)
    with suppress(Interrupted):  # The session raises it again as it closes.
        replaying.run(options.cold)
    done = tuple(replaying.done)
    return Replay(
        commits=done,
        totals=replay.totals(done),
        advice=tuple(replay.advice(done, session.config)),
        planned=len(chosen.commits),
        recording_seconds=replaying.recording_seconds,
        config_file=next(iter(session.loaded.files), None),
        notes=tuple(chosen.notes),
    )


def _make_clones(session: Session, options: ReplayOptions) -> list[Clone]:
    config = session.config
    plan = planning.make(session, Narrowing(), method=Method.GRAPH)
    ignored = Ignored(session.repo, plan, config.baseline, config.runs.caches)
    checkouts = (Checkout(ignored, config, languages.isolations(), session.scratch / name) for name in ("gate", "full"))
    return [Clone(checkout, session.loaded, CheckOptions(timeout=options.timeout)) for checkout in checkouts]


@dataclass
class _Replaying:
    checking: Clone
    plain: Clone
    commits: Sequence[Commit]
    flakes: Flakes
    start_up_seconds: float
    progress: Progress
    done: list[Replayed] = field(default_factory=list)
    recording_seconds: float | None = None

    def run(self, cold: bool) -> None:
        start = self.commits[0].parent
        try:
            with self._step(start, "the full suite"):
                previous = self.plain.run_everything(start, base=start)[0].results
            if not cold:
                with self._step(start, "recording traces"):
                    self.recording_seconds = self.start_up_seconds + self.checking.record(start)
        except GateError as error:
            previous = Results(problem=_problem(error), listed=False)

        for commit in self.commits:
            if cold:
                self.checking.forget()
            try:
                replayed, previous = self._replay(commit, previous)
            except GateError as error:
                problem = _problem(error)
                unchecked = Checked(Verdict.INCONCLUSIVE)
                replayed = Replayed(commit, unchecked, FullSuite(SuiteVerdict.UNKNOWN, problem=problem))
                previous = Results(problem=problem, listed=False)
            self.done.append(replayed)

    def _replay(self, commit: Commit, at_parent: Results) -> tuple[Replayed, Results]:
        """Returns the commit's full results too, for the next one to be compared with."""
        with self._step(commit.sha, "gate check"):
            check = self.checking.check(commit)
        with self._step(commit.sha, "the full suite"):
            full, change = self.plain.run_everything(commit.sha, base=commit.parent)
        suite, results = self._judge(commit, at_parent, full, change, check.checked)
        planned, seconds, ran = check.plan.commands, check.running_seconds, check.checked.tests
        trials = tuple(
            replay.trial(setting, planned, instead, full.results, suite.broken, seconds, ran)
            for setting, instead in check.alternatives.items()
        )
        checked = replace(check.checked, seconds=self.start_up_seconds + check.checked.seconds)
        return Replayed(commit, checked, suite, change.paths, check.plan.classification.kinds, trials), results

    def _judge(
        self, commit: Commit, at_parent: Results, full: SuiteRun, change: Change, checked: Checked
    ) -> tuple[FullSuite, Results]:
        """Newly failing tests are tried again on both sides, unless gate has confirmed one of them itself.

        The whole suite runs each time, since a test may fail only after another one.
        """
        suite, results = replay.beside(replay.compare(at_parent, full, change), checked), full.results
        if checked.verdict is Verdict.BLOCK and any(finding.subject in suite.broken for finding in checked.findings):
            return suite, results
        attempts = [commit.sha] * (self.flakes.head_failures - 1) + [commit.parent] * self.flakes.first_base_passes
        for sha in attempts:
            if not suite.broken:
                break
            with self._step(sha, "the full suite again"):
                again = self.plain.run_everything(sha, base=commit.parent)[0].results
            suite = replay.confirmed(suite, again, at_parent=sha == commit.parent)
            # A flake must not pass for an old failure at the next commit, which may really break that test.
            passed = {test: again[test] for test in suite.flaky if not again[test].outcome.failing}
            results = replace(results, cases=results.cases | passed)
        return suite, results

    def _step(self, sha: str, what: str) -> AbstractContextManager[object]:
        return self.progress(f"{sha[:8]}: {what}", lambda: (len(self.done), len(self.commits)))


def _problem(error: GateError) -> str:
    """An error at one commit does not end the replay, unless it is the machine's."""
    if isinstance(error, storage.Shortage):
        raise error
    return error.problem
