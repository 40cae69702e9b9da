"""Running suspects again, in as few processes as the engine's questions allow."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from gate.engine.confirm import Ask, Attempt, decide
from gate.model.config import Flakes
from gate.model.finding import Cell
from gate.model.results import file_of, function_of

Attempts = dict[str, list[Attempt]]
Rerun = Callable[[Ask, list[str]], Mapping[str, bool | None]]  # for each test: did it fail, or not run at all
Together = Callable[[list[tuple[Ask, list[str]]]], list[Mapping[str, bool | None]]]


def confirm(
    attempts: Attempts, new: set[str], rerun: Rerun, policy: Flakes, together: Together | None = None
) -> dict[str, Cell]:
    """Extends `attempts`. Of many suspects a sample is tried first: it can convict the rest, but never clear them."""
    sample = _sample(list(attempts), policy.sample)
    if together:
        _open(sample, attempts, new, together, policy)
    cells = _settle(sample, attempts, new, rerun, policy)
    rest = [test for test in attempts if test not in cells]
    if all(cell in (Cell.REGRESSED, Cell.NEW_FAILING) for cell in cells.values()):
        plain = [test for test in rest if not any(one.failed for one in attempts[test] if not one.ask.head)]
        cells |= {test: Cell.NEW_FAILING if test in new else Cell.REGRESSED for test in plain}
    cells |= _settle([test for test in rest if test not in cells], attempts, new, rerun, policy)
    return cells | _among_flakes(cells, attempts, new, rerun, policy)


def _among_flakes(
    cells: dict[str, Cell], attempts: Attempts, new: set[str], rerun: Rerun, policy: Flakes
) -> dict[str, Cell]:
    """Of the many cases of one flaky function, chance alone would convict some. Those get every attempt."""
    shaky = {function_of(test) for test, cell in cells.items() if cell is Cell.FLAKY}
    doubtful = [test for test, cell in cells.items() if cell is Cell.REGRESSED and function_of(test) in shaky]
    thorough = replace(policy, head_failures=policy.extend_to, base_passes=policy.extend_to)
    settled = _settle(doubtful, attempts, new, rerun, thorough)

    def failed(test: str, head: bool) -> list[bool | None]:
        return [attempt.failed for attempt in attempts[test] if attempt.ask.head == head]

    # A race is not new if the same function has failed at the base.
    raced_before = {
        function_of(test) for test, cell in (cells | settled).items() if cell is Cell.FLAKY and any(failed(test, False))
    }
    return settled | {
        test: Cell.FLAKY for test in doubtful if function_of(test) in raced_before and False in failed(test, True)
    }


def _open(tests: list[str], attempts: Attempts, new: set[str], together: Together, policy: Flakes) -> None:
    """Make at once the attempts that a plain regression needs, none of which depends on another's result."""
    head, base = Ask(batch=False, head=True), Ask(batch=False, head=False)
    plain = [test for test in tests if decide(attempts[test], policy, test in new) == head]
    old = [test for test in plain if test not in new]
    asks = [(head, plain)] * (policy.head_failures - 1) * bool(plain) + [(base, old)] * (policy.base_passes - 1) * bool(
        old
    )
    for (ask, _), results in zip(asks, together(asks) if asks else [], strict=True):
        for test, failed in results.items():
            attempts[test].append(Attempt(ask, failed))


def _settle(tests: list[str], attempts: Attempts, new: set[str], rerun: Rerun, policy: Flakes) -> dict[str, Cell]:
    while True:
        steps = {test: decide(attempts[test], policy, test in new) for test in tests}
        asks = [step for step in steps.values() if isinstance(step, Ask)]
        if not asks:
            return {test: step for test, step in steps.items() if isinstance(step, Cell)}
        ask = min(asks)
        asking = [test for test, step in steps.items() if step == ask]
        # A race depends on what ran just before it, so flaky cases of one function stay together on both sides.
        functions = set(map(function_of, asking))
        company = [test for test, step in steps.items() if step is Cell.FLAKY and function_of(test) in functions]
        results = rerun(ask, asking + company)
        for test in asking + [test for test in company if results[test] and not (ask.head or ask.batch)]:
            attempts[test].append(Attempt(ask, results[test]))


def _sample(tests: list[str], size: int | None) -> list[str]:
    """The first test of each file, then the second, and so on."""
    seen: dict[str, int] = {}
    ranked = []
    for test in tests:
        seen[file_of(test)] = rank = seen.get(file_of(test), 0) + 1
        ranked.append((rank, test))
    return [test for _, test in sorted(ranked)[:size]]
