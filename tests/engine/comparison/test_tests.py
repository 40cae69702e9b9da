"""The flip table, on plain data."""

from dataclasses import replace

import pytest
from simulation import FAIL, GONE, PASS, SKIP, Simulated, judged, serve

from gate.engine.comparison.requests import Where
from gate.model.command import Command, Kind, Output
from gate.model.finding import Cell, Verdict
from gate.model.results import Case, Outcome, Results

A, B, MOVED = "test_a.py::test_a", "test_b.py::test_b", "test_c.py::test_a"
OTHER_FAILURE = replace(FAIL, message="assert 1 == 3", signature="1 == 3")
DEPRECATED = replace(FAIL, deprecated=True)


def cell_of(before, after, **how):
    """Of one test, beside one that passes throughout. None stands for a test that a side lacks."""

    def side(case):
        return {B: PASS} | ({A: case} if case else {})

    if "old_version" in how:
        how["old_tests"] = side(how.pop("old_version"))
    return Simulated(side(before), side(after), **how).cells().get(A)


@pytest.mark.parametrize(
    ("before", "after", "cell"),
    [
        (PASS, PASS, None),
        (PASS, FAIL, Cell.REGRESSED),
        (PASS, Case(Outcome.CRASHED), Cell.REGRESSED),
        (None, FAIL, Cell.NEW_FAILING),
        (FAIL, FAIL, Cell.STILL_FAILING),
        (FAIL, OTHER_FAILURE, Cell.STILL_FAILING),
        (FAIL, SKIP, Cell.RETIRED),
        (PASS, SKIP, Cell.SILENCED),
        (SKIP, SKIP, None),
        (replace(FAIL, obstacle="it needs .env"), FAIL, Cell.UNVERIFIED),
    ],
)
def test_results_of_an_unedited_test(before, after, cell):
    assert cell_of(before, after, **({} if before else {"old_tests": {}})) is cell


@pytest.mark.parametrize(
    ("after", "old_version", "cell"),
    [
        (None, PASS, Cell.RETIRED),
        (None, GONE, Cell.RETIRED),
        (None, FAIL, Cell.SILENCED),
        (None, None, Cell.SILENCED),
        (SKIP, FAIL, Cell.SILENCED),
        (PASS, FAIL, Cell.REWRITTEN),
        (PASS, PASS, None),
    ],
)
def test_a_removed_or_edited_test_is_judged_by_its_old_version(after, old_version, cell):
    assert cell_of(PASS, after, old_version=old_version, edited=frozenset([A])) is cell


def test_an_old_failure_may_be_deleted():
    project = Simulated({A: FAIL, B: PASS}, {B: PASS}, old_tests={A: FAIL, B: PASS})
    assert project.cells() == {A: Cell.RETIRED}
    assert judged(project.check().findings).verdict is Verdict.PASS


@pytest.mark.parametrize(
    ("at_the_head", "cell", "tally", "verdict"),
    [
        ([FAIL] + [PASS] * 9, Cell.FLAKY, "failed 1 of 8", Verdict.PASS),
        ([FAIL, PASS] * 5, Cell.REGRESSED, "failed 5 of 10", Verdict.BLOCK),
    ],
    ids=["flake", "new-race"],
)
def test_a_test_with_mixed_results_at_the_head(at_the_head, cell, tally, verdict):
    attempts = iter(at_the_head)
    findings = Simulated({A: PASS}, {A: lambda selection: next(attempts)}).check().findings
    assert [(finding.subject, finding.cell, finding.head) for finding in findings] == [(A, cell, tally)]
    assert judged(findings).verdict is verdict


@pytest.mark.parametrize(("otherwise", "cell"), [(PASS, Cell.RETIRED), (FAIL, Cell.SILENCED)])
def test_a_deprecation_retires_a_test_and_hides_no_break(otherwise, cell):
    def old_version(selection):
        return otherwise if selection.ignore_deprecations else DEPRECATED

    assert cell_of(PASS, None, old_version=old_version) is cell


@pytest.mark.parametrize("new_id", [MOVED, "test_a.py::TestA::test_a", "test_c.py::test_a[1]"])
def test_a_test_that_is_moved_and_updated_is_rewritten(new_id):
    assert Simulated({A: PASS}, {new_id: PASS}, old_tests={A: FAIL}).cells() == {A: Cell.REWRITTEN}


def test_only_a_new_and_passing_namesake_takes_a_tests_place():
    assert Simulated({A: PASS, MOVED: PASS}, {MOVED: PASS}, old_tests={A: FAIL}).cells()[A] is Cell.SILENCED
    assert Simulated({A: PASS}, {MOVED: SKIP}, old_tests={A: FAIL}).cells()[A] is Cell.SILENCED


def test_one_moved_test_does_not_stand_for_two_of_its_name():
    moved, deleted = "test_a.py::Cart::test_init", "test_a.py::Till::test_init"
    project = Simulated({moved: PASS, deleted: PASS}, {"test_c.py::Cart::test_init": PASS})
    project.old_tests = {moved: FAIL, deleted: FAIL}
    assert project.cells() == {moved: Cell.REWRITTEN, deleted: Cell.SILENCED}


def subtests(passed="", skipped="", failed=""):
    case = FAIL if failed else PASS
    return replace(case, passed_subtests=tuple(passed), skipped_subtests=tuple(skipped), subtests=tuple(failed))


@pytest.mark.parametrize(
    ("before", "after", "cell"),
    [
        (subtests("ab"), subtests("a", skipped="b"), Cell.SILENCED),
        (subtests("aa"), subtests("a", skipped="a"), Cell.SILENCED),
        (subtests("a", skipped="b"), subtests("b", skipped="a"), Cell.SILENCED),
        (subtests("a", failed="c"), subtests(skipped="a", failed="c"), Cell.SILENCED),
        (subtests("ab"), subtests(skipped="a", failed="b"), Cell.REGRESSED),
        (subtests("a", skipped="b"), subtests("a", skipped="b"), None),
        (subtests("a"), subtests("a", skipped="b"), None),
    ],
)
def test_a_subtest_that_starts_to_skip_counts_as_a_test_that_does(before, after, cell):
    assert cell_of(before, after) is cell


@pytest.mark.parametrize(("result", "cell"), [(FAIL, Cell.REGRESSED), (SKIP, Cell.SILENCED)])
def test_a_kept_result_from_an_outage_excuses_nothing(result, cell):
    assert cell_of(PASS, result, kept={A: result, B: PASS}) is cell


def test_a_kept_listing_spares_the_base_what_raises_no_question():
    project = Simulated({A: SKIP, B: PASS}, {A: PASS, B: PASS}, kept={A: SKIP, B: PASS})
    assert (project.cells(), project.answers) == ({}, {})
    project.head[A] = SKIP
    assert project.cells() == {}
    assert [(run.where, run.selection.exclude) for run in project.answers] == [(Where.BASE, {"test_b.py"})]


def test_an_old_failure_excuses_nothing_when_the_base_has_the_heads_dependencies():
    assert cell_of(FAIL, FAIL, dependencies=frozenset(["requirements.txt"])) is Cell.UNVERIFIED


@pytest.mark.parametrize(
    ("before", "after", "exit_codes", "later_steps", "is_complete"),
    [
        ("PP", "PF", (0, 1), (), True),
        ("PP", "PF", (0, 7), (), False),
        ("PP", "PF", (0, 2), ("./smoke",), False),
        ("PF", "PF", (2, 2), ("./smoke",), False),
        ("FF", "PF", (1, 7), (), False),
        ("FP", "FF", (1, 7), (), False),
        ("FP", "FP", (7, 7), (), True),
        ("FFF", "PFF", (3, 2), (), True),
    ],
)
def test_an_exit_status_is_judged_whatever_else_is_found(before, after, exit_codes, later_steps, is_complete):
    base, head = (
        Results(
            {f"case {number}": FAIL if mark == "F" else PASS for number, mark in enumerate(outcomes)}, exit_code=code
        )
        for outcomes, code in zip((before, after), exit_codes, strict=True)
    )
    command = Command(("pytest",), kind=Kind.TEST, output=Output("out.xml"))
    head = replace(head, unreached_steps=later_steps)
    facts = replace(Simulated({}, {}).facts(), command=command, head=head)
    conclusion, _ = serve(facts, lambda run: base if run.where is Where.BASE else head)
    assert all(finding.cell is not Cell.INCOMPLETE for finding in conclusion.findings) == is_complete


def test_a_failure_that_the_bases_report_never_reached_is_not_called_new():
    base = Results({A: FAIL}, problem="it stopped at a failure", exit_code=1)
    head = Results({A: PASS, B: FAIL}, exit_code=1)
    command = Command(("sh", "test.sh"), kind=Kind.TEST, output=Output("out.xml"))
    facts = replace(Simulated({}, {}).facts(), command=command, head=head)
    conclusion, _ = serve(facts, lambda run: base if run.where is Where.BASE else head)
    assert [(finding.subject, finding.cell) for finding in conclusion.findings] == [(B, Cell.UNVERIFIED)]
