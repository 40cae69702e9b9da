"""Tests that fail at the head: the change's fault, old news, or something that the base cannot say."""

from dataclasses import dataclass, field

from gate.checkout.side import Side
from gate.engine import flips
from gate.engine.attempts import Attempts
from gate.engine.confirm import Ask, Attempt, tally
from gate.model.finding import Cell
from gate.model.results import Case, Outcome, Results, file_of
from gate.model.words import lacking
from gate.workflows.checking.context import DRIFTED, REINSTALL
from gate.workflows.checking.suite import CARRY, Suite

_FIRST_FAILURE = Attempt(Ask(batch=True, head=True), True)


@dataclass
class Failures:
    suite: Suite
    base: Results
    head: Results
    base_side: Side
    no_excuses: str | None  # why a failure at this base says nothing
    drifted: set[str]  # only the user's environment fails them
    renamed: dict[str, str] = field(default_factory=dict)
    _tried: Attempts = field(default_factory=dict)
    _new: set[str] = field(default_factory=set)

    def judge(self, tests: list[str]) -> None:
        base, head = self.base, self.head
        self.renamed = flips.renamed_failures(tests, base, head, self.suite.context.plan.change)
        old: list[str] = []
        unasked: list[str] = []
        asked = Ask(batch=self.suite.context.full_baseline, head=False)
        for test in tests:
            before = self._before(test)
            cell = flips.cell(before.outcome, head[test].outcome)
            if test in self.drifted:
                self.suite.report(Cell.UNVERIFIED, test, head[test], "passed", "failed", REINSTALL, DRIFTED)
            elif cell is Cell.REGRESSED:
                self._tried[test] = [_FIRST_FAILURE, Attempt(asked, False)]
            elif self.no_excuses and cell is Cell.STILL_FAILING and not before.obstacle:
                self._unexcused(test, before)
            elif obstacle := self._obstacle(test, before):
                self._unverified(test, *obstacle)
            else:
                (old if cell is Cell.STILL_FAILING else unasked).append(test)
        different = self._second_look(old)
        self._control(different, unasked)
        self._confirm()

    def _before(self, test: str) -> Case:
        return self.base[self.renamed.get(test, test)]

    def _obstacle(self, test: str, before: Case) -> tuple[str, str] | None:
        """Why the base's result cannot be held against the head's, and the remedy."""
        after, sides = self.head[test], self.suite.context.sides
        if before.outcome is Outcome.NOT_RUN:
            return self.base.problem or "it did not reach this test", CARRY
        if before.obstacle:
            return before.obstacle, CARRY
        if before.outcome is Outcome.UNLOADABLE and after.outcome is not Outcome.UNLOADABLE:
            return before.message, f"Make the test pass. {CARRY}"
        if before.outcome.failing and self.base.lacks and sides.head().is_clone:
            return lacking(self.base.lacks[0]), CARRY
        if before.outcome.muted and file_of(test) in sides.ignored:
            return "git ignores the test's file", "Add the file to git, or to baseline.carry in gate.yaml."
        return None

    def _second_look(self, tests: list[str]) -> list[str]:
        """Tests that fail on both sides. The base ran them without their neighbours, which they may need.

        Returns those that fail in different ways.
        """
        suite, base = self.suite, self.base
        different = [test for test in tests if not flips.same_failure(self._before(test), self.head[test])]
        doubtful = [test for test in tests if test not in self.renamed and base[test].outcome is Outcome.FAILED]
        whole = not set(different).isdisjoint(doubtful)
        narrowed = bool(suite.radius.skip or suite.radius.exclude & suite.context.plan.graph.tests)
        needy = doubtful if narrowed else _after_an_unrun_test(base, doubtful, whole)
        if needy and suite.command.is_traced:  # the others run whole files
            files = {file_of(test) for test in base.cases} if whole else set()
            again = suite.run(self.base_side, "old failures, among their neighbours", suite.in_company(needy, files))
            for test in needy:
                if again[test].outcome is Outcome.PASSED:
                    suite.company |= {test, *files}
                    self._tried[test] = [_FIRST_FAILURE, Attempt(Ask(batch=False, head=False), True)]
                elif again[test].outcome is Outcome.FAILED:
                    base.cases[test] = again[test]
        different = []
        for test in (test for test in tests if test not in self._tried):
            if flips.same_failure(self._before(test), self.head[test]):
                self._still_failing(test)
            else:
                different.append(test)
        return different

    def _control(self, different: list[str], unasked: list[str]) -> None:
        """Where the base's result is odd, see whether the head's would be just as odd in a clone."""
        suite, sides = self.suite, self.suite.context.sides
        changed = set(suite.context.plan.change.paths)
        odd = [*different, *(test for test in unasked if file_of(test) not in changed)]
        control = self.head
        if odd and not sides.head().is_clone:
            control = suite.run(sides.control(), "telling the change from the clone", suite.in_batch(odd))
        for test in (*different, *unasked):
            before, after = self._before(test), self.head[test]
            cloned = control[test] if test in odd else after
            if before.outcome.failing:
                like_base = cloned.signature == before.signature != after.signature
                if cloned.outcome is Outcome.PASSED and not cloned.obstacle:
                    suite.report(Cell.FLAKY, test, after, "failed", "failed 1 of 2")
                elif (cloned.outcome, cloned.site) == (after.outcome, after.site) and not like_base:
                    self._still_failing(test, f"It failed differently at the base: {_first_line(before)}")
                else:
                    self._unverified(test, f"it fails another way in any clone: {_first_line(before)}", CARRY)
            elif cloned.outcome is before.outcome:
                self._unverified(test, f"it is {before.outcome} in any clone", CARRY)
            else:
                self._tried[test] = [_FIRST_FAILURE]
                self._new.add(test)

    def _confirm(self) -> None:
        suite = self.suite
        cells = suite.confirm(self._tried, suite.context.sides.head(), self.base_side, self.head, self.base, self._new)
        for test, cell in cells.items():
            after, tried = self.head[test], self._tried[test]
            base = str(self.base[test].outcome) if test in self._new else tally(tried, head=False)
            head = tally(tried, head=True)
            if after.outcome is not Outcome.FAILED:
                head = f"{after.outcome}; {head}"
            remedy = "The test did not run when gate tried it again, so run it yourself."
            suite.report(cell, test, after, base, head, remedy if cell is Cell.UNVERIFIED else None)

    def _still_failing(self, test: str, remark: str = "") -> None:
        before, after = self._before(test), self.head[test]
        base = f"{before.outcome} as {self.renamed[test]}" if test in self.renamed else str(before.outcome)
        head = f"{after.outcome} differently" if remark else str(after.outcome)
        self.suite.report(
            Cell.STILL_FAILING, test, after, base, head, None, f"{after.message}\n{remark}".strip(), bool(remark)
        )

    def _unexcused(self, test: str, before: Case) -> None:
        after, remedy = self.head[test], "Install the base's own dependencies with baseline.setup in gate.yaml."
        message = f"Its failure at the base excuses nothing: {self.no_excuses}\nAt the head: {_first_line(after)}"
        self.suite.report(Cell.UNVERIFIED, test, after, str(before.outcome), str(after.outcome), remedy, message)

    def _unverified(self, test: str, why: str, remedy: str) -> None:
        after = self.head[test]
        message = f"The base could not run this test: {why}\nAt the head: {_first_line(after)}"
        self.suite.report(Cell.UNVERIFIED, test, after, "could not run it", str(after.outcome), remedy, message)


def _after_an_unrun_test(results: Results, tests: list[str], whole: bool) -> list[str]:
    """Those of `tests` that come after a test which was left out: anywhere if `whole`, else in their own file."""
    wanted, thinned, found = set(tests), set(), []
    for test, case in results.cases.items():
        scope = "" if whole else file_of(test)
        if case.outcome is Outcome.NOT_RUN:
            thinned.add(scope)
        elif test in wanted and scope in thinned:
            found.append(test)
    return found


def _first_line(case: Case) -> str:
    return case.message.partition("\n")[0]
