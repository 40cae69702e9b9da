"""Deciding whether a change crosses a limit on the whole run, on plain data."""

import random
from dataclasses import replace

from gate.engine.limits import Facts, Figure, Request, decide
from gate.model.change import Hunk
from gate.model.finding import Cell
from gate.model.limits import Limit, Measurement, Miss, Tally
from gate.model.results import Case, Outcome, Results

SELECTED = [Request.HEAD_SELECTED, Request.BASE_SELECTED]
EDITED = Facts("pytest", hunks={"a.py": []})


def run(total, missed, floor=80, overall=True, **more):
    crossed = {"lines": "Too low."} if 100 * (total - len(missed)) < floor * total else {}
    tally = Tally(total, frozenset(Miss((line,)) for line in missed))
    limits = frozenset([Limit("lines", floor, overall=overall)])
    return Results(measurement=Measurement(limits, {"lines": {"a.py": tally}}, crossed), **more)


def settle(facts, *answers):
    """Serve the requests from answers in the order of Request. Returns the decision, and what it asked for."""
    available = dict(zip(Request, answers, strict=False))
    while isinstance(answer := decide(facts), Request):
        facts = replace(facts, runs={**facts.runs, answer: available[answer]})
    return answer, list(facts.runs)


def cells(decision):
    return [finding.cell for finding in decision.findings]


def test_misses_that_only_moved_need_no_whole_run():
    facts = Facts("pytest", hunks={"a.py": [Hunk(range(0), range(2, 4))]})
    decision, asked = settle(facts, run(12, [1, 7, 8]), run(10, [1, 5, 6]))
    assert (cells(decision), asked) == ([], SELECTED)


def test_a_miss_that_went_away_does_not_offset_a_new_one():
    assert Request.HEAD in settle(EDITED, run(10, [2]), run(10, [1]), run(10, [2]))[1]


def test_removing_covered_code_matters_unless_the_floor_is_100():
    assert Request.HEAD in settle(EDITED, run(9, [1]), run(10, [1]), run(9, []))[1]
    assert settle(EDITED, run(9, [1], 100), run(10, [1], 100))[1] == SELECTED


def test_a_whole_run_at_the_head_bounds_the_base_and_that_spares_the_next():
    first, _ = settle(EDITED, run(100, [1, 2, 3]), run(100, [1, 2]), run(100, [3]))
    assert first.base == {"lines": Figure(100, 1)}
    facts = replace(EDITED, kept=first.base)
    second, asked = settle(facts, run(100, [1, 2, 3, 4]), run(100, [1, 2]))
    assert (second.head, asked) == ({"lines": Figure(100, 3)}, SELECTED)
    per_file = settle(facts, run(100, [1, 3], overall=False), run(100, [1], overall=False), run(100, []))
    assert Request.HEAD in per_file[1]


def test_the_selected_tests_prove_nothing_if_the_base_failed_or_a_changed_file_was_not_loaded():
    hindered = run(10, [1], cases={"t.py::t": Case(Outcome.FAILED)})
    assert Request.HEAD in settle(EDITED, run(10, [1]), hindered, run(10, []))[1]
    facts = replace(EDITED, loaded_by_others=frozenset(["b.py"]))
    assert Request.HEAD in settle(facts, run(10, []), run(10, []), run(10, []))[1]


def test_only_whole_runs_give_findings():
    facts, low, high = replace(EDITED, try_selected=False), run(10, [1, 2, 3]), run(10, [])
    hindered = replace(low, cases={"t.py::t": Case(Outcome.FAILED)}, lacks=(".env",))
    broken = Results(problem="it reached its time limit")
    for whole, expected in [
        ([high], []),
        ([low, high, low], [Cell.REGRESSED]),
        ([low, high, high], [Cell.FLAKY]),
        ([low, low], [Cell.STILL_FAILING]),
        ([low, hindered], [Cell.UNVERIFIED]),
        ([low, broken], [Cell.INCOMPLETE]),
        ([broken], [Cell.INCOMPLETE]),
    ]:
        assert cells(settle(facts, None, None, *whole)[0]) == expected


def test_the_shortcuts_agree_with_measuring_everything():
    chance, unaffected = random.Random(1), 0
    for _ in range(3000):
        # Each line is covered by the selected tests, by the others, by both or by neither.
        base = [(chance.random() < 0.7, chance.random() < 0.5) for _ in range(12)]
        start, removed = chance.randrange(10), chance.randrange(3)
        base[start : start + removed] = [(selected, False) for selected, _ in base[start : start + removed]]
        added = [(chance.random() < 0.6, False) for _ in range(chance.randrange(3))]
        head = [(selected != (chance.random() < 0.05), others) for selected, others in base]
        head[start : start + removed] = added
        floor = chance.choice([70, 80, 90, 100])
        subsets = [
            run(len(side), [at for at, line in enumerate(side, 1) if not line[0]], floor) for side in (head, base)
        ]
        misses = [[at for at, line in enumerate(side, 1) if not any(line)] for side in (head, base)]
        whole_head, whole_base = run(len(head), misses[0], floor), run(len(base), misses[1], floor)
        hunk = Hunk(range(start + 1, start + 1 + removed), range(start + 1, start + 1 + len(added)))
        kept = chance.choice([{}, {"lines": Figure(len(base), len(misses[1]))}])

        decision, asked = settle(Facts("t", {"a.py": [hunk]}, kept=kept), *subsets, whole_head, whole_base, whole_head)
        newly_crossed = bool(whole_head.measurement.crossed and not whole_base.measurement.crossed)
        assert (Cell.REGRESSED in cells(decision)) == newly_crossed
        for figures, side, missed in zip((decision.head, decision.base), (head, base), misses, strict=True):
            assert all(figure.total == len(side) and figure.misses >= len(missed) for figure in figures.values())
        unaffected += asked == SELECTED
    assert unaffected > 500
