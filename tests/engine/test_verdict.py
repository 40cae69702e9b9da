"""From findings to a verdict: rules, waivers and overrides."""

import datetime
import random

import pytest
from harness import configured

from gate.engine.predicates import compile_predicate
from gate.engine.verdict import graded, judge
from gate.model.finding import Action, Cell, Class, Finding, Severity, Source, Verdict

TODAY = datetime.date(2030, 6, 1)


def own(cell, subject="tests/billing/test_a.py::test_x", config=None):
    finding = Finding(Source.TEST, cell, subject, path=subject.partition("::")[0], line=7, change=("config", "ci"))
    return graded(finding, config or configured())


@pytest.mark.parametrize(
    ("predicate", "holds"),
    [
        ({"cell": "flaky", "source": ["probe", "test"]}, True),
        ({"cell": "flaky", "source": "probe"}, False),
        ({"path": {"glob": "tests/billing/**"}}, True),
        ({"path": {"glob": ["tests/**", "!test_a.py"]}}, False),
        ({"subject": {"glob": "tests/billing/test_a.py::*"}}, True),
        ({"subject": {"regex": "::test_[xy]$"}}, True),
        ({"severity": {"at_least": "medium"}}, True),
        ({"severity": {"at_least": "high"}}, False),
        ({"line": {"at_least": 8}}, False),
        ({"change": "ci"}, True),
        ({"tool": {"regex": ""}}, False),
        ({"not": {"tool": "ruff"}}, True),
        ({"any": [{"in_diff": True}, {"all": [{"class": "observation"}, {"line": 7}]}]}, True),
    ],
)
def test_predicates(predicate, holds):
    assert compile_predicate(predicate)(own(Cell.FLAKY)) is holds


@pytest.mark.parametrize(
    ("cell", "default", "strict"),
    [
        (Cell.REGRESSED, "block", "block"),
        (Cell.NEW_FAILING, "block", "block"),
        (Cell.SILENCED, "block", "block"),
        (Cell.STILL_FAILING, "pass", "pass"),
        (Cell.FLAKY, "pass", "block"),
        (Cell.RETIRED, "pass", "block"),
        (Cell.REWRITTEN, "pass", "block"),
        (Cell.MISSING_TOOL, "pass", "inconclusive"),
        (Cell.UNVERIFIED, "inconclusive", "inconclusive"),
    ],
)
def test_the_bundled_rules_and_the_strict_preset(cell, default, strict):
    assert [judge([own(cell)], configured(text), TODAY).verdict for text in ("", "extends: strict")] == [
        default,
        strict,
    ]


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"class_stated": False, "severity_stated": False}, "block"),
        ({"severity_stated": False}, "pass"),
        ({}, "block"),
        ({"in_diff": False}, "pass"),
        ({"severity": Severity.MEDIUM}, "pass"),
        ({"class_": Class.PRE_EXISTING}, "pass"),
    ],
)
def test_new_high_in_diff(fields, verdict):
    finding = Finding(Source.REVIEW, Cell.NEW, "a remark", **{"in_diff": True} | fields)
    judgement = judge([finding], configured(), TODAY)
    assert (judgement.verdict, judgement.headline.new_high_in_diff) == (verdict, verdict == "block")


def test_a_rule_with_an_allowance_fires_only_past_it():
    config = configured("rules: {steady: {when: {cell: flaky}, then: block, allow: 1, message: Be steady.}}")
    assert judge([own(Cell.FLAKY)], config, TODAY).verdict is Verdict.PASS
    blocked = judge([own(Cell.FLAKY, "a"), own(Cell.FLAKY, "b")], config, TODAY)
    assert [(finding.rule, finding.action, finding.note) for finding in blocked.findings] == [
        ("steady", "block", "Be steady.")
    ] * 2


def test_max_regressions_allows_regressed_tests_alone():
    def verdict(*cells):
        findings = [own(cell, str(at)) for at, cell in enumerate(cells)]
        return judge(findings, configured(), TODAY, {"max-regressions": 2}).verdict

    assert verdict(Cell.REGRESSED, Cell.REGRESSED) == "pass"
    assert {verdict(*[Cell.REGRESSED] * 3), verdict(Cell.NEW_FAILING), verdict(Cell.SILENCED)} == {"block"}


def test_a_waiver_holds_through_its_last_day():
    config = configured("waivers: {w: {when: {cell: regressed}, reason: known, until: 2030-06-01}}")
    (waived,) = judge([own(Cell.REGRESSED)], config, TODAY).findings
    assert (waived.action, waived.lifted) == (Action.WARN, True)
    later = judge([own(Cell.REGRESSED)], config, TODAY + datetime.timedelta(1))
    assert (later.verdict, [finding.cell for finding in later.findings]) == ("block", ["regressed", "waiver_expired"])


def test_an_override_keeps_what_it_overrode():
    judgement = judge([own(Cell.UNVERIFIED)], configured(), TODAY, override="why")
    assert (judgement.verdict, judgement.override.verdict) == ("pass", "inconclusive")
    assert judgement.findings[0].action is Action.INCONCLUSIVE
    assert judge([], configured(), TODAY, override="why").override is None


@pytest.mark.parametrize("seed", range(20))
def test_order_changes_nothing_and_nothing_offsets_a_regression(seed):
    rng = random.Random(seed)
    findings = [own(rng.choice(list(Cell)), f"t{at}") for at in range(rng.randrange(12))]
    judgement = judge(findings, configured(), TODAY)
    assert judge(rng.sample(findings, len(findings)), configured(), TODAY) == judgement
    assert sum(vars(judgement.headline).values()) == len(findings)
    assert judge([*findings, own(Cell.REGRESSED)], configured(), TODAY).verdict is Verdict.BLOCK
