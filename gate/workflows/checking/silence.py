"""Tests that the change removed, muted or edited: would the base's version have caught something?"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from gate.checkout.side import Side
from gate.engine.confirm import Ask, Attempt, tally
from gate.model.finding import Cell
from gate.model.results import Outcome, Results, containers_of, file_of, function_of, unnumbered
from gate.model.words import lacking
from gate.runners.protocol import TestEdits
from gate.workflows.checking.suite import CARRY, Suite

_RESTORE = "Restore the test and mend what it finds, or pass --allow-missing if the loss is meant."


@dataclass
class Silence:
    suite: Suite
    base: Results
    head: Results
    base_side: Side
    edits: TestEdits

    def judge(self, muted: list[str], edited: list[str]) -> None:
        """`muted` tests no longer count at the head; `edited` ones pass there, but may expect something else."""
        suite, base = self.suite, self.base
        lost = []
        for test in muted:
            before = base[test]
            if why := self._obstacle(test):
                message = f"The base could not run this test: {why}"
                suite.report(Cell.UNVERIFIED, test, before, "could not run it", self._state(test), CARRY, message)
            elif before.outcome.failing:
                self._retired(test, "It was already failing.")
            elif before.outcome is Outcome.PASSED:
                if self._is_orphan(test):
                    self._retired(test, "It went with the code that it belongs to.")
                else:
                    lost.append(test)
        if lost or edited:
            self._replay(lost, edited)

    def _obstacle(self, test: str) -> str | None:
        """Why it is not known whether this test worked at the base."""
        before, after = self.base[test], self.head[test]
        if before.outcome is Outcome.NOT_RUN:
            return self.base.problem or "it did not reach this test"
        if before.outcome.failing:
            return before.obstacle
        # A skip in the untouched working tree is a real one. In a clone, an ignored file may be all that is missing.
        in_place = not self.suite.context.sides.head().is_clone
        if before.outcome is not Outcome.SKIPPED or (in_place and after.signature == before.signature):
            return None
        return before.obstacle or (lacking(self.base.lacks[0]) if self.base.lacks else None)

    def _replay(self, lost: list[str], edited: list[str]) -> None:
        suite, sides = self.suite, self.suite.context.sides
        side, replayed = sides.head(), self.head
        if self.edits.restore:
            side = sides.hybrid(self.edits.restore)
            suite = replace(suite, radius=replace(suite.radius, removed=self.edits.removed))
            replayed = suite.run(side, "removed and edited tests", suite.alone([*lost, *edited]))
        suspects = {}
        for test in (*lost, *edited):
            case, is_lost = replayed[test], test not in edited
            gone = case.gone or next(iter(replayed.gone & _own_names(test)), None)
            if case.outcome is Outcome.PASSED:
                if is_lost:
                    self._retired(test, "The base's version of it still passes.")
            elif is_lost and gone:
                self._retired(test, f"It uses {gone}, which the change removed.")
            elif case.outcome.failing:
                suspects[test] = [Attempt(Ask(batch=True, head=True), True)]
                suspects[test] += [Attempt(Ask(batch=False, head=False), False)] if is_lost else []
            elif is_lost and case.outcome is Outcome.ABSENT and self._has_passing_siblings(test, replayed):
                self._retired(test, "The code no longer supplies this parameter.")
            elif is_lost:
                why = replayed.problem or case.message
                state = "cannot be run" if case.outcome is Outcome.ABSENT else f"is {case.outcome}"
                message = f"The base's version of it {state} on the head's code{': ' * bool(why)}{why}"
                if heir := self._has_successor(test):
                    suite.report(Cell.REWRITTEN, test, case, "passed", f"replaced by {heir}", None, message)
                else:
                    suite.report(Cell.SILENCED, test, case, "passed", self._state(test), _RESTORE, message)
        for test, cell in suite.confirm(suspects, side, self.base_side, replayed, self.base).items():
            self._confirmed(test, cell, replayed, suspects[test], test not in edited)

    def _confirmed(self, test: str, cell: Cell, replayed: Results, tried: Collection[Attempt], is_lost: bool) -> None:
        case, base = replayed[test], tally(list(tried), head=False)
        message = f"The base's version of it fails on the head's code:\n{case.message}"
        if cell in (Cell.FLAKY, Cell.STILL_FAILING):
            if is_lost:
                self._retired(test, "It was flaky." if cell is Cell.FLAKY else "It was already failing.")
        elif not is_lost:
            if cell is Cell.REGRESSED:
                self.suite.report(Cell.REWRITTEN, test, case, base, "edited, and passes", None, message)
        elif heir := self._has_successor(test):
            self.suite.report(Cell.REWRITTEN, test, case, base, f"replaced by {heir}", None, message)
        else:
            self.suite.report(Cell.SILENCED, test, case, base, self._state(test), _RESTORE, message)

    def _retired(self, test: str, why: str) -> None:
        before = self.base[test]
        self.suite.report(
            Cell.RETIRED, test, replace(before, detail=""), str(before.outcome), self._state(test), None, why
        )
        self.suite.result.vouches = True

    def _state(self, test: str) -> str:
        outcome = self.head[test].outcome
        return "deleted" if outcome is Outcome.ABSENT else str(outcome)

    def _is_orphan(self, test: str) -> bool:
        file, _, name = test.partition("::")
        tails = (f"{file}::{'.'.join(name.split('.')[start:])}" for start in range(name.count(".") + 1))
        return self.head[test].outcome is Outcome.ABSENT and not self.edits.orphans.isdisjoint(
            (*containers_of(unnumbered(test)), *tails)
        )

    def _has_successor(self, test: str) -> str | None:
        heirs = self.edits.successors.get(self.base.function_of(test), ())
        passing = (name for name, case in self.head.cases.items() if heirs and case.outcome is Outcome.PASSED)
        found = (name for name in passing if self.head.function_of(name) in heirs)
        return next(found, None) if self.head[test].outcome is Outcome.ABSENT else None

    def _has_passing_siblings(self, test: str, replayed: Results) -> bool:
        function = self.base.function_of(test)
        return any(
            side.function_of(name) == function and case.outcome is Outcome.PASSED
            for side in (self.head, replayed)
            for name, case in side.cases.items()
        )


def is_edited(test: str, edits: TestEdits) -> bool:
    return not edits.edited.isdisjoint((test, *containers_of(test)))


def _own_names(test: str) -> set[str]:
    return set(function_of(test)[len(file_of(test)) :].split("::"))
