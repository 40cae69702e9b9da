"""The formulas, and the comparison with the window."""

import random

import pytest
from harness import configured

from gate.engine import feedback, scores
from gate.model.quality import Drop, Feedback, Response, Signals

RULES = configured().quality
PERFECT = {"correctness": 100, "analysis": 100}


def scored(signal=None, **signals):
    return scores.score(Response("r", "s", "m", "p", signals=Signals(**signals), feedback=signal), RULES)


@pytest.mark.parametrize(
    ("signals", "expected"),
    [
        ({}, {"correctness": 100}),
        ({"tools_ok": 1, "tools_failed": 3, "error": True}, {"correctness": 40}),
        ({"test_regressions": 5}, {"correctness": 0}),
        ({"before": {}, "after": {"error": 9}}, {"correctness": 40, "analysis": 10}),
        ({"before": {"error": 2}, "after": {"warning": 5, "info": 2}}, {"correctness": 100, "analysis": 93}),
        ({"before": {"error": 2}, "after": {}}, PERFECT),
    ],
)
def test_the_scores(signals, expected):
    assert scored(**signals) == expected


@pytest.mark.parametrize(
    ("score", "severity"),
    [(95.1, None), (95, Drop.MINOR), (85.1, Drop.MINOR), (85, Drop.MODERATE), (70, Drop.MODERATE), (69.9, Drop.SEVERE)],
)
def test_the_limits_of_each_severity(score, severity):
    found = scores.regression({"correctness": score}, [PERFECT] * 3, "", RULES)
    assert (found and found.severity) == severity


def test_one_score_that_falls_is_minor_even_if_the_composite_holds():
    found = scores.regression({"correctness": 100, "analysis": 85}, [{"correctness": 90, "analysis": 100}], "", RULES)
    assert (found.severity, found.component) == (Drop.MINOR, "analysis")


def test_the_component_explains_most_of_the_drop():
    window = [PERFECT | {"feedback": 100}]
    assert scores.regression(PERFECT | {"feedback": 0}, [PERFECT], "", RULES).component == "feedback"
    assert scores.regression(dict.fromkeys(window[0], 70), window, "", RULES).component == "composite"


@pytest.mark.parametrize("seed", range(20))
def test_scores_are_bounded_a_worse_signal_never_helps_and_equal_work_is_no_drop(seed):
    chance = random.Random(seed)
    counts = [{kind: chance.randrange(6) for kind in ("error", "warning", "info")} for _ in range(2)]
    signals = {
        "tools_ok": chance.randrange(5),
        "tools_failed": chance.randrange(5),
        "before": counts[0],
        "after": counts[1],
    }
    own = scored(**signals)
    assert all(0 <= value <= 100 for value in own.values())
    assert min(own.values()) <= scores.composite(own, RULES) <= max(own.values())
    for worse in ({"error": True}, {"test_regressions": 1}, {"after": counts[1] | {"error": counts[1]["error"] + 1}}):
        assert scores.composite(scored(**signals | worse), RULES) <= scores.composite(own, RULES)
    window = [scored(chance.choice([None, *Feedback]), **signals) for _ in range(20)]
    assert scores.regression(own, window, "", RULES) is None


@pytest.mark.parametrize(
    ("prompt", "signal"),
    [
        ("Please add a discount field to the cart model", Feedback.REDO),
        ("No, use decimals", Feedback.REDO),
        ("that didn't work", Feedback.REDO),
        ("undo that", Feedback.REDO),
        ("Now write the docs for the checkout page", Feedback.ACCEPT),
        ("No tests are needed for the next part", Feedback.ACCEPT),
        ("revert buttons should be red", Feedback.ACCEPT),
        ("go on", Feedback.ACCEPT),
    ],
)
def test_a_similar_or_correcting_prompt_is_a_redo(prompt, signal):
    rules = configured().hooks.redo
    sketches = (feedback.sketch(text, "salt", rules) for text in (prompt, "add a discount field to the cart model"))
    assert feedback.of_prompt(prompt, *sketches, rules) is signal
