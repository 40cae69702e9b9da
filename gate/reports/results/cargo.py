"""The console output of `cargo test`, with both of its streams."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from gate.model.sheet import Row, Sheet
from gate.reports import data
from gate.reports.results.grading import Grader
from gate.reports.source import Source

_SIGNS = re.compile(r"^(running \d+ tests?$| +(Compiling|Downloaded) \S+ v\d|error: could not compile)", re.MULTILINE)
_TARGET = re.compile(
    r" +(?:Running (?:unittests )?(?:(.+) \()?(?:.*[/\\])?([^/\\]+?)-[0-9a-f]{8,}(?:\.exe)?\)?|Doc-tests (\S+))$"
)
_RUNNING = re.compile(r"running \d+ tests?$")
_TEST = re.compile(r"test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. ?(?:(ok|FAILED|ignored|bench)\b)?")
_WORDS = ("ok", "FAILED", "ignored", "bench")
_DOC_LINE = re.compile(r" ?(?:- )?\(line (\d+)\)$")
_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_RESULT = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured")
_DIED = re.compile(r"(test .+ \.\.\. )?error: test failed, to rerun")
_UNBUILT = re.compile(r"error: (?:could not compile|failed to run custom build command for) `([^` ]+)")


@dataclass
class _Target:
    name: str
    crate: str  # it tells apart the tests/ files of a workspace that share a name
    results: dict[str, str] = field(default_factory=dict)
    output: dict[str, str] = field(default_factory=dict)
    running: str | None = None  # on one thread, what a test prints comes between its name and its result
    showing: str | None = None  # past the results, the test whose captured output this is


def recognises(source: Source, document: Any) -> bool:
    return document is None and bool(_SIGNS.search(source.head))


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    name, crate, cause, ended = "", "", "", False
    target: _Target | None = None
    docs: list[tuple[int, Row]] = []
    for line in map(str.rstrip, source.lines()):
        if target is None:
            if match := _TARGET.match(line):
                name, ended = f"{match[2]} {match[1] or ''}".strip() if match[2] else f"{match[3]} doc", False
                crate = match[2] if match[1] in ("src/lib.rs", "src/main.rs") else crate
            elif _RUNNING.match(line):
                target = _Target(name, crate)
            elif match := _UNBUILT.match(line):
                sheet.errors.append((match[1], "", "", data.failure(cause or line, line)))
                ended = True
            elif line.startswith("error"):
                cause = cause or line
        elif (match := _RESULT.match(line)) and _totals(target) == tuple(map(int, match.groups())):
            _close(sheet, target, docs)
            target, ended = None, True
        elif match and target.showing is None:
            raise data.Misshapen(
                f"the totals of {name or 'a target'} are not its lines'; run without -q and --nocapture"
            )
        elif _DIED.match(line) and target.showing is None:
            _note(target, line)
            if target.running:
                target.results[target.running] = "FAILED"
            sheet.errors.append((name, "", "", data.failure("The test program ended before its tests did.", line)))
            _close(sheet, target, docs)
            target, ended = None, True
        else:
            _note(target, line)
    if target or not ended:
        raise data.Misshapen(
            f"it has no complete `test result:`{' for ' * bool(name)}{name}; it may be cut short, or run with -q"
        )
    sheet.rows += [row for _, row in sorted(docs, key=lambda doc: doc[0])]


def _note(target: _Target, line: str) -> None:
    if match := _OUTPUT.match(line):
        target.showing = match[1]
    elif line in ("failures:", "successes:"):
        target.showing = ""
    elif target.showing is None:
        if match := _TEST.match(line):
            target.running, line = match[1], match[2] or ""
        if target.running and line in _WORDS:
            target.results[target.running], target.running = line, None
    elif len(old := target.output.get(target.showing, "")) < data.LONGEST:
        target.output[target.showing] = f"{old}{line}\n"


def _totals(target: _Target) -> tuple[int, ...]:
    counts = Counter(target.results.values())
    return tuple(counts[word] for word in _WORDS)


def _close(sheet: Sheet, target: _Target, docs: list[tuple[int, Row]]) -> None:
    """A doc test's line moves, so those of one item are paired in line order."""
    for test, word in target.results.items():
        case = data.SKIPPED if word == "ignored" else data.PASSED
        if word == "FAILED":
            output = target.output.get(test, "")
            panic = re.search(r"panicked at .*:\n((?:(?!note: |stack backtrace).+\n)*)", output)
            case = data.failure(panic[1] if panic else "", output)
        if line := _DOC_LINE.search(test):
            docs.append((int(line[1]), (target.name, test[: line.start()], "", case)))
        else:
            sheet.rows.append((target.name, test, target.crate, case))
