"""Tests that the change removed, skipped or edited: would the base's version have caught something?"""

from dataclasses import dataclass, field, replace
from functools import cached_property

from gate.engine import flips
from gate.engine.comparison import remedies
from gate.engine.comparison.confirmation import Attempts
from gate.engine.comparison.requests import Where
from gate.engine.comparison.suite import Suite, Suspects
from gate.engine.flakes import BASE_ALONE, HEAD_IN_BATCH, Attempt, tally
from gate.model.finding import Cell
from gate.model.results import Case, Outcome, Results, Selection, containers_of, file_of, function_of, unnumbered
from gate.model.words import lacking

_RESTORE = "Restore the test and fix what it finds, or pass --allow-missing if the loss is meant."


@dataclass
class LostTests:
    suite: Suite
    base: Results
    head: Results
    _lost: set[str] = field(default_factory=set)  # they passed at the base, and no longer count at the head

    def judge(self, muted: list[str], edited: list[str]) -> None:
        """`muted` tests no longer count at the head. `edited` ones pass there, but may expect something else."""
        for test in muted:
            before = self.base[test]
            if why := self._obstacle(test):
                self.suite.report(
                    Cell.UNVERIFIED,
                    test,
                    before,
                    base="could not run it",
                    head=self._state(test),
                    message=f"The base could not run this test: {why}",
                    remedy=remedies.CARRY,
                )
            elif before.outcome.failing:
                self._retired(test, "It was already failing.")
            elif before.outcome is Outcome.PASSED and self._went_with_its_code(test):
                self._retired(test, "It went with the code that it belongs to.")
            elif before.outcome is Outcome.PASSED:
                self._lost.add(test)
        if self._lost or edited:
            self._replay([*sorted(self._lost), *edited])

    def _obstacle(self, test: str) -> str | None:
        """Why it is not known whether this test worked at the base."""
        before, after = self.base[test], self.head[test]
        if before.outcome is Outcome.NOT_RUN:
            return self.base.problem or "it did not reach this test"
        if before.outcome.failing:
            return before.obstacle
        # A skip in the untouched working tree is a real one. In a clone, an ignored file may be all that is missing.
        is_same_skip = not self.suite.facts.setting.head_is_clone and after.signature == before.signature
        if before.outcome is not Outcome.SKIPPED or is_same_skip:
            return None
        return before.obstacle or (lacking(self.base.lacks[0]) if self.base.lacks else None)

    def _replay(self, tests: list[str]) -> None:
        """Run the base's version of each test on the head's code."""
        suite, edits = self.suite, self.suite.facts.edits
        where, within, replayed = Where.HEAD, suite.facts.radius, self.head
        if edits.restore:
            where, within = Where.HEAD_WITH_BASE_TESTS, replace(within, removed=edits.removed)
            replayed = suite.run(where, "removed and edited tests", suite.alone(tests, within))
        deprecated = [test for test in tests if test in self._lost and replayed[test].deprecated]
        self._judge_replayed([test for test in tests if test not in deprecated], where, within, replayed)
        if deprecated:
            within = replace(within, ignore_deprecations=True)
            replayed = suite.run(where, "removed tests, allowing deprecations", suite.alone(deprecated, within))
            self._judge_replayed(deprecated, where, within, replayed)

    def _judge_replayed(self, tests: list[str], where: Where, within: Selection, replayed: Results) -> None:
        attempts: Attempts = {}
        for test in tests:
            case = replayed[test]
            if test in self._lost and (why := self._why_retired(test, within, replayed)):
                self._retired(test, why)
            elif case.outcome.failing:
                attempts[test] = [Attempt(HEAD_IN_BATCH, failed=True)]
                if test in self._lost:
                    attempts[test].append(Attempt(BASE_ALONE, failed=False))
            elif test in self._lost or case.outcome is Outcome.NOT_RUN:
                state = "cannot be run" if case.outcome is Outcome.ABSENT else f"is {case.outcome}"
                message = f"The base's version of it {state} on the head's code"
                why = replayed.problem or case.message
                self._no_longer_holds(test, case, "passed", f"{message}: {why}" if why else message)

        policy = self.suite.facts.setting.flakes
        if self._lost.isdisjoint(attempts):  # An edited test is only shown to the reviewer, so less certainty will do.
            policy = replace(policy, base_passes=min(policy.base_passes, policy.first_base_passes))
        for test, cell in Suspects(self.suite, attempts, where, within, replayed, self.base).confirm(policy).items():
            if cell not in (Cell.FLAKY, Cell.STILL_FAILING):
                message = f"The base's version of it fails on the head's code:\n{replayed[test].message}"
                self._no_longer_holds(test, replayed[test], tally(attempts[test], at_head=False), message)
            elif test in self._lost:
                self._retired(test, "It was flaky." if cell is Cell.FLAKY else "It was already failing.")

    def _why_retired(self, test: str, within: Selection, replayed: Results) -> str | None:
        case = replayed[test]
        if case.outcome is Outcome.PASSED and within.ignore_deprecations:
            return "The base's version of it fails only on a deprecation warning that the change adds."
        if case.outcome is Outcome.PASSED:
            return "The base's version of it still passes."
        own_names = function_of(test).removeprefix(file_of(test)).split("::")
        if gone := case.gone or min(replayed.gone.intersection(own_names), default=None):
            return f"It uses {gone}, which the change removed."
        if case.outcome is Outcome.ABSENT and self._has_passing_siblings(test, replayed):
            return "The code no longer supplies this parameter."
        return None

    def _no_longer_holds(self, test: str, case: Case, base: str, message: str) -> None:
        """What the base's version expected is not so at the head. That is rewritten if a test takes its place."""
        if test not in self._lost:
            self.suite.report(Cell.REWRITTEN, test, case, base=base, head="edited, and passes", message=message)
        elif successor := self._successor(test):
            self.suite.report(Cell.REWRITTEN, test, case, base=base, head=f"replaced by {successor}", message=message)
        else:
            state = self._state(test)
            self.suite.report(Cell.SILENCED, test, case, base=base, head=state, message=message, remedy=_RESTORE)

    def _retired(self, test: str, why: str) -> None:
        before = replace(self.base[test], detail="")
        self.suite.report(Cell.RETIRED, test, before, base=str(before.outcome), head=self._state(test), message=why)
        self.suite.conclusion.vouches = True

    def _state(self, test: str) -> str:
        outcome = self.head[test].outcome
        return "deleted" if outcome is Outcome.ABSENT else str(outcome)

    def _went_with_its_code(self, test: str) -> bool:
        file, _, name = test.partition("::")
        parts = name.split(".")
        shorter_ids = (f"{file}::{'.'.join(parts[start:])}" for start in range(len(parts)))
        scopes = (*containers_of(unnumbered(test)), *shorter_ids)
        return self.head[test].outcome is Outcome.ABSENT and not self.suite.facts.edits.removed_with_code.isdisjoint(
            scopes
        )

    def _successor(self, test: str) -> str | None:
        """A passing test that took this one's place in its file, or that is this one in another place."""
        if self.head[test].outcome is not Outcome.ABSENT:
            return None
        function = self.base.function_of(test)
        functions = {*self.suite.facts.edits.successors.get(function, ()), *self._moved.get(function, ())}
        passing = (name for name, case in self.head.cases.items() if functions and case.outcome is Outcome.PASSED)
        return min((name for name in passing if self.head.function_of(name) in functions), default=None)

    @cached_property
    def _moved(self) -> dict[str, list[str]]:
        before, after = (set(map(side.function_of, side.cases)) for side in (self.base, self.head))
        # Where the base did not load a file, its tests only look new.
        added = [function for function in after - before if self.base[function].outcome is Outcome.ABSENT]
        return flips.moved_functions(before - after, added)

    def _has_passing_siblings(self, test: str, replayed: Results) -> bool:
        function = self.base.function_of(test)
        return any(
            side.function_of(name) == function and case.outcome is Outcome.PASSED
            for side in (self.head, replayed)
            for name, case in side.cases.items()
        )
