"""Linters, probe sets, reviews and plain commands, compared on plain data."""

import itertools
from dataclasses import replace

import pytest
from harness import configured
from simulation import FAIL, PASS, PYTEST, SKIP, judged, serve

from gate.engine.comparison.commands import CommandRun, ExitStatusFacts
from gate.engine.comparison.completeness import ExitCodes
from gate.engine.comparison.lints import LintFacts
from gate.engine.comparison.probes import ProbeFacts, ProbeRun
from gate.engine.comparison.requests import Where
from gate.engine.comparison.reviews import ReviewFacts
from gate.model.command import Kind
from gate.model.config import Waiver
from gate.model.finding import Cell, Finding, Severity, Source, Verdict
from gate.model.results import Exit
from gate.model.sheet import Row, Sheet

SCRIPT = replace(PYTEST, run=("make", "it"), runner=None)
LINT = replace(SCRIPT, kind=Kind.LINT)


def cells(facts, base=None):
    return [
        finding.cell
        for finding in serve(facts, lambda run: base if run.where is Where.BASE else facts.head)[0].findings
    ]


def diagnostics(codes, tool="ruff"):
    return tuple(Finding(Source.LINT, Cell.REPORTED, code, code, path="a.py", tool=tool, code=code) for code in codes)


def linted(codes, status=1, tool="ruff", complete=True):
    return CommandRun(Exit(status if codes else 0), diagnostics=diagnostics(codes, tool), complete=complete)


def lint_cells(base, head, command=LINT, **more):
    config = configured()
    return cells(LintFacts(command, head, config.findings, config.runs.failure_codes, **more), base)


def test_only_a_diagnostic_that_the_base_lacks_is_new():
    assert lint_cells(linted("a"), linted("aab")) == [Cell.UNCHANGED, Cell.NEW, Cell.NEW]


@pytest.mark.parametrize(("before", "after"), [("", "a"), ("a", "a"), ("a", "ab"), ("ab", "a")])
@pytest.mark.parametrize("gap", ["stopped early", "later step", "odd status"])
def test_an_incomplete_lint_run_is_reported_whatever_it_found(before, after, gap):
    command = replace(LINT, steps=("ruff check", "mypy") if gap == "later step" else ())
    head = linted(after, status=7 if gap == "odd status" else 1, complete=gap != "stopped early")
    assert lint_cells(linted(before), head, command).count(Cell.UNVERIFIED) == 1
    assert Cell.UNVERIFIED not in lint_cells(linted(before), linted(after))


def test_a_later_step_that_the_plan_runs_by_itself_is_no_gap():
    command = replace(LINT, steps=("ruff check", "mypy"))
    assert lint_cells(linted("a"), linted("a"), command, steps_run_elsewhere={"mypy"}) == [Cell.UNCHANGED]


@pytest.mark.parametrize(
    ("tool", "other_step", "step"),
    [
        ("ruff", "ruff format --check .", "ruff check ."),
        ("ruff", "black --check .", "flake8"),
        ("ruff-format", "ruff check .", "black --check ."),
        ("cargo", "cargo +nightly fmt --check", "cargo clippy"),
        ("go-vet", "gofmt -l .", "staticcheck ./..."),
        ("eslint", "prettier --check .", "next lint"),
    ],
)
def test_diagnostics_show_which_step_was_reached(tool, other_step, step):
    old = linted("a", tool=tool)
    assert lint_cells(old, old, replace(LINT, steps=(other_step, step))) == [Cell.UNCHANGED]
    assert lint_cells(old, old, replace(LINT, steps=(step, other_step))) == [Cell.UNCHANGED, Cell.UNVERIFIED]


def reported(codes, status, severity):
    found = tuple(finding.but(severity=severity, severity_stated=True) for finding in diagnostics(codes))
    return CommandRun(Exit(status), diagnostics=found)


@pytest.mark.parametrize("severity", [Severity.HIGH, Severity.MEDIUM])
@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [("", "w", Verdict.PASS), ("a", "aw", Verdict.PASS), ("", "aw", Verdict.BLOCK), ("w", "w", Verdict.BLOCK)],
)
def test_a_lint_that_newly_fails_passes_if_all_that_is_new_is_waived(before, after, verdict, severity):
    config = configured()
    facts = LintFacts(LINT, reported(after, 1, severity), config.findings, config.runs.failure_codes)
    conclusion, _ = serve(facts, lambda run: reported(before, 0, severity))
    waiver = Waiver(when={"code": "w"}, reason="Accepted.", until="2099-01-01")
    assert judged(conclusion.findings, {"accepted": waiver}).verdict is verdict


@pytest.mark.parametrize(("tool", "verdict"), [("pylint", Verdict.BLOCK), ("eslint", Verdict.PASS)])
def test_a_waived_error_hides_no_warning_that_fails_the_tool_too(tool, verdict):
    error, warning = (finding.but(severity_stated=True) for finding in diagnostics("ew", tool))
    head = CommandRun(Exit(1), diagnostics=(error.but(severity=Severity.HIGH), warning.but(severity=Severity.MEDIUM)))
    config = configured()
    conclusion, _ = serve(LintFacts(LINT, head, config.findings, config.runs.failure_codes), lambda run: linted(""))
    waiver = Waiver(when={"code": "e"}, reason="Accepted.", until="2099-01-01")
    assert judged(conclusion.findings, {"accepted": waiver}).verdict is verdict


@pytest.mark.parametrize(
    ("tool", "in_diff", "verdict"),
    [("mypy", False, Verdict.INCONCLUSIVE), ("mypy", True, Verdict.BLOCK), ("ruff", False, Verdict.BLOCK)],
)
def test_an_error_that_a_partial_baseline_never_got_to_may_be_old(tool, in_diff, verdict):
    errors = [
        error.but(severity=Severity.HIGH, severity_stated=True, in_diff=in_diff) for error in diagnostics("b", tool)
    ]
    facts = ReviewFacts(errors, configured().findings, diagnostics("a", "mypy"), partial_baselines={"old": {"mypy"}})
    assert judged(serve(facts, None)[0].findings).verdict is verdict
    assert cells(replace(facts, findings=[])) == []


def test_what_the_base_never_got_to_is_not_called_new():
    command = replace(LINT, steps=("ruff check", "mypy"))
    assert lint_cells(linted("a"), linted("b", tool="mypy"), command) == [Cell.UNVERIFIED]
    assert lint_cells(linted("a", complete=False), linted("ab")) == [Cell.UNCHANGED, Cell.UNVERIFIED]


def test_pylints_status_may_change_with_its_categories():
    assert lint_cells(linted("ab", 20, "pylint"), linted("a", 16, "pylint")) == [Cell.UNCHANGED]


def test_a_new_error_does_not_hide_that_old_ones_may_come_from_new_dependencies():
    found = lint_cells(linted("a"), linted("ab"), changed_dependencies=frozenset(["uv.lock"]))
    assert found == [Cell.UNCHANGED, Cell.NEW, Cell.UNVERIFIED]


@pytest.mark.parametrize("baseline", [None, (), diagnostics("a")])
def test_a_partial_review_is_reported_whatever_it_found(baseline):
    facts = ReviewFacts(diagnostics("ab"), configured().findings, baseline, partial_files=["mypy.txt"])
    assert cells(facts)[2:] == [Cell.INCOMPLETE]


@pytest.mark.parametrize(
    ("at_base", "at_head", "cell"),
    [([0], [1], Cell.REGRESSED), ([1], [1], Cell.UNVERIFIED), ([0, 0, 1], [1, 1, 0], Cell.FLAKY)],
)
def test_a_command_without_results_is_compared_by_status(at_base, at_head, cell):
    statuses = {Where.BASE: itertools.cycle(at_base), Where.HEAD: itertools.cycle(at_head)}
    facts = ExitStatusFacts(SCRIPT, CommandRun(Exit(1)), configured().flakes)
    conclusion, _ = serve(facts, lambda run: CommandRun(Exit(next(statuses[run.where]))))
    assert [finding.cell for finding in conclusion.findings] == [cell]


def probed(outcomes, status=0, trials=1):
    cases = ({"P": PASS, "F": FAIL, "S": SKIP}[outcome] for outcome in outcomes)
    rows = [Row("", f"probe {number}", "", case) for number, case in enumerate(cases)]
    return ProbeRun([Sheet(trials=rows * trials, exit_code=status)])


@pytest.mark.parametrize(
    "after", ["PFP", "PPF", "PFF", "PF", "PFPF"], ids=["same", "fix", "regression", "missing", "new"]
)
@pytest.mark.parametrize(("status", "trials"), [(7, 2), (1, 1)])
def test_an_unfinished_probe_run_is_reported_whatever_it_found(after, status, trials):
    def found(head):
        return cells(ProbeFacts("set", head, exit_codes=ExitCodes([1])), probed("PFP", 1, trials=2))

    assert Cell.INCOMPLETE in found(probed(after, status, trials))
    assert Cell.INCOMPLETE not in found(probed(after, 1, trials=2))


@pytest.mark.parametrize(("outcomes", "cell"), [("PF", Cell.REGRESSED), ("PS", Cell.NEWLY_SKIPPED)])
def test_a_kept_probe_failure_or_skip_is_asked_again(outcomes, cell):
    assert cells(ProbeFacts("set", probed(outcomes), kept_base=probed(outcomes)), probed("PP")) == [cell]


def test_kept_probe_passes_spare_the_base():
    conclusion, answers = serve(ProbeFacts("set", probed("PF"), kept_base=probed("PP")), None)
    assert ([finding.cell for finding in conclusion.findings], answers) == ([Cell.REGRESSED], {})


def test_a_step_that_failing_probes_kept_from_running_is_reported():
    head = replace(probed("PF", 1), unreached_steps=("./smoke",))
    assert cells(ProbeFacts("set", head), probed("PF", 1)) == [Cell.STILL_FAILING, Cell.INCOMPLETE]
