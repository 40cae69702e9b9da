"""The comparison asks for as little as it can, and widens when a narrow answer calls for it."""

from dataclasses import replace

import pytest
from harness import configured
from simulation import FAIL, PASS, Simulated

from gate.engine.comparison import compare
from gate.engine.comparison.requests import Request, Where
from gate.engine.hangs import Patience
from gate.model.finding import Cell
from gate.model.results import Case, Outcome, Results, file_of

FIRST, A, LAST, B = "test_a.py::test_first", "test_a.py::test_a", "test_a.py::test_last", "test_b.py::test_b"
PASSING = dict.fromkeys([FIRST, A, LAST, B], PASS)


def loads(selection, test):
    return file_of(test) not in selection.exclude and (selection.files is None or file_of(test) in selection.files)


def runs(selection, test):
    is_named = selection.only is None or not selection.only.isdisjoint([test, file_of(test)])
    return loads(selection, test) and is_named and selection.skip.isdisjoint([test, file_of(test)])


def test_a_regression_loads_only_its_own_file_at_the_base():
    project = Simulated(PASSING, PASSING | {A: FAIL}, kept=PASSING)
    assert project.cells() == {A: Cell.REGRESSED}
    assert len(project.answers) == 11
    assert not any(loads(run.selection, B) for run in project.answers)


@pytest.mark.parametrize("kept", [None, PASSING])
@pytest.mark.parametrize("old_failures", [frozenset(), frozenset([A])])
@pytest.mark.parametrize(("needs", "other"), [(loads, B), (runs, FIRST)])
def test_a_test_that_needs_company_is_never_excused(kept, old_failures, needs, other):
    base = PASSING | {A: lambda selection: PASS if needs(selection, other) else FAIL}
    project = Simulated(base, PASSING | {A: FAIL}, kept=kept, old_failures=old_failures)
    assert project.cells() == {A: Cell.REGRESSED}


def test_a_file_that_loads_only_after_another_is_never_excused():
    broken = Case(Outcome.UNLOADABLE, "ImportError", signature="ImportError")

    class Project(Simulated):
        def facts(self):
            return replace(super().facts(), head=Results({B: PASS}, {"test_a.py": broken}))

        def answer(self, run):
            if run.where is Where.BASE and loads(run.selection, B):
                return super().answer(run)
            return Results({}, {"test_a.py": broken})

    assert Project({A: PASS, B: PASS}, {}, kept={A: PASS, B: PASS}).cells()[A] is Cell.REGRESSED


def test_a_known_old_failure_takes_one_run_among_its_neighbours():
    tests = PASSING | {A: FAIL}
    project = Simulated(tests, tests, kept=tests, old_failures=frozenset([A]))
    assert project.cells() == {A: Cell.STILL_FAILING}
    [run] = project.answers
    assert [test for test in tests if runs(run.selection, test)] == [FIRST, A]
    assert loads(run.selection, B)


def test_a_regression_is_made_known_while_a_flake_is_still_being_tried():
    attempts = iter([FAIL, *[PASS, PASS, FAIL] * 20])
    project = Simulated(PASSING, PASSING | {A: FAIL, B: lambda selection: next(attempts)})
    facts, answers, foretold = project.facts(), {}, set()
    while isinstance(step := compare(facts, answers), Request):
        foretold.update((finding.subject, finding.cell) for finding in step.confirmed)
        answers |= {run: project.answer(run) for run in step.runs}
    assert foretold == {(A, Cell.REGRESSED)}


@pytest.mark.parametrize(("hung_for", "at_the_base", "limit"), [(20, 0.01, 3), (20, 2, 20), (0, 0.01, 30)])
def test_a_hang_is_confirmed_with_the_same_limit_on_both_sides(hung_for, at_the_base, limit):
    project = Simulated({A: replace(PASS, seconds=at_the_base)}, {A: Case(Outcome.HUNG, seconds=hung_for)})
    assert project.cells() == {A: Cell.REGRESSED}
    assert {run.test_limits for run in list(project.answers)[1:]} == {frozenset([(A, limit)])}


@pytest.mark.parametrize(
    ("seconds", "edited", "load", "limit"),
    [
        ({A: 0.01}, [], 0.2, 20),
        ({A: 0.01}, [], 50, 20),
        ({A: 4}, [], 0.2, 40),
        ({A: 4}, [], 3, 120),
        ({A: 0.0, B: 60}, [], 1, 120),
        ({B: 0.01}, [], 1, None),
        ({A: 0.01}, [A], 1, None),
        ({A: 0.01}, ["test_a.py"], 1, None),
    ],
)
def test_a_tests_first_limit(seconds, edited, load, limit):
    assert Patience(configured().runs, seconds, frozenset(edited)).limit(A, load) == limit
