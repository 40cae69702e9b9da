"""`go test -json`."""

import re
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
class _Package:
    results: dict[str, Case | None] = field(default_factory=dict)  # None while it runs
    output: dict[str, str] = field(default_factory=dict)
    started: bool = False


def recognises(source: Source, document: Any) -> bool:
    return document is None and bool(
        _EVENT.search(source.head) or _UNBUILT.match(source.head.strip().rpartition("\n")[2])
    )


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    packages: dict[str, _Package] = {}
    builds: dict[str, str] = {}
    for event in json_stream.documents(source, noise=True):
        action, name, test, said = (data.words(event.get(key)) for key in ("Action", "Package", "Test", "Output"))
        if action == "build-output":
            _append(builds, data.words(event.get("ImportPath")), said)
        elif name:
            package = packages.setdefault(name, _Package())
            package.started = package.started or action == "start"
            if action == "output" and not said.lstrip().startswith(_FRAMING):
                _append(package.output, test, said)
            elif action in ("pass", "fail", "skip") and not test:
                build = builds.get(data.words(event.get("FailedBuild")), "")
                _close(sheet, name, packages.pop(name), action == "fail", build)
            elif test and action in ("run", "pass", "fail", "skip", "bench"):
                _note(package, test, action)
    for name, package in packages.items():
        if package.started or None in package.results.values():
            raise data.Misshapen(f"it is cut short: the package {name} has no result")
        _close(sheet, name, package, False, "")
    known = {row[0] for row in sheet.errors}
    unbuilt = {match[1] for match in map(_UNBUILT.match, source.lines()) if match} - known
    sheet.errors += [(name, "", "", data.failure("It failed to build.")) for name in sorted(unbuilt)]


def _note(package: _Package, test: str, action: str) -> None:
    """With -count, a test runs several times, and one failure stands."""
    old = package.results.get(test)
    if action == "fail":
        package.results[test] = data.failure("", package.output.pop(test, ""))
    elif not (old and old.outcome.failing):
        package.results[test] = None if action == "run" else data.SKIPPED if action == "skip" else data.PASSED
        package.output.pop(test, None)


def _close(sheet: Sheet, name: str, package: _Package, failed: bool, build: str) -> None:
    # A test that never ended was stopped by a panic or the time limit. A benchmark that passes has no result event.
    unended = data.PASSED if not failed else data.failure("It never ended.", package.output.get("", ""))
    results = {test: case or unended for test, case in package.results.items()}
    parents = {outer for test in results for outer in _outer(test, results)}
    explained = {outer for test, case in results.items() if case.outcome.failing for outer in _outer(test, results)}
    for test, case in results.items():
        if test not in parents:
            sheet.rows.append((name, test, "", case))
        elif case.outcome.failing and test not in explained:
            sheet.errors.append((name, test, "", case))
    if failed and not any(case.outcome.failing for case in results.values()):
        said = build.partition("\n")[2] or package.output.get("", "")
        sheet.errors.append((name, "", "", data.failure("", said or "The package failed outside its tests.")))


def _outer(test: str, results: dict[str, Case]) -> list[str]:
    return [outer for match in re.finditer("/", test[: data.LONGEST]) if (outer := test[: match.start()]) in results]


def _append(texts: dict[str, str], key: str, more: str) -> None:
    if len(old := texts.get(key, "")) < data.LONGEST:
        texts[key] = old + more
