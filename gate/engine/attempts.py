"""Running suspects again, in as few processes as the engine's questions allow."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from gate.engine.confirm import Ask, Attempt, decide
from gate.model.config import Flakes
from gate.model.finding import Cell
from gate.model.results import Outcome, Results, file_of, function_of

Attempts = dict[str, list[Attempt]]
Failed = Mapping[str, bool | None]  # for each test: did it fail, or not run at all
Rerun = Callable[[list[tuple[Ask, list[str]]]], list[Failed]]  # no run in one call depends on another's result

_HEAD, _BASE = Ask(batch=False, head=True), Ask(batch=False, head=False)


def confirm(
    attempts: Attempts, new: set[str], rerun: Rerun, policy: Flakes, witnesses: Collection[str] = ()
) -> dict[str, Cell]:
    """Extends `attempts`. Of many suspects a sample is tried first: it can convict the rest, but never clear them."""
    hearing = _Hearing(attempts, new, rerun, {test: [] for test in witnesses})
    sample = _sample(list(attempts), policy.sample)
    hearing.open(sample, policy)
    cells = hearing.settle(sample, policy)
    rest = [test for test in attempts if test not in cells]
    if all(cell in (Cell.REGRESSED, Cell.NEW_FAILING) for cell in cells.values()):
        plain = [test for test in rest if not any(_failures(attempts[test], head=False))]
        cells |= {test: Cell.NEW_FAILING if test in new else Cell.REGRESSED for test in plain}
    cells |= hearing.settle([test for test in rest if test not in cells], policy)
    return cells | hearing.among_flakes(cells, policy)


def witnesses(suspects: Collection[str], first: Results, policy: Flakes) -> list[str]:
    """Passing cases of the suspects' functions, nearest first. Run beside them, they show a function that is flaky."""
    if len(suspects) > (policy.sample or len(suspects)):
        return []
    functions = {function_of(test) for test in suspects if function_of(test) != test}
    cases = [test for test in first.cases if function_of(test) in functions] if functions else []
    places = [at for at, test in enumerate(cases) if test in suspects]
    chosen, seconds = [], 0.0
    for at in sorted(range(len(cases)), key=lambda at: min((abs(at - place) for place in places), default=0)):
        if (case := first[cases[at]]).outcome is Outcome.PASSED:
            if (seconds := seconds + case.seconds) > policy.witness_seconds:
                break
            chosen.append(cases[at])
    return chosen


@dataclass
class _Hearing:
    attempts: Attempts
    new: set[str]
    rerun: Rerun
    witnessed: Attempts = field(default_factory=dict)

    def open(self, tests: list[str], policy: Flakes) -> None:
        """Make at once the attempts that a plain regression needs."""
        plain = [test for test in tests if decide(self.attempts[test], policy, test in self.new) == _HEAD]
        old = [test for test in plain if test not in self.new]
        asks = [(_HEAD, plain)] * (policy.head_failures - 1) + [(_BASE, old)] * (policy.base_passes - 1)
        self._attempt([(ask, asking) for ask, asking in asks if asking], ())

    def settle(self, tests: list[str], policy: Flakes, flaky: Collection[str] = ()) -> dict[str, Cell]:
        while True:
            steps = {test: decide(self.attempts[test], policy, test in self.new) for test in tests}
            asks = [step for step in steps.values() if isinstance(step, Ask)]
            if not asks:
                return {test: step for test, step in steps.items() if isinstance(step, Cell)}
            asking = [test for test, step in steps.items() if step == min(asks)]
            self._attempt([(min(asks), asking)], [*flaky, *(test for test in tests if steps[test] is Cell.FLAKY)])

    def among_flakes(self, cells: dict[str, Cell], policy: Flakes) -> dict[str, Cell]:
        """Of the many cases of one flaky function, chance alone would convict some. Those get every attempt."""
        flaky = [test for test, cell in cells.items() if cell is Cell.FLAKY]
        shaky = {function_of(test) for test in (*flaky, *self._wavering(head=True), *self._wavering(head=False))}
        doubtful = [test for test, cell in cells.items() if cell is Cell.REGRESSED and function_of(test) in shaky]
        thorough = replace(policy, head_failures=policy.extend_to, base_passes=policy.extend_to)
        settled = self.settle(doubtful, thorough, flaky)
        flaky += [test for test, cell in settled.items() if cell is Cell.FLAKY]
        # A race is not new if the same function has one at the base.
        raced = [test for test in flaky if any(_failures(self.attempts[test], head=False))]
        raced_before = set(map(function_of, (*raced, *self._wavering(head=False))))
        return settled | {
            test: Cell.FLAKY
            for test in doubtful
            if function_of(test) in raced_before and False in _failures(self.attempts[test], head=True)
        }

    def _attempt(self, asks: list[tuple[Ask, list[str]]], flaky: Collection[str]) -> None:
        """A race depends on what ran just before it, so the cases of one function stay together on both sides."""

        def beside(ask: Ask, asking: list[str], others: Collection[str]) -> list[str]:
            functions = set() if ask.batch else set(map(function_of, asking))
            return [test for test in others if function_of(test) in functions]

        runs = [(ask, asking + beside(ask, asking, [*flaky, *self.witnessed])) for ask, asking in asks]
        for (ask, asking), failed in zip(asks, self.rerun(runs) if runs else [], strict=True):
            for test in asking + [test for test in beside(ask, asking, flaky) if failed[test] and not ask.head]:
                self.attempts[test].append(Attempt(ask, failed[test]))
            for test in beside(ask, asking, self.witnessed):
                self.witnessed[test].append(Attempt(ask, failed[test]))

    def _wavering(self, head: bool) -> list[str]:
        """The witnesses that have failed on one side and also passed: there, or at the head if tried there once."""
        found = []
        for test, attempts in self.witnessed.items():
            here = _failures(attempts, head)
            if True in here and False in (here if len(here) > 1 else _failures(attempts, head=True)):
                found.append(test)
        return found


def _failures(attempts: list[Attempt], head: bool) -> list[bool | None]:
    return [attempt.failed for attempt in attempts if attempt.ask.head == head]


def _sample(tests: list[str], size: int | None) -> list[str]:
    """The first test of each file, then the second, and so on."""
    seen: dict[str, int] = {}
    ranked = []
    for test in tests:
        seen[file_of(test)] = rank = seen.get(file_of(test), 0) + 1
        ranked.append((rank, test))
    return [test for _, test in sorted(ranked)[:size]]
