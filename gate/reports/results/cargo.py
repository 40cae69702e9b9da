"""The console output of `cargo test`, with both of its streams."""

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
_TARGET = re.compile(
    r" +(?:Running (?:unittests )?(?:(.+) \()?(?:.*[/\\])?([^/\\]+?)(?P<hash>-[0-9a-f]{8,})(?:\.exe)?\)?"
    r"|Doc-tests (?P<docs>\S+))$"
)
_RUNNING = re.compile(r"running \d+ tests?$")
_TEST = re.compile(r"test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. ?(?:(ok|FAILED|ignored|bench)\b)?")
_WORDS = ("ok", "FAILED", "ignored", "bench")
_DOC_LINE = re.compile(r" ?(?:- )?\(line (\d+)\)$")
_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_RESULT = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured")
_DIED = re.compile(r"(test .+ \.\.\. )?error: test failed, to rerun")
_SLOW = re.compile(r"test (.+) has been running for over")
_UNBUILT = re.compile(r"error: (?:could not compile|failed to run custom build command for) `([^` ]+)")


@dataclass
class Target:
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
    found: list[Target] = []
    docs: list[Row] = []
    errors = len(sheet.errors)
    for target in targets(source, sheet.errors):
        found.append(target)
        if target.listing and not target.ended:
            if not target.death:
                break
            target.results |= {target.running: "FAILED"} if target.running else {}
            sheet.errors.append(
                (target.name, "", "", data.failure("The test program ended before its tests did.", target.death))
            )
        is_docs = target.name.endswith(" doc") or any(map(_DOC_LINE.search, target.results))
        rows = ((target.name, test, "" if is_docs else target.crate, case) for test, case in cases(target))
        (docs if is_docs else sheet.rows).extend(rows)
    last = found[-1] if found else None
    if not ((last.ended or last.death) if last else len(sheet.errors) > errors):
        name = last.name if last else ""
        raise data.Misshapen(
            f"it has no complete `test result:`{' for ' * bool(name)}{name}; it may be cut short, or run with -q"
        )
    sheet.rows += docs


def targets(source: Source, unbuilt: list[Row]) -> Iterator[Target]:
    """Each when the next begins. Crates that did not build are added to `unbuilt`."""
    crate, cause = "", ""
    target: Target | None = None
    for line in map(str.rstrip, source.lines()):
        if target and target.listing and not (target.ended or target.death):
            if (match := _RESULT.match(line)) and _totals(target) == tuple(map(int, match.groups())):
                target.ended = True
            elif match and target.showing is None:
                raise data.Misshapen(
                    f"the totals of {target.name or 'a target'} are not its lines'; run without -q and --nocapture"
                )
            else:
                target.death = line if _DIED.match(line) and target.showing is None else ""
                _note(target, line)
        elif match := _TARGET.match(line):
            yield from filter(None, [target])
            crate = match[2] if match[1] in ("src/lib.rs", "src/main.rs") else crate
            name = f"{match[2]} {match[1] or ''}".strip() if match[2] else f"{match['docs']} doc"
            target = Target(name, crate, match[2] + match["hash"] if match[2] else "")
        elif _RUNNING.match(line):
            if target is None or target.listing:  # rustdoc runs its examples in two batches under one heading
                yield from filter(None, [target])
                target = Target(target.name, crate, target.executable) if target else Target("", "")
            target.listing = True
        elif match := _UNBUILT.match(line):
            unbuilt.append((match[1], "", "", data.failure(cause or line, line)))
        elif target and _DIED.match(line):
            target.death = line
        elif line.startswith("error"):
            cause = cause or line
    yield from filter(None, [target])


def cases(target: Target) -> Iterator[tuple[str, Case]]:
    """A doc test's line moves, so it is dropped, and those of one item come in line order."""
    lines = {test: match for test in target.results if (match := _DOC_LINE.search(test))}
    for test in sorted(target.results, key=lambda test: int(lines[test][1]) if test in lines else 0):
        case = data.SKIPPED if target.results[test] == "ignored" else data.PASSED
        if target.results[test] == "FAILED":
            output = target.output.get(test, "")
            panic = re.search(r"panicked at .*:\n((?:(?!note: |stack backtrace).+\n)*)", output)
            case = data.failure(panic[1] if panic else "", output)
        yield test[: lines[test].start()] if test in lines else test, case


def _note(target: Target, line: str) -> None:
    if match := _OUTPUT.match(line):
        target.showing = match[1]
    elif line in ("failures:", "successes:"):
        target.showing = ""
    elif target.showing is None:
        target.slow += _SLOW.findall(line)
        if match := _TEST.match(line):
            target.running, line = match[1], match[2] or ""
        if target.running and line in _WORDS:
            target.results[target.running], target.running = line, None
    elif len(old := target.output.get(target.showing, "")) < data.LONGEST:
        target.output[target.showing] = f"{old}{line}\n"


def _totals(target: Target) -> tuple[int, ...]:
    counts = Counter(target.results.values())
    return tuple(counts[word] for word in _WORDS)
