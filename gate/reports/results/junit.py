"""JUnit XML, in the dialects of pytest, vitest, jest, Node, mocha, unittest, Maven, Gradle, GoogleTest and CTest."""

import re
import sys
from dataclasses import dataclass, replace
from itertools import repeat
from operator import eq, itemgetter
from typing import Any
from xml.parsers import expat

from gate.model.results import Case, Outcome
from gate.model.sheet import Row, Sheet
from gate.reports import data
from gate.reports.results import junit_feed
from gate.reports.results.grading import Grader
from gate.reports.results.node import SCRIPT
from gate.reports.source import Source

_DEEPEST = 200
_RAN = {"", "run", "completed", "passed", "pass", "success", "ok"}
_IDLE = {"notrun", "skipped", "skip", "disabled", "suppressed", "pending", "ignored", "untested"}
_STAMP = re.compile(r"-\d{14}$")  # unittest's suites are named with the time
_SUBTEST = re.compile(r"^(\w+) [(\[].*", re.DOTALL)
_NODE_FAILURES = re.compile(r" fail ([1-9]\d{0,17}) ")
_NAMES = itemgetter(0, 1)
_BADNESS = {Outcome.PASSED: 0, Outcome.SKIPPED: 1, Outcome.FAILED: 2}


def recognises(source: Source, document: Any) -> bool:
    return source.head.lstrip().startswith("<")


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    for shortcut in (True, False):  # the second time, only to find the line of an error
        reader = _Reader(sheet, grader)
        with source.open() as file:
            try:
                junit_feed.feed(file, reader, shortcut)
                reader.parser.Parse("", True)
                break
            except expat.ExpatError as error:
                said = expat.ErrorString(error.code)
                said = "it is cut short" if said.startswith(("no element", "unclosed", "partial")) else said
                if not shortcut:
                    raise data.Misshapen(f"not valid XML at line {error.lineno}: {said}") from None
    reader.finish()


@dataclass
class _Suite:
    attributes: dict[str, str]
    path: str
    rows: int  # how many came before it
    failures: int
    nests: bool = False


class _Reader:
    def __init__(self, sheet: Sheet, grader: Grader) -> None:
        self.sheet, self.grader = sheet, grader
        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self.start_root, self.end
        parser.EntityDeclHandler, parser.CommentHandler = _refuse_entities, self.comment
        self.rows: list[Row] = []
        self.odd: list[int] = []  # the rows that cannot be taken as they are
        self.suites: list[_Suite] = []
        self.path = ""
        self.failures = 0
        self.is_pytest = self.is_unittest = self.in_case = self.is_todo = False
        self.fault: dict[str, str] = {}
        self.line: str | None = None
        self.text = self.hidden = ""

    def parse(self, text: str) -> None:
        self.parser.Parse(text)

    def add_passes(self, groups: list[str], names: list[str]) -> None:
        if not self.suites:
            raise data.Misshapen("it has a <testcase> outside any <testsuite>")
        if not (all(groups) and all(names)) or any(map(eq, groups, names)):
            self.odd += range(len(self.rows), len(self.rows) + len(names))
        self.rows += zip(map(sys.intern, groups), names, repeat(self.path), repeat(data.PASSED))
        self.in_case = False

    def start_root(self, tag: str, attributes: dict[str, str]) -> None:
        if tag not in ("testsuites", "testsuite"):
            raise data.Misshapen(f"it is XML, but <{tag[:40]}> is not JUnit's <testsuites> or <testsuite>")
        self.parser.StartElementHandler = self.start
        self.start(tag, attributes)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "testcase":
            self.start_case(attributes)
        elif tag in ("failure", "error"):
            self.fault, self.text = attributes, ""
            self.parser.CharacterDataHandler = self.add_text
        elif tag == "skipped" and self.in_case:
            self.is_todo = attributes.get("type") == "todo"  # Node lists its failure too
            if self.is_todo or self.rows[-1][3] is data.PASSED:
                self.settle(Case(Outcome.SKIPPED, attributes.get("message", "")[: data.LONGEST]))
        elif tag in ("testsuite", "testsuites"):
            if len(self.suites) > _DEEPEST:
                raise data.Misshapen(f"its suites are nested deeper than {_DEEPEST} levels")
            name = _STAMP.sub("", attributes.get("name", ""))
            self.is_pytest = self.is_pytest or name in ("pytest", "pytest tests")
            if self.suites:
                self.suites[-1].nests = True
            self.path = " > ".join(filter(None, (self.path, name))) if tag == "testsuite" else self.path
            self.suites.append(_Suite(attributes, self.path, len(self.rows), self.failures))

    def start_case(self, attributes: dict[str, str]) -> None:
        get = attributes.get
        group, name, hint, case = get("classname") or "", get("name") or "", self.path, data.PASSED
        if group == "test" and not self.is_pytest:  # Node
            group, name, hint = get("file") or "", f"{hint} > {name}" if hint else name, ""
        elif group and "timestamp" in attributes and get("file", "").endswith(".py"):
            # unittest lists a test that passes, and in its place the subtests that do not.
            self.is_unittest, name = True, _SUBTEST.sub(r"\1", name)
        if "status" in attributes or "result" in attributes:
            states = {get("status", "").lower(), get("result", "").lower()} - _RAN
            case = data.PASSED if not states else data.SKIPPED if states <= _IDLE else data.failure(min(states - _IDLE))
            self.failures += case.outcome.failing
        self.odd.append(len(self.rows))
        self.rows.append((sys.intern(group), name, hint, case))
        self.in_case, self.is_todo, self.line = True, False, get("line")

    def comment(self, text: str) -> None:
        """Node's closing totals are the only trace of a test that failed after its subtests passed."""
        if match := _NODE_FAILURES.fullmatch(text):
            self.hidden = match[1]

    def add_text(self, text: str) -> None:
        if len(self.text) < data.LONGEST:
            self.text += text

    def end(self, tag: str) -> None:
        if tag == "testcase":
            self.in_case = False
        elif tag in ("failure", "error"):
            self.parser.CharacterDataHandler = None
            self.failures += 1
            line = data.line_number(self.line) if self.in_case else None
            message, text = map(junit_feed.restored, (self.fault.get("message", ""), self.text))
            case = data.failure(message, text, line and line + self.is_pytest)
            if not self.in_case:
                self.sheet.errors.append((self.path, "", "", case))
            elif not (self.is_todo or self.rows[-1][3].detail):
                self.settle(case)
        elif tag in ("testsuite", "testsuites"):
            self.check_totals(self.suites.pop(), tag == "testsuites")
            self.path = self.suites[-1].path if self.suites else ""

    def settle(self, case: Case) -> None:
        self.rows[-1] = (*self.rows[-1][:3], case)

    def check_totals(self, suite: _Suite, is_root: bool) -> None:
        tests, failures, errors = (_count(suite.attributes.get(key)) for key in ("tests", "failures", "errors"))
        rows, failed = len(self.rows) - suite.rows, self.failures - suite.failures
        declared = (failures or 0) + (errors or 0)
        if declared and not failed:
            self.failures += 1
            message = f"The report counts {declared} failing, and lists none."
            self.sheet.errors.append((suite.path, "", "", data.failure(message)))
        if is_root or not suite.nests:  # the dialects disagree on what an outer suite counts
            # pytest counts subtests and a failure's teardown, which have no row of their own.
            if tests is not None and tests != rows and not (self.is_pytest and tests > rows > 0):
                self.sheet.miscounts.append(f"it counts {tests} tests in {suite.path or 'all'}, and lists {rows}")
            elif not is_root and failures is not None and declared != failed and not self.is_todo:
                self.sheet.miscounts.append(
                    f"it counts {declared} failing in {suite.path or 'all'}, and lists {failed}"
                )

    def finish(self) -> None:
        sheet = self.sheet
        if self.hidden and not any(row[3].outcome.failing for row in self.rows):
            message = f"The report counts {self.hidden} failing, and lists none."
            sheet.errors.append(("the run", "", "", data.failure(message)))
        rows, merges = self.rows, self.is_pytest or self.is_unittest
        others = [rows[at] for at in self.odd]
        failing = {row[:2] for row in others if row[3].outcome is Outcome.FAILED and SCRIPT.search(row[0])}
        suites = failing & {(row[0], prefix) for row in rows for prefix in _outer(row[1])} if failing else failing
        places: dict[tuple[str, str], int] = {}
        repeats = merges and len(set(map(hash, map(_NAMES, rows)))) < len(rows)
        taken = 0
        for place in range(len(rows)) if repeats else self.odd:
            sheet.rows += rows[taken:place]
            taken = place + 1
            group, name, hint, case = row = rows[place]
            if case is not data.PASSED or not name or not group:
                if not group and case.message in ("collection skipped", "collection failure"):
                    (sheet.skipped.append(name) if case.outcome.muted else sheet.errors.append((name, "", "", case)))
                    continue
                if error := self.run_error(row, (group, name) in suites):
                    sheet.errors.append(error)
                    continue
                if group and _is_script(row):
                    row = (group, "", hint, case)  # a script that is its own test
                elif not group:
                    row = (hint, name, "", case)
            if row[0] == row[1]:  # jest-junit and CTest give the name twice
                row = ("", name.strip(), hint, case)
            if merges:
                at = places.setdefault((group, name), len(sheet.rows))
            else:
                again = case.message.startswith("failed on teardown") and sheet.rows and sheet.rows[-1][:3] == row[:3]
                at = len(sheet.rows) - bool(again)
            if at == len(sheet.rows):
                sheet.rows.append(row)
            elif _BADNESS[case.outcome] > _BADNESS[sheet.rows[at][3].outcome]:
                sheet.rows[at] = row  # pytest gives a test one row for each attempt, and one for a bad teardown
        sheet.rows += rows[taken:]

    def run_error(self, row: Row, is_suite: bool) -> Row | None:
        group, name, _, case = row
        if not name and not group and self.is_pytest:
            return ("pytest", "", "", data.failure("The run was interrupted."))
        if not case.outcome.failing:
            return None
        if _is_script(row):
            return (group or name, "", "", case)
        stands_in = not name or is_suite or self.grader.is_run_error(f"{group}::{name}")
        return (group * (group != name), name.strip(), "", replace(case, line=None)) if stands_in else None


def _is_script(row: Row) -> bool:
    """Whether it is named after its file, and not merely like one, as "works with Next.js" is."""
    group, name, suite, case = row
    if not SCRIPT.search(name) or " > " in name or (group and not group.endswith(name)):
        return False
    is_path = " " not in name or name.startswith("/") or group.endswith(f"/{name}")
    return is_path or name == suite or case.message == "test failed"  # Node's words for a file


def _outer(name: str) -> list[str]:
    return [name[: match.start()] for match in re.finditer(" > ", name[: data.LONGEST])]


def _count(text: str | None) -> int | None:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 18 else None


def _refuse_entities(*_: object) -> None:
    raise data.Misshapen("it declares XML entities, which gate refuses")
