import itertools
import random

import pytest
from harness import configured

from gate.engine.attempts import confirm, witnesses
from gate.engine.confirm import Ask, Attempt, decide
from gate.model.finding import Cell
from gate.model.results import Case, Outcome, Results

FIRST = Attempt(Ask(batch=True, head=True), True)
BASE_PASSED = Attempt(Ask(batch=False, head=False), False)
RESULTS = {"F": True, "P": False, "-": None}


def one_by_one(rerun):
    return lambda asks: [rerun(*ask) for ask in asks]


def settle(head_alone, head_batch="F", base_alone="P", base_batch="P", new=False):
    """Each argument is the results of that kind of attempt, repeated for as long as it is asked."""
    scripts = {
        (False, True): head_alone,
        (True, True): head_batch,
        (False, False): base_alone,
        (True, False): base_batch,
    }
    streams = {Ask(*key): itertools.cycle(script) for key, script in scripts.items()}
    attempts = [FIRST] if new else [FIRST, Attempt(BASE_PASSED.ask, RESULTS[next(streams[BASE_PASSED.ask])])]
    while isinstance(step := decide(attempts, configured().flakes, new), Ask):
        attempts.append(Attempt(step, RESULTS[next(streams[step])]))
        assert len(attempts) < 50
    return step, *(sum(attempt.ask.head == head for attempt in attempts) for head in (True, False))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        pytest.param({"head_alone": "F"}, (Cell.REGRESSED, 3, 2), id="plain"),
        pytest.param({"head_alone": "F", "new": True}, (Cell.NEW_FAILING, 3, 0), id="new"),
        pytest.param({"head_alone": "P", "head_batch": "P"}, (Cell.FLAKY, 10, 1), id="failed-once"),
        pytest.param({"head_alone": "P"}, (Cell.REGRESSED, 5, 3), id="only-in-its-batch"),
        pytest.param({"head_alone": "P", "base_batch": "F"}, (Cell.STILL_FAILING, 4, 2), id="batch-fails-at-base-too"),
        pytest.param({"head_alone": "PF"}, (Cell.REGRESSED, 10, 10), id="new-race"),
        pytest.param({"head_alone": "PF", "base_alone": "PPPPF"}, (Cell.FLAKY, 10, 5), id="old-race"),
        pytest.param({"head_alone": "FPPPPFPPP"}, (Cell.FLAKY, 10, 1), id="three-in-ten"),
        pytest.param({"head_alone": "F", "base_alone": "PF"}, (Cell.FLAKY, 3, 2), id="mixed-at-base"),
        pytest.param({"head_alone": "F", "base_alone": "FP"}, (Cell.FLAKY, 1, 2), id="mixed-at-base-failing-first"),
        pytest.param({"head_alone": "F", "base_alone": "F"}, (Cell.REGRESSED, 3, 4), id="needs-its-neighbours"),
        pytest.param({"head_alone": "-"}, (Cell.REGRESSED, 4, 3), id="does-not-run-alone"),
        pytest.param({"head_alone": "-", "head_batch": "-"}, (Cell.UNVERIFIED, 3, 1), id="never-runs-again"),
    ],
)
def test_attempts(script, expected):
    assert settle(**script) == expected


@pytest.mark.parametrize("seed", range(300))
def test_any_results_settle_and_a_conviction_has_its_evidence(seed):
    rng = random.Random(seed)
    odds = {
        Ask(*key): [rng.random(), rng.random(), rng.random() / 10] for key in itertools.product((False, True), repeat=2)
    }
    attempts = [FIRST, BASE_PASSED]
    while isinstance(step := decide(attempts, configured().flakes), Ask):
        attempts.append(Attempt(step, rng.choices([True, False, None], odds[step])[0]))
        assert len(attempts) < 50
    if step is Cell.REGRESSED:
        assert sum(attempt.ask.head and attempt.failed is True for attempt in attempts) >= 3
        assert sum(not attempt.ask.head and attempt.failed is False for attempt in attempts) >= 2
    if step is Cell.FLAKY:
        assert any(attempt.failed is (not attempt.ask.head) for attempt in attempts)


@pytest.mark.parametrize("broken", [range(100), [99]], ids=["all", "one-outside-the-sample"])
def test_a_sample_convicts_but_never_clears(broken):
    tests = [f"a.py::t{number:02}" for number in range(100)]
    guilty, asked = {tests[number] for number in broken}, set()

    @one_by_one
    def rerun(ask, some):
        asked.update(some)
        return {test: ask.head and test in guilty for test in some}

    cells = confirm({test: [FIRST, BASE_PASSED] for test in tests}, set(), rerun, configured().flakes)
    assert {test for test, cell in cells.items() if cell is Cell.REGRESSED} == guilty
    assert len(asked) == (20 if len(guilty) == 100 else 100)


@pytest.mark.parametrize(
    ("head", "cell"), [("F", Cell.REGRESSED), ("FFP", Cell.FLAKY)], ids=["always", "three-in-a-row"]
)
def test_a_case_of_a_flaky_function_needs_more_than_three_failures(head, cell):
    scripts = {("t[a]", True): head, ("t[a]", False): "P", ("t[b]", True): "F", ("t[b]", False): "F"}
    streams = {key: itertools.cycle(script) for key, script in scripts.items()}

    @one_by_one
    def rerun(ask, tests):
        return {test: RESULTS[next(streams[test.removeprefix("a.py::"), ask.head])] for test in tests}

    cells = confirm({f"a.py::t[{case}]": [FIRST, BASE_PASSED] for case in "ab"}, set(), rerun, configured().flakes)
    assert cells == {"a.py::t[a]": cell, "a.py::t[b]": Cell.FLAKY}


def racy_check(rng, head_odds, base_odds):
    """One check of a function with 60 cases, each failing by chance: whether it blocks."""
    cases = [f"a.py::t[{number}]" for number in range(60)]

    def fails(test, head):
        return rng.random() < (head_odds if head else base_odds).get(cases.index(test), 0)

    first = Results(
        {test: Case(Outcome.FAILED if fails(test, True) else Outcome.PASSED, seconds=0.01) for test in cases}
    )
    tried = {test: [FIRST, BASE_PASSED] for test in cases if first[test].outcome.failing and not fails(test, False)}
    rerun = one_by_one(lambda ask, tests: {test: fails(test, ask.head) for test in tests})
    policy = configured().flakes
    return Cell.REGRESSED in confirm(tried, set(), rerun, policy, witnesses(tried, first, policy)).values()


@pytest.mark.parametrize("odds", [0.05, 0.2, 0.4])
def test_a_dozen_cases_that_were_racy_already_do_not_block(odds):
    rng, racy = random.Random(1), dict.fromkeys(range(30, 42), odds)
    assert sum(racy_check(rng, racy, racy) for _ in range(500)) <= 1


def test_a_break_among_racy_cases_blocks():
    rng, racy = random.Random(2), dict.fromkeys(range(30, 42), 0.2)
    assert all(racy_check(rng, racy | {29: 1}, racy) for _ in range(100))


def test_a_new_race_in_many_cases_blocks():
    rng = random.Random(3)
    assert sum(racy_check(rng, dict.fromkeys(range(30, 42), 0.5), {}) for _ in range(100)) >= 98
