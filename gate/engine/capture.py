"""Whether two runs amount to red/green evidence, with every reason why not."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gate.engine import fixed_sets, identity
from gate.model.capture import SIDES, Attempt, Capture, Execution, Tally
from gate.model.finding import Cell
from gate.model.results import Outcome, Results, unnumbered
from gate.model.sheet import Sheet
from gate.model.words import lacking

Reading = Sheet | str | None  # a report, why it cannot be read, or nothing if there is none
_SHELL_FAILURES = {126: "cannot be executed", 127: "was not found"} | {
    128 + number: f"is ended by SIG{name}"
    for number, name in {2: "INT", 6: "ABRT", 9: "KILL", 11: "SEGV", 15: "TERM"}.items()
}
_LISTED = 200


@dataclass(frozen=True)
class _Round:
    red: Attempt
    green: Attempt
    flipped: set[str]
    reasons: list[str]


def assess(capture: Capture, readings: Mapping[str, Reading]) -> Capture:
    """`readings` is by the name of a report's file."""
    rounds = [_round(capture, pair, readings) for pair in zip(capture.red, capture.green, strict=True)]
    several = len(rounds) > 1
    reasons = [f"{f'run {at}: ' * several}{why}" for at, one in enumerate(rounds, 1) for why in one.reasons]
    flipped = set.intersection(*(one.flipped for one in rounds))
    if all(one.flipped for one in rounds) and not flipped:
        reasons.append("no one test fails on red and passes on green in every run")
    if len(rounds) != capture.demands.repeat:
        reasons.append(f"there are {len(rounds)} runs of {capture.demands.repeat}")
    reasons += [f"the clone {folder} could not be removed" for folder in capture.left_behind]
    if not (caller := capture.caller).matched:
        parts = [part for part in caller.before if caller.before[part] != caller.after.get(part)]
        files = f" ({', '.join(caller.changed[:5])})" * bool(caller.changed)
        reasons.append(
            f"the caller's {', '.join(parts)} changed meanwhile{files}; nothing may write there during a capture"
        )
    red, green = [one.red for one in rounds], [one.green for one in rounds]
    return replace(capture, red=red, green=green, flipped=sorted(flipped), reasons=reasons)


def _round(capture: Capture, pair: tuple[Attempt, Attempt], readings: Mapping[str, Reading]) -> _Round:
    reasons = [why for name, one in zip(SIDES, pair, strict=True) for why in _about_the_run(name, one.execution)]
    if capture.demands.report is None:
        return _Round(*pair, set(), reasons)
    found = [readings.get(one.files.get("report", "")) for one in pair]
    sheets = [
        [_from_its_root(one, attempt.execution.root)] if isinstance(one, Sheet) else []
        for one, attempt in zip(found, pair, strict=True)
    ]
    results = identity.line_up(sheets[0], sheets[1], "")
    for name, attempt, reading, side in zip(SIDES, pair, found, results, strict=True):
        if not attempt.execution.not_started:
            reasons += _about_the_report(name, attempt.execution, reading, side, capture.demands.report)
    red, green = (_counted(one, side) if sheet else one for one, side, sheet in zip(pair, results, sheets, strict=True))
    if not all(sheets):
        return _Round(red, green, set(), reasons)
    flipped = {test for test in fixed_sets.table(*results)[Cell.FIXED] if not results[0][test].obstacle}
    # Cases with one name are paired in order, which shows nothing if one of them has gone.
    lost = {unnumbered(test) for test in results[0].cases.keys() - results[1].cases.keys()}
    flipped = {test for test in flipped if unnumbered(test) not in lost}
    if not flipped:
        reasons += _without_a_flip(*results, capture.demands.allow_load_error)
    return _Round(red, green, flipped, reasons)


def _about_the_run(name: str, run: Execution) -> Iterator[str]:
    yield from (f"{name}: {problem}" for problem in run.problems)
    if run.not_started:
        yield from [f"{name} did not start: {run.not_started}"] * (not run.problems)
    elif run.timed_out:
        yield f"{name} reached the time limit"
    elif run.exit_code is None:
        yield f"{name} was ended by {run.signal}"
    elif name == "red" and run.exit_code == 0:
        yield "red exited 0, so the command does not fail there"
    elif name == "red" and run.exit_code in _SHELL_FAILURES:
        yield f"red exited {run.exit_code}, as a shell does when a program {_SHELL_FAILURES[run.exit_code]}"
    elif name == "green" and run.exit_code:
        yield f"green exited {run.exit_code}" + (f"; {lacking(run.lacks[0])}" if run.lacks else "")


def _about_the_report(name: str, run: Execution, reading: Reading, results: Results, path: str) -> Iterator[str]:
    if not isinstance(reading, Sheet):
        yield f"{name}'s report cannot be read: {reading}" if reading else f"{name} did not write {path}"
        return
    yield from (f"{name}'s report does not add up: {miscount}" for miscount in reading.miscounts[:3])
    failed = bool(results.containers) or any(case.outcome.failing for case in results.cases.values())
    if run.exit_code is not None and failed != bool(run.exit_code):
        yield f"{name} exited {run.exit_code}, and its report shows {'a' if failed else 'no'} failure"


def _without_a_flip(red: Results, green: Results, allow_load_error: bool) -> Iterator[str]:
    passing = (test for test, case in green.cases.items() if case.outcome is Outcome.PASSED)
    unloaded = any(test not in red.cases or red.cases[test].outcome.muted for test in passing)
    if not (red.containers and unloaded):
        yield "no test fails on red and passes on green"
    elif not allow_load_error:
        yield f"red only failed to load {min(red.containers)}, which is no failed test; --allow-load-error accepts that"


def _from_its_root(sheet: Sheet, root: str) -> Sheet:
    return sheet.regrouped(lambda group: group.replace(f"{root}/", ""))


def _counted(attempt: Attempt, results: Results) -> Attempt:
    outcomes: Sequence[Outcome] = [case.outcome for case in results.cases.values()]
    passed, failed = outcomes.count(Outcome.PASSED), sum(outcome.failing for outcome in outcomes)
    tally = Tally(len(outcomes), passed, failed, len(outcomes) - passed - failed, len(results.containers))
    failing = [item for item in results.entries() if item[1].outcome.failing]
    root = f"{attempt.execution.root}/"
    failures = [{"id": test, "message": case.message.replace(root, "")} for test, case in failing[:_LISTED]]
    return replace(attempt, tests=tally, failures=failures)
