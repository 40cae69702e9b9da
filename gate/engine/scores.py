"""Scoring a response, and telling whether it is worse than those before it."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from gate.model.agent_settings import Quality
from gate.model.quality import KINDS, PARTS, Drop, Feedback, Regression, Response, Scores
from gate.model.words import counted

_FULL = 100
_DIGITS = 6  # so that a drop of exactly 5 is not 4.999...
_NOUNS = {"error": "error", "warning": "warning", "info": "note"}
_REACTIONS = {Feedback.EDIT: "edited its files", Feedback.REDO: "asked again", Feedback.REVERT: "reverted it"}


def score(response: Response, rules: Quality) -> dict[str, float]:
    signals, costs = response.signals, rules.correctness
    calls = signals.tools_ok + signals.tools_failed
    penalty = min(costs.new_error * max(signals.added("error"), 0), costs.new_errors_at_most)
    penalty += costs.failed_tools * signals.tools_failed / (calls or 1)
    penalty += costs.test_regression * signals.test_regressions
    if signals.error:
        penalty += costs.error
    scores = {"correctness": _FULL - penalty}
    if response.feedback:
        scores["feedback"] = rules.feedback.get(response.feedback, _FULL)
    if signals.after is not None:
        changes = [getattr(rules.analysis, kind) * signals.added(kind) for kind in KINDS]
        weighted = (change if change > 0 else change * rules.analysis.resolved_share for change in changes)
        scores["analysis"] = _FULL - sum(weighted)
    return {part: round(float(min(max(value, 0), _FULL)), _DIGITS) for part, value in scores.items()}


def composite(scores: Scores, rules: Quality) -> float:
    shares = _shares(scores, rules)
    return round(sum(shares[part] * value for part, value in scores.items()), _DIGITS)


def worst(signals: Sequence[Feedback | None], rules: Quality) -> Feedback | None:
    return min(filter(None, signals), key=lambda signal: rules.feedback.get(signal, _FULL), default=None)


def regression(scores: Scores, window: Sequence[Scores], notes: str, rules: Quality) -> Regression | None:
    """The window is scored on only the parts that this response has, so awaiting feedback is no drop."""
    if not window:
        return None
    limits = rules.regression
    usual = fmean(composite({part: past[part] for part in scores if part in past}, rules) for past in window)
    drop = round(usual - composite(scores, rules), _DIGITS)
    known = {part: values for part in scores if (values := [past[part] for past in window if part in past])}
    falls = {part: round(fmean(values) - scores[part], _DIGITS) for part, values in known.items()}
    fallen = [part for part, fall in falls.items() if fall >= limits.threshold and fall > 0]
    reached = {
        Drop.SEVERE: drop > limits.severe,
        Drop.MODERATE: drop >= limits.moderate,
        Drop.MINOR: drop >= limits.minor,
    }
    severity = next((level for level, is_reached in reached.items() if is_reached and drop > 0), None)
    if severity:
        blame = {part: share * falls.get(part, usual - scores[part]) for part, share in _shares(scores, rules).items()}
        component = max(blame, key=blame.__getitem__)
        if round(blame[component] - drop / 2, _DIGITS) <= 0:  # No part explains more than half of the drop.
            component = "composite"
    elif fallen:
        severity, component = Drop.MINOR, max(fallen, key=falls.__getitem__)
    else:
        return None
    return Regression(severity, -drop, component, notes or "it scored below the responses before it")


def notes(response: Response) -> str:
    return "; ".join(_signals(response))


def _signals(response: Response) -> Iterator[str]:
    signals = response.signals
    if signals.test_regressions:
        yield counted(signals.test_regressions, "test regression")
    for kind in KINDS:
        if added := signals.added(kind):
            yield counted(abs(added), f"{'new' if added > 0 else 'resolved'} {_NOUNS[kind]}")
    if signals.tools_failed:
        yield f"{signals.tools_failed} of {counted(signals.tools_ok + signals.tools_failed, 'tool call')} failed"
    if signals.error:
        yield "it ended in an error"
    if response.feedback and response.feedback in _REACTIONS:
        yield f"the user {_REACTIONS[response.feedback]}"


def _shares(scores: Scores, rules: Quality) -> dict[str, float]:
    """If none of the parts that are present has a weight, they count alike."""
    stated = (rules.weights.correctness, rules.weights.user_feedback, rules.weights.static_analysis)
    weights = {part: weight for part, weight in zip(PARTS, stated, strict=True) if part in scores}
    total = sum(weights.values())
    return {part: weight / total if total else 1 / len(weights) for part, weight in weights.items()}
