"""Running suspects again, in as few processes as the engine's questions allow."""

from collections.abc import Callable, Mapping

from gate.engine.confirm import Ask, Attempt, decide
from gate.model.config import Flakes
from gate.model.finding import Cell
from gate.model.results import file_of

Attempts = dict[str, list[Attempt]]
Rerun = Callable[[Ask, list[str]], Mapping[str, bool | None]]  # for each test: did it fail, or not run at all


def confirm(attempts: Attempts, new: set[str], rerun: Rerun, policy: Flakes) -> dict[str, Cell]:
    """Extends `attempts`. Of many suspects a sample is tried first: it can convict the rest, but never clear them."""
    sample = _sample(list(attempts), policy.sample)
    cells = _settle(sample, attempts, new, rerun, policy)
    rest = [test for test in attempts if test not in cells]
    if all(cell in (Cell.REGRESSED, Cell.NEW_FAILING) for cell in cells.values()):
        plain = [test for test in rest if not any(one.failed for one in attempts[test] if not one.ask.head)]
        cells |= {test: Cell.NEW_FAILING if test in new else Cell.REGRESSED for test in plain}
    return cells | _settle([test for test in rest if test not in cells], attempts, new, rerun, policy)


def _settle(tests: list[str], attempts: Attempts, new: set[str], rerun: Rerun, policy: Flakes) -> dict[str, Cell]:
    while True:
        steps = {test: decide(attempts[test], policy, test in new) for test in tests}
        asks = [step for step in steps.values() if isinstance(step, Ask)]
        if not asks:
            return {test: step for test, step in steps.items() if isinstance(step, Cell)}
        ask = min(asks)
        asking = [test for test, step in steps.items() if step == ask]
        for test, failed in rerun(ask, asking).items():
            attempts[test].append(Attempt(ask, failed))


def _sample(tests: list[str], size: int | None) -> list[str]:
    """The first test of each file, then the second, and so on."""
    seen: dict[str, int] = {}
    ranked = []
    for test in tests:
        seen[file_of(test)] = rank = seen.get(file_of(test), 0) + 1
        ranked.append((rank, test))
    return [test for _, test in sorted(ranked)[:size]]
