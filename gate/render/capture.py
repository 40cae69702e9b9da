"""Red/green evidence, for a terminal and for a pull request."""

import shlex
from collections.abc import Iterator, Mapping

from gate.model.capture import SIDES, Attempt, Capture, Execution
from gate.model.finding import Verdict
from gate.model.words import counted
from gate.render import escape, tables
from gate.render.text import Style

_SHOWN = 10
_CAVEAT = "Whether this command tests what the change is for is the reviewer's judgment."


def text(capture: Capture, folder: str, style: Style) -> str:
    word = style.paint(capture.status.upper(), Verdict.INCONCLUSIVE if capture.reasons else Verdict.PASS)
    lines = [*(f"  {why}" for why in (*capture.reasons, *_advice(capture))), "", f"Command  {shlex.join(capture.argv)}"]
    for name in SIDES:
        attempts: list[Attempt] = getattr(capture, name)
        run = attempts[0].execution
        lines.append(
            f"{name.title():9}{_commit(run)}: {_endings(attempts)}{'; ' * bool(attempts[0].tests)}{_tests(attempts[0])}"
        )
    lines += [f"Flipped  {test}" for test in style.some(capture.flipped, _SHOWN)]
    lines += [f"Note     {note}" for note in _notes(capture)]
    lines.append(f"Evidence {folder}")
    return "\n".join([f"{word}: {_gist(capture)}", *map(escape.line, lines)]) + "\n"


def markdown(capture: Capture, tails: Mapping[str, str]) -> str:
    """`tails` is the end of each side's output."""
    sides: list[list[Attempt]] = [capture.red, capture.green]
    run = capture.red[0].execution
    lines = [f"## Red/green evidence: {capture.status.upper()}", "", f"{_gist(capture).capitalize()}.", ""]
    lines += [*(f"- {escape.markdown(why)}" for why in capture.reasons), ""] * bool(capture.reasons)
    lines += [*escape.block(f"cd {shlex.quote(run.cwd)} && " * (run.cwd != ".") + shlex.join(capture.argv)), ""]
    rows = [
        ["Commit", *(f"{escape.code(one[0].execution.ref, in_table=True)} {one[0].execution.sha}" for one in sides)],
        ["Subject", *(escape.markdown(one[0].execution.subject) for one in sides)],
        ["Result", *(escape.markdown(_endings(one)) for one in sides)],
        *[["Tests", *(_tests(one[0]) for one in sides)]] * any(one[0].tests for one in sides),
        *([f"{part} SHA-256", *(f"`{one[0].hashes[part][:16]}`" for one in sides)] for part in ("stdout", "stderr")),
    ]
    lines += tables.markdown(["", "Red", "Green"], rows)
    messages = {one["id"]: one["message"].partition("\n")[0][:300] for one in capture.red[0].failures}
    flipped = [f"- {escape.code(test)} {escape.markdown(messages.get(test, ''))}".rstrip() for test in capture.flipped]
    tests = [f"- {escape.code(str(one['path']))} ({one['status']})" for one in capture.changed_tests]
    sections = {"Fail on red and pass on green:": flipped, "Test files that differ between the sides:": tests}
    for title, listed in sections.items():
        lines += ["", title, "", *Style().some(listed, 3 * _SHOWN)] * bool(listed)
    lines += ["", *(escape.markdown(f"{note[0].upper()}{note[1:]}.") for note in _notes(capture, whole=True))]
    for name, tail in tails.items():
        lines += [
            "",
            f"<details><summary>The end of {name}'s output</summary>",
            "",
            *escape.block(tail),
            "",
            "</details>",
        ] * bool(tail)
    return "\n".join([*lines, "", f"{_CAVEAT} `gate verify` checks the evidence folder against its hashes."]) + "\n"


def _advice(capture: Capture) -> Iterator[str]:
    red, green = capture.red[0].execution, capture.green[0].execution
    if red.not_started and not red.problems and "/" not in capture.argv[0]:
        yield f"next: Activate the environment that has it, or give its path, such as .venv/bin/{capture.argv[0]}."
    if red.exit_code == 0 and capture.changed_tests:
        yield "next: Commit the failing test before the fix, and name that commit as --red."
    if green.exit_code and green.lacks:
        yield "next: Prove a script that makes that file and then runs the tests."


def _gist(capture: Capture) -> str:
    if capture.reasons:
        return "this is not red/green evidence"
    runs = f", in each of {len(capture.red)} runs" * (len(capture.red) > 1)
    how = "fails to load its tests" if capture.demands.report and not capture.flipped else "fails"
    return f"the command {how} on red and passes on green{runs}"


def _commit(run: Execution) -> str:
    return run.sha[:12] if run.sha.startswith(run.ref) else f"{run.sha[:12]} ({run.ref})"


def _endings(attempts: list[Attempt]) -> str:
    def ending(run: Execution) -> str:
        if run.not_started or run.timed_out:
            return "did not start" if run.not_started else "timed out"
        return f"ended by {run.signal}" if run.signal else f"exited {run.exit_code}"

    return ", then ".join(dict.fromkeys(ending(one.execution) for one in attempts))


def _tests(attempt: Attempt) -> str:
    if not (tally := attempt.tests):
        return ""
    counts = {
        "failed": tally.failed,
        "passed": tally.passed,
        "skipped": tally.skipped,
        "failed to load or in a hook": tally.errors,
    }
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "no test"


def _notes(capture: Capture, whole: bool = False) -> Iterator[str]:
    if not (capture.reasons or capture.demands.report):
        yield "without --report, any failure on red counts, even one in which no test ran"
    if not capture.changed_tests:
        yield from ["no file with a test's usual name or folder differs between the sides"] * whole
    elif not whole:
        yield f"the sides differ in {counted(len(capture.changed_tests), 'test file')}"
    if whole and capture.dependencies.copied:
        yield f"each side had its own copy of the caller's {', '.join(capture.dependencies.copied[:_SHOWN])}"
    if capture.dependencies.shared:
        yield f"both sides shared {', '.join(capture.dependencies.shared)}"
    for name in SIDES:
        if left := sorted({one for attempt in getattr(capture, name) for one in attempt.execution.stragglers}):
            yield f"{name} left processes running, which gate ended: {', '.join(left[:_SHOWN])}"
    if whole and capture.caller.matched:
        yield "the caller's repository was the same before and after"
