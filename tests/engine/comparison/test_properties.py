"""What must hold of every comparison of tests, tried on random projects."""

import random
from dataclasses import replace

import pytest
from harness import configured
from simulation import FAIL, GONE, LOST, PASS, SKIP, Simulated, judged, serve

from gate.engine.comparison import compare
from gate.engine.comparison.requests import Request
from gate.model.config import Waiver
from gate.model.finding import Cell, Verdict

# No simulated test is flaky, so further attempts would only repeat the same answers.
FEW_ATTEMPTS = replace(configured().flakes, head_failures=2, base_passes=2, extend_to=3, race_failures=2, base_limit=4)


def needs_company(selection):
    return FAIL if selection.skip or selection.files else PASS


def random_project(rng):
    """Mostly quiet, so that the one odd test decides the verdict."""
    tests = [f"test_{file}.py::test_{file}{name}" for file in "ab" for name in "xyz"]

    def side(*odd):
        chosen = {test: rng.choice(odd) if rng.random() < 0.2 else PASS for test in tests}
        return {test: case for test, case in chosen.items() if case}

    def distinct(cases):
        return {test: replace(case, signature=test) if case is FAIL else case for test, case in cases.items()}

    project = Simulated(distinct(side(FAIL, FAIL, SKIP, None, needs_company)), distinct(side(FAIL, SKIP, None)))
    project.flakes = FEW_ATTEMPTS
    project.head |= {
        test: case for test, case in project.base.items() if case is not needs_company and rng.random() < 0.5
    }
    project.cloned = rng.choice([None, distinct(side(FAIL, SKIP))])
    project.old_tests = rng.choice([None, side(FAIL, GONE, SKIP, None)])
    project.edited = frozenset(rng.sample(tests, 2) if project.old_tests else ())
    project.kept = rng.choice([None, {test: rng.choice([PASS, FAIL, SKIP]) for test in project.base}])
    project.dependencies = frozenset(["uv.lock"] if rng.random() < 0.1 else [])
    return project


SEEDS = [range(start, start + 100) for start in range(0, 400, 100)]


@pytest.mark.parametrize("seeds", SEEDS)
def test_losing_a_fact_never_makes_a_pass(seeds):
    tried = 0
    for seed in seeds:
        project = random_project(random.Random(seed))
        if judged(project.check().findings).verdict is Verdict.PASS:
            continue
        for lost in list(project.answers):
            lacking = {run: answer for run, answer in project.answers.items() if run != lost}
            assert isinstance(compare(project.facts(), lacking), Request), seed
            for is_lost in (lost.__eq__, lambda run, lost=lost: run.where is lost.where):
                tried += 1
                assert judged(replace(project, is_lost=is_lost).check().findings).verdict is not Verdict.PASS, seed
        conclusion, _ = serve(replace(project.facts(), head=LOST), project.answer)
        assert judged(conclusion.findings).verdict is Verdict.INCONCLUSIVE
    assert tried > 100


@pytest.mark.parametrize("seeds", SEEDS)
def test_the_order_of_facts_does_not_matter(seeds):
    for seed in seeds:
        rng = random.Random(seed)
        project = random_project(rng)
        # For a test that needs its neighbours, the order of the tests is itself a fact.
        project.base = {test: FAIL if case is needs_company else case for test, case in project.base.items()}
        expected = judged(project.check().findings)

        def shuffled(mapping, rng=rng):
            return mapping and dict(rng.sample(list(mapping.items()), len(mapping)))

        assert judged(compare(project.facts(), shuffled(project.answers)).findings) == expected, seed
        sides = {name: shuffled(getattr(project, name)) for name in ("base", "head", "old_tests", "cloned", "kept")}
        assert judged(replace(project, **sides).check().findings) == expected, seed


@pytest.mark.parametrize("seeds", SEEDS)
def test_lifting_one_finding_never_removes_another(seeds):
    """Whether a test's finding is waived, or never arises because the test is fixed, every other finding stands."""
    for seed in seeds:
        project = random_project(random.Random(seed))
        project.cloned = None

        def stopping(project, waivers=None):
            facts = project.facts()
            facts = replace(facts, head=replace(facts.head, exit_code=7))
            conclusion, _ = serve(facts, lambda run: replace(project.answer(run), exit_code=1))
            findings = judged(conclusion.findings, waivers).findings
            return {(finding.subject, finding.cell) for finding in findings if finding.stops}

        found = stopping(project)
        assert ("pytest", Cell.INCOMPLETE) in found or not any(case.outcome.failing for case in project.head.values())
        for subject, cell in found:
            waiver = Waiver({"subject": subject, "cell": str(cell)}, "Accepted.", "2099-01-01")
            assert stopping(project, {"accepted": waiver}) == found - {(subject, cell)}, seed
            if cell in (Cell.REGRESSED, Cell.NEW_FAILING):
                fixed = replace(project, head=project.head | {subject: PASS}, kept=None)
                assert stopping(fixed) >= found - {(subject, cell)}, seed


@pytest.mark.parametrize("seeds", SEEDS)
def test_a_break_is_reported_whatever_the_other_tests_do(seeds):
    expected_cells = set()
    for seed in seeds:
        project = random_project(random.Random(seed))
        found = project.cells()
        for test in (test for test, case in project.base.items() if case is PASS):
            after = project.head.get(test)
            if after and after.outcome.failing:
                expected = Cell.REGRESSED
            elif after is not PASS and (project.old_tests is None or project.old_tests.get(test) is FAIL):
                expected = Cell.SILENCED
            else:
                continue
            assert found.get(test) is expected, seed
            expected_cells.add(expected)
    assert expected_cells == {Cell.REGRESSED, Cell.SILENCED}
