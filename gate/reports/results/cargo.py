"""Reads the console output of `cargo test`, with both of its streams in one file."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gate.model.results import Case
from gate.model.sheet import Row, Sheet
from gate.reports import data
from gate.reports.results.grading import Grader
from gate.reports.source import Source

_SIGNS = re.compile(r"^(running \d+ tests?$| +(Compiling|Downloaded) \S+ v\d|error: could not compile)", re.MULTILINE)
# "Running unittests src/lib.rs (target/debug/deps/cart-0123abcd)" or "Doc-tests cart"
_HEADING = re.compile(
    r" +(?:Running (?:unittests )?(?:(?P<file>.+) \()?(?:.*[/\\])?(?P<program>[^/\\]+?)(?P<hash>-[0-9a-f]{8,})"
    r"(?:\.exe)?\)?|Doc-tests (?P<docs>\S+))$"
)
_RUNNING = re.compile(r"running \d+ tests?$")
_TEST = re.compile(r"test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. ?(?:(ok|FAILED|ignored|bench)\b)?")
_RESULT_WORDS = ("ok", "FAILED", "ignored", "bench")  # in the order of the totals
_TOTALS = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured")
_DOC_TEST_LINE = re.compile(r" ?(?:- )?\(line (\d+)\)$")
_OUTPUT_HEADING = re.compile(r"---- (.+) stdout ----$")
_PANIC = re.compile(r"panicked at .*:\n((?:(?!note: |stack backtrace).+\n)*)")
_PROGRAM_FAILED = re.compile(r"(test .+ \.\.\. )?error: test failed, to rerun")
_SLOW = re.compile(r"test (.+) has been running for over")
_BUILD_FAILED = re.compile(r"error: (?:could not compile|failed to run custom build command for) `([^` ]+)")


@dataclass
class Target:
    """One test program, or one crate's doc tests."""

    name: str
    crate: str  # it tells apart the tests/ files of a workspace that share a name
    executable: str = ""
    results: dict[str, str] = field(default_factory=dict)
    output: dict[str, str] = field(default_factory=dict)
    running: str | None = None  # on one thread, what a test prints comes between its name and its result
    showing: str | None = None  # past the results, the test whose captured output this is
    slow: list[str] = field(default_factory=list)
    listing: bool = False  # it began to list its tests, which one with a harness of its own never does
    ended: bool = False  # with totals that are those of its lines
    death: str = ""  # cargo's line, if the program failed


def recognises(source: Source, document: Any) -> bool:
    return document is None and bool(_SIGNS.search(source.head))


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    earlier_errors = len(sheet.errors)
    doc_tests: list[Row] = []
    last: Target | None = None
    for target in targets(source, sheet.errors):
        last = target
        if target.listing and not target.ended:
            if not target.death:
                break
            if target.running:
                target.results[target.running] = "FAILED"
            crash = data.failure("The test program ended before its tests did.", target.death)
            sheet.errors.append(Row(target.name, "", "", crash))
        if target.name.endswith(" doc") or any(_DOC_TEST_LINE.search(test) for test in target.results):
            doc_tests += [Row(target.name, test, "", case) for test, case in cases(target)]
        else:
            sheet.rows += [Row(target.name, test, target.crate, case) for test, case in cases(target)]
    # A log with no target is complete only if it says that the build failed.
    is_complete = bool(last.ended or last.death) if last else len(sheet.errors) > earlier_errors
    if not is_complete:
        which = f" for {last.name}" if last and last.name else ""
        raise data.Malformed(f"it has no complete `test result:`{which}; it may be cut short, or run with -q")
    sheet.rows += doc_tests


def targets(source: Source, unbuilt: list[Row]) -> Iterator[Target]:
    """Yield each target when the next begins. Crates that did not build are added to `unbuilt`."""
    crate = ""
    first_error = ""
    target: Target | None = None
    for line in map(str.rstrip, source.lines()):
        if target and target.listing and not (target.ended or target.death):
            _read_listing(target, line)
        elif heading := _HEADING.match(line):
            if target:
                yield target
            if heading["file"] in ("src/lib.rs", "src/main.rs"):
                crate = heading["program"]
            target = _new_target(heading, crate)
        elif _RUNNING.match(line):
            if target is None:
                target = Target("", "")
            elif target.listing:  # rustdoc runs its examples in two batches under one heading
                yield target
                target = Target(target.name, crate, target.executable)
            target.listing = True
        elif match := _BUILD_FAILED.match(line):
            unbuilt.append(Row(match[1], "", "", data.failure(first_error or line, line)))
        elif target and _PROGRAM_FAILED.match(line):
            target.death = line
        elif line.startswith("error"):
            first_error = first_error or line
    if target:
        yield target


def cases(target: Target) -> Iterator[tuple[str, Case]]:
    """A doc test's line number moves, so it is dropped from the name, and those of one item come in line order."""

    def line_of(test: str) -> int:
        match = _DOC_TEST_LINE.search(test)
        return int(match[1]) if match else 0

    for test in sorted(target.results, key=line_of):
        yield _DOC_TEST_LINE.sub("", test), _case(target.results[test], target.output.get(test, ""))


def _case(result: str, output: str) -> Case:
    if result == "FAILED":
        panic = _PANIC.search(output)
        return data.failure(panic[1] if panic else "", output)
    return data.SKIPPED if result == "ignored" else data.PASSED


def _new_target(heading: re.Match[str], crate: str) -> Target:
    program = heading["program"]
    if not program:
        return Target(f"{heading['docs']} doc", crate)
    return Target(f"{program} {heading['file'] or ''}".strip(), crate, program + heading["hash"])


def _read_listing(target: Target, line: str) -> None:
    """Take one line from between `running N tests` and the totals."""
    if totals := _TOTALS.match(line):
        counts = Counter(target.results.values())
        if [counts[word] for word in _RESULT_WORDS] == [int(total) for total in totals.groups()]:
            target.ended = True
            return
        if target.showing is None:  # otherwise a test only printed something that looks like totals
            name = target.name or "a target"
            raise data.Malformed(f"the totals of {name} are not its lines'; run without -q and --nocapture")
    if heading := _OUTPUT_HEADING.match(line):
        target.showing = heading[1]
    elif line in ("failures:", "successes:"):
        target.showing = ""
    elif target.showing is None:
        _read_result(target, line)
    else:
        output = target.output.get(target.showing, "")
        if len(output) < data.LONGEST:
            target.output[target.showing] = f"{output}{line}\n"


def _read_result(target: Target, line: str) -> None:
    if _PROGRAM_FAILED.match(line):
        target.death = line
    target.slow += _SLOW.findall(line)
    result = line
    if test := _TEST.match(line):
        target.running, result = test[1], test[2] or ""
    if target.running and result in _RESULT_WORDS:
        target.results[target.running] = result
        target.running = None
