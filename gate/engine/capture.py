"""Deciding whether the runs of `gate prove` are red/green evidence, with every reason why they are not."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from gate.engine import fixed_sets, identity
from gate.model.capture import Attempt, Caller, Capture, Demands, Execution, Tally
from gate.model.finding import Cell
from gate.model.results import Outcome, Results, unnumbered
from gate.model.sheet import Sheet
from gate.model.words import lacking

Reading = Sheet | str | None  # a report, why it cannot be read, or nothing if there is none

# The exit statuses by which a shell says that a program never gave its own.
_SHELL_FAILURES = {
    126: "cannot be executed",
    127: "was not found",
    130: "is ended by SIGINT",
    134: "is ended by SIGABRT",
    137: "is ended by SIGKILL",
    139: "is ended by SIGSEGV",
    143: "is ended by SIGTERM",
}
_MOST_FAILURES = 200
_MOST_CHANGED_FILES = 5
_MOST_MISCOUNTS = 3


@dataclass(frozen=True)
class _Round:
    """One run at each commit."""

    red: Attempt
    green: Attempt
    flipped: set[str]
    reasons: list[str]


def assess(capture: Capture, readings: Mapping[str, Reading]) -> Capture:
    """Fill in what the reports show, and why the capture is inconclusive. `readings` is by a report's file name."""
    pairs = zip(capture.red, capture.green, strict=True)
    rounds = [_assess_round(red, green, capture.demands, readings) for red, green in pairs]
    reasons = []
    for number, round_ in enumerate(rounds, 1):
        prefix = f"run {number}: " if len(rounds) > 1 else ""
        reasons += [prefix + reason for reason in round_.reasons]

    flipped = set.intersection(*(round_.flipped for round_ in rounds))
    if all(round_.flipped for round_ in rounds) and not flipped:
        reasons.append("no one test fails on red and passes on green in every run")
    if len(rounds) != capture.demands.repeat:
        reasons.append(f"there are {len(rounds)} runs of {capture.demands.repeat}")
    reasons += [f"the clone {folder} could not be removed" for folder in capture.left_behind]
    if not capture.caller.matched:
        reasons.append(_caller_changed(capture.caller))

    return replace(
        capture,
        red=[round_.red for round_ in rounds],
        green=[round_.green for round_ in rounds],
        flipped=sorted(flipped),
        reasons=reasons,
    )


def _caller_changed(caller: Caller) -> str:
    parts = [part for part in caller.before if caller.before[part] != caller.after.get(part)]
    files = f" ({', '.join(caller.changed[:_MOST_CHANGED_FILES])})" if caller.changed else ""
    return f"the caller's {', '.join(parts)} changed meanwhile{files}; nothing may write there during a capture"


def _assess_round(red: Attempt, green: Attempt, demands: Demands, readings: Mapping[str, Reading]) -> _Round:
    reasons = [*_problems_with_run("red", red.execution), *_problems_with_run("green", green.execution)]
    if demands.report is None:
        return _Round(red, green, set(), reasons)

    red_reading = readings.get(red.files.get("report", ""))
    green_reading = readings.get(green.files.get("report", ""))
    red_sheets, green_sheets = _sheets(red_reading, red.execution), _sheets(green_reading, green.execution)
    red_results, green_results = identity.line_up(red_sheets, green_sheets, "")
    reasons += _problems_with_report("red", red.execution, red_reading, red_results, demands.report)
    reasons += _problems_with_report("green", green.execution, green_reading, green_results, demands.report)
    if red_sheets:
        red = _with_counts(red, red_results)
    if green_sheets:
        green = _with_counts(green, green_results)
    if not (red_sheets and green_sheets):
        return _Round(red, green, set(), reasons)

    flipped = _flipped_tests(red_results, green_results)
    if not flipped:
        reasons += _reasons_without_a_flip(red_results, green_results, demands.allow_load_error)
    return _Round(red, green, flipped, reasons)


def _sheets(reading: Reading, run: Execution) -> list[Sheet]:
    """The report, if there is one, with its paths made relative to the clone that it ran in."""
    if not isinstance(reading, Sheet):
        return []
    return [reading.regrouped(lambda group: group.replace(f"{run.root}/", ""))]


def _flipped_tests(red: Results, green: Results) -> set[str]:
    fixed = (test for test in fixed_sets.table(red, green)[Cell.FIXED] if not red[test].obstacle)
    # Cases with one name are paired in order, which shows nothing if one of them has gone.
    lost = {unnumbered(test) for test in red.cases.keys() - green.cases.keys()}
    return {test for test in fixed if unnumbered(test) not in lost}


def _problems_with_run(side: str, run: Execution) -> Iterator[str]:
    yield from (f"{side}: {problem}" for problem in run.problems)
    if run.not_started:
        if not run.problems:
            yield f"{side} did not start: {run.not_started}"
    elif run.timed_out:
        yield f"{side} reached the time limit"
    elif run.exit_code is None:
        yield f"{side} was ended by {run.signal}"
    elif side == "red" and run.exit_code == 0:
        yield "red exited 0, so the command does not fail there"
    elif side == "red" and run.exit_code in _SHELL_FAILURES:
        yield f"red exited {run.exit_code}, as a shell does when a program {_SHELL_FAILURES[run.exit_code]}"
    elif side == "green" and run.exit_code:
        hint = f"; {lacking(run.lacks[0])}" if run.lacks else ""
        yield f"green exited {run.exit_code}{hint}"


def _problems_with_report(side: str, run: Execution, reading: Reading, results: Results, path: str) -> Iterator[str]:
    if run.not_started:
        return
    if not isinstance(reading, Sheet):
        yield f"{side}'s report cannot be read: {reading}" if reading else f"{side} did not write {path}"
        return
    yield from (f"{side}'s report does not add up: {miscount}" for miscount in reading.miscounts[:_MOST_MISCOUNTS])
    failed = bool(results.containers) or any(case.outcome.failing for case in results.cases.values())
    if run.exit_code is not None and failed != bool(run.exit_code):
        yield f"{side} exited {run.exit_code}, and its report shows {'a' if failed else 'no'} failure"


def _reasons_without_a_flip(red: Results, green: Results, allow_load_error: bool) -> Iterator[str]:
    """With --allow-load-error, a test that passes on green and could not be loaded on red is enough."""
    passing = (test for test, case in green.cases.items() if case.outcome is Outcome.PASSED)
    passes_only_on_green = any(test not in red.cases or red.cases[test].outcome.muted for test in passing)
    if not (red.containers and passes_only_on_green):
        yield "no test fails on red and passes on green"
    elif not allow_load_error:
        yield f"red only failed to load {min(red.containers)}, which is no failed test; --allow-load-error accepts that"


def _with_counts(attempt: Attempt, results: Results) -> Attempt:
    outcomes = [case.outcome for case in results.cases.values()]
    passed = outcomes.count(Outcome.PASSED)
    failed = len([outcome for outcome in outcomes if outcome.failing])
    tally = Tally(
        len(outcomes), passed, failed, skipped=len(outcomes) - passed - failed, errors=len(results.containers)
    )
    root = f"{attempt.execution.root}/"
    failing = [(test, case) for test, case in results.entries() if case.outcome.failing]
    failures = [{"id": test, "message": case.message.replace(root, "")} for test, case in failing[:_MOST_FAILURES]]
    return replace(attempt, tests=tally, failures=failures)
