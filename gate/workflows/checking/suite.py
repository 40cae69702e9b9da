"""One test command on the sides of a check: running it, and putting what came of a test into words."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from gate import process, runners
from gate.checkout.side import Side
from gate.engine import attempts
from gate.engine.anchors import file_among
from gate.engine.confirm import Ask
from gate.engine.flips import Pairing
from gate.engine.radius import closure
from gate.model import paths
from gate.model.command import Command
from gate.model.finding import Cell, Finding, Source
from gate.model.results import Case, Outcome, Results, Selection, file_of
from gate.model.words import counted
from gate.workflows.checking.context import Context, Contribution
from gate.workflows.checking.readiness import Readiness

_MARGIN = 0.2  # keeps the wait for a turn well short of what would be taken for a hang
CARRY = "Give the base what it needs with baseline.carry or baseline.setup in gate.yaml."


@dataclass
class Suite:
    context: Context
    command: Command
    radius: Selection
    pairing: Pairing = field(default_factory=Pairing)
    company: set[str] = field(default_factory=set)  # tests that need others, and the files of those others
    result: Contribution = field(default_factory=Contribution)

    @classmethod
    def of(cls, context: Context, command: Command) -> "Suite":
        """The selection names what to leave out, so that a test which gate did not foresee runs."""
        plan = context.plan
        inner = [one for one in plan.commands if one.runner and command.folder in paths.ancestors(one.folder)]
        exclude = {test for one in inner for test in one.collects} if not command.stated else set()
        if command.files is not None:
            exclude |= (plan.graph.modules | plan.graph.tests) - plan.radius.reached - set(command.files)
        if share := command.share:
            others = (
                command.collects.union(command.files or ())
                if share.rest
                else {*plan.change.before.files, *plan.change.after.files}
            )
            exclude |= others - share.files
        first: tuple[frozenset[str], ...] = ()
        if command.files is not None:  # a whole suite keeps the order that the project gives it
            near = closure(plan.graph, plan.code, depth=1)
            first = (plan.code.intersection(command.files), frozenset(near.intersection(command.files)))
        spared = command.spared
        return cls(context, command, Selection(frozenset(exclude | spared.files), skip=spared.tests, first=first))

    @property
    def runner(self) -> runners.Runner:
        return runners.get(self.command.reader or "")

    def run(self, side: Side, purpose: str, selection: Selection, shorter: float | None = None) -> Results:
        moves = self.context.moves
        if moves and self.command.runner and side.snapshot is moves.change.before:
            job = self.context.job(side, moves.command(self.command), purpose, shorter)
            return self.pairing.fold(moves.results(self.runner.run(job, moves.selection(selection))))
        job = self.context.job(side, self.command, purpose, shorter)
        return self.pairing.fold(self.runner.run(job, selection))

    def run_head(self, selection: Selection, is_news: Callable[[str, Results], bool]) -> Results:
        readiness = Readiness(self.context, self.command, self.runner, is_news)
        job = self.context.job(self.context.sides.head(), self.command, "tests")
        results = self.runner.run(replace(job, watch=readiness.watch), selection)
        readiness.finish()
        return results

    def alone(self, tests: Collection[str]) -> Selection:
        return replace(self.radius, files=frozenset(map(file_of, tests)), only=frozenset(tests))

    def in_batch(self, tests: Collection[str]) -> Selection:
        if self.company.isdisjoint(tests):
            return replace(self.radius, until=frozenset(tests))
        return self.in_company(tests)

    def in_company(self, tests: Collection[str], files: Iterable[str] = ()) -> Selection:
        """With the whole suite imported, and after the tests before them in their own files and in `files`."""
        only = frozenset([*map(file_of, tests), *files, *self.company])
        return Selection(only=only, until=frozenset(tests), removed=self.radius.removed)

    def confirm(
        self, tried: attempts.Attempts, head: Side, base: Side, first: Results, before: Results, new: Iterable[str] = ()
    ) -> dict[str, Cell]:
        """Settle suspects that failed in `first`, and did not in `before`, by running them again in fresh processes."""
        settings = self.context.config.runs

        def rerun(ask: Ask, tests: list[str], take_turns: bool = False) -> Results:
            shorter = None
            outcomes = {(first[test].outcome, before[test].outcome) for test in tests if test in tried}
            hung = outcomes == {(Outcome.HUNG, Outcome.PASSED)}
            if ask == Ask(batch=False, head=True) and hung and settings.hang_factor:
                shorter = max(settings.hang_floor, settings.hang_factor * sum(before[test].seconds for test in tests))
            selection = replace(self.in_batch(tests) if ask.batch else self.alone(tests), take_turns=take_turns)
            purpose = f"confirming {counted(len(tests), 'test')}"
            return self.run(head if ask.head else base, purpose, selection, shorter)

        def disturbed(tests: list[str], results: Results) -> bool:
            """Whether a run that started beside others ended in a way that neither side has shown by itself."""
            suspects = (test for test in tests if test in tried and _failed(test, results) is not False)
            return any((results[t].outcome, results[t].site) != (first[t].outcome, first[t].site) for t in suspects)

        def rerun_all(asks: list[tuple[Ask, list[str]]]) -> list[attempts.Failed]:
            """Starting pytest is most of a short run, and that part can overlap."""
            cases = [first[test] for _, tests in asks for test in tests]
            waiting = sum(math.inf if case.outcome is Outcome.HUNG else case.seconds for case in cases)
            limit = self.context.launcher.limit(self.command) or math.inf
            can_wait = self.command.is_traced and waiting < limit * settings.hang_share * _MARGIN
            if len(asks) == 1 or self.context.jobs == 1 or not can_wait:
                answers = [rerun(*ask) for ask in asks]
            else:
                beside = process.side_by_side([partial(rerun, *ask, take_turns=True) for ask in asks], len(asks))
                answers = [
                    rerun(*ask) if disturbed(ask[1], one) else one for ask, one in zip(asks, beside, strict=True)
                ]
            return [{test: _failed(test, one) for test in ask[1]} for ask, one in zip(asks, answers, strict=True)]

        policy = self.context.config.flakes
        witnesses = attempts.witnesses(tried.keys() - set(new), first, policy)
        return attempts.confirm(tried, set(new), rerun_all, policy, witnesses)

    def report(
        self,
        cell: Cell,
        test: str,
        case: Case,
        base: str,
        head: str,
        remedy: str | None = None,
        message: str = "",
        differs: bool = False,
    ) -> None:
        """Add a finding about one test. `case` is the result that explains it."""
        runnable = cell not in (Cell.SILENCED, Cell.RETIRED, Cell.REWRITTEN)
        finding = Finding(
            Source.TEST,
            cell,
            test or "the test suite",
            message or case.message,
            path=(file_of(test) or None) if self.command.runner else self._locate(file_of(test)),
            line=case.line if runnable else None,
            tool=self.command.runner,
            base=base,
            head=head,
            differs=differs,
            detail=case.detail,
            remedy=remedy,
            reproduce=self.runner.reproduce(self.command, [test]) if runnable else None,
        )
        self.result.findings.append(finding)

    def _locate(self, group: str) -> str | None:
        change = self.context.plan.change
        return file_among(group, self.command.folder, lambda path: path in change.after or path in change.before)

    def doubt(self, cell: Cell, message: str, remedy: str) -> None:
        """Add a finding about the run as a whole."""
        first, _, rest = message.partition("\n")
        subject = " ".join(self.command.run)
        finding = Finding(Source.EVIDENCE, cell, subject, first, tool=self.command.runner, detail=rest, remedy=remedy)
        self.result.findings.append(finding)


def _failed(test: str, results: Results) -> bool | None:
    case = results[test]
    if case.outcome is Outcome.ABSENT and "::" not in test:
        return False  # a file that loads this time
    return True if case.outcome.failing else False if case.outcome is Outcome.PASSED else None
