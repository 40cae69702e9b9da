"""`go test -json`."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Any

from gate.model.results import Case
from gate.model.sheet import Sheet
from gate.reports import data, json_stream
from gate.reports.results.grading import Grader
from gate.reports.source import Source

_EVENT = re.compile(r'^\{(?=.*"Action": ?")(?=.*"(Package|ImportPath)": ?")', re.MULTILINE)
_UNBUILT = re.compile(r"^FAIL\s+(\S+) \[(?:build|setup) failed\]")  # before Go 1.24, this was not an event
_FRAMING = ("=== ", "--- FAIL", "--- PASS", "--- SKIP", "PASS\n")


@dataclass
class Package:
    name: str
    results: dict[str, Case | None] = field(default_factory=dict)  # None while it runs
    output: dict[str, str] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    paused: set[str] = field(default_factory=set)
    started: bool = False
    outcome: str | None = None  # pass, fail or skip
    build: str = ""  # what the compiler said, if it did not build


def recognises(source: Source, document: Any) -> bool:
    return document is None and bool(
        _EVENT.search(source.head) or _UNBUILT.match(source.head.strip().rpartition("\n")[2])
    )


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    for package in packages(source):
        if not package.outcome and (package.started or None in package.results.values()):
            raise data.Misshapen(f"it is cut short: the package {package.name} has no result")
        _close(sheet, package)


def packages(source: Source) -> Iterator[Package]:
    """Each as it ends, and then those that never did."""
    running: dict[str, Package] = {}
    builds: dict[str, str] = {}
    failed = set()
    for event in json_stream.documents(source, noise=True):
        action, name, test, said = (data.words(event.get(key)) for key in ("Action", "Package", "Test", "Output"))
        if action == "build-output":
            _append(builds, data.words(event.get("ImportPath")), said)
        elif name:
            package = running.setdefault(name, Package(name))
            package.started = package.started or action == "start"
            if action == "output" and not said.lstrip().startswith(_FRAMING):
                _append(package.output, test, said)
            elif action in ("pass", "fail", "skip") and not test:
                package.outcome, package.build = action, builds.get(data.words(event.get("FailedBuild")), "")
                failed.update([name] * (action == "fail"))
                yield running.pop(name)
            elif test and action in ("run", "pass", "fail", "skip", "bench"):
                _note(package, test, action)
                package.seconds[test] = seconds if isinstance(seconds := event.get("Elapsed"), int | float) else 0
            elif action in ("pause", "cont"):
                (package.paused.add if action == "pause" else package.paused.discard)(test)
    yield from running.values()
    for name in sorted({match[1] for match in map(_UNBUILT.match, source.lines()) if match} - failed):
        yield Package(name, output={"": "It failed to build."}, outcome="fail")


def outer(test: str, tests: Container[str]) -> list[str]:
    """The tests that it is a subtest of."""
    return [one for match in re.finditer("/", test[: data.LONGEST]) if (one := test[: match.start()]) in tests]


def _note(package: Package, test: str, action: str) -> None:
    """With -count, a test runs several times, and one failure stands."""
    old = package.results.get(test)
    if action == "fail":
        package.results[test] = data.failure("", package.output.pop(test, ""))
    elif not (old and old.outcome.failing):
        package.results[test] = None if action == "run" else data.SKIPPED if action == "skip" else data.PASSED
        package.output.pop(test, None)


def _close(sheet: Sheet, package: Package) -> None:
    name, failed = package.name, package.outcome == "fail"
    # A test that never ended was stopped by a panic or the time limit. A benchmark that passes has no result event.
    unended = data.PASSED if not failed else data.failure("It never ended.", package.output.get("", ""))
    results = {test: case or unended for test, case in package.results.items()}
    parents = {one for test in results for one in outer(test, results)}
    explained = {one for test, case in results.items() if case.outcome.failing for one in outer(test, results)}
    for test, case in results.items():
        if test not in parents:
            sheet.rows.append((name, test, "", case))
        elif case.outcome.failing and test not in explained:
            sheet.errors.append((name, test, "", case))
    if failed and not any(case.outcome.failing for case in results.values()):
        said = package.build.partition("\n")[2] or package.output.get("", "")
        sheet.errors.append((name, "", "", data.failure("", said or "The package failed outside its tests.")))


def _append(texts: dict[str, str], key: str, more: str) -> None:
    if len(old := texts.get(key, "")) < data.LONGEST:
        texts[key] = old + more
