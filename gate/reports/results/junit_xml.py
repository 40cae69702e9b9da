"""Parses JUnit XML into rows as they are written, and checks each suite's totals against them."""

import re
import sys
from dataclasses import dataclass, field, replace
from functools import partial
from xml.parsers import expat

from gate.formats.text import END_OF_FILE
from gate.model.results import Case, Outcome
from gate.model.sheet import Row
from gate.reports import data
from gate.reports.source import Source

Attributes = dict[str, str]

# Makes a Row from a tuple in half the time that Row() takes. A report may have a million.
_new_row = partial(tuple.__new__, Row)

_DEEPEST = 200
_CHUNK = 1 << 20
# The values of a testcase's `status` or `result` attribute that are not failures.
_RAN = {"", "run", "completed", "passed", "pass", "success", "ok"}
_NOT_RUN = {"notrun", "skipped", "skip", "disabled", "suppressed", "pending", "ignored", "untested"}
_FAILURES = ("failure", "error")
_FAILED_RERUNS = ("rerunFailure", "rerunError")  # further attempts at a test that never passed
_FLAKY_ATTEMPTS = ("flakyFailure", "flakyError")  # failed attempts at a test that passed in the end

_TIME_SUFFIX = re.compile(r"-\d{14}$")  # unittest's suites are named with the time
_UNITTEST_SUBTEST = re.compile(r"^(\w+) [(\[].*", re.DOTALL)
_NODE_FAILURE_TOTAL = re.compile(r" fail ([1-9]\d{0,17}) ")
# Gradle names a parameterised or repeated test without its method, so tests of one class can share such a name.
_GRADLE_INVOCATION = re.compile(r"\[\d+\]( |$)|repetition \d+ of \d+$")
_MERGED_BY_GRADLE = (
    "Gradle merged a failure and a pass under this name. They may be retries of one test, or tests of different "
    "methods: put {displayName} in the name of each parameterised or repeated test."
)

# XML forbids most control characters, but tools print them. Escape gets a stand-in so that colours can be removed.
_ESCAPE_STAND_IN = "\u241b"
_FORBIDDEN = {chr(code): "\ufffd" for code in range(32) if chr(code) not in "\t\n\r"} | {"\x1b": _ESCAPE_STAND_IN}


@dataclass
class Report:
    rows: list[Row] = field(default_factory=list)  # a row's hint is the path of its suite
    errors: list[Row] = field(default_factory=list)  # failures outside any <testcase>
    miscounts: list[str] = field(default_factory=list)
    is_pytest: bool = False
    is_unittest: bool = False
    is_surefire: bool = False


@dataclass
class _Counts:
    """What a suite lists. Tools differ on whether their totals count tests or attempts, so both are kept."""

    tests: int = 0
    failing: int = 0  # tests that failed, and failures outside any test
    failures: int = 0  # every failure that is described, of which one test may have several
    retries: int = 0

    def add(self, inner: "_Counts") -> None:
        self.tests += inner.tests
        self.failing += inner.failing
        self.failures += inner.failures
        self.retries += inner.retries


@dataclass
class _Suite:
    attributes: Attributes
    path: str
    listed: _Counts = field(default_factory=_Counts)
    has_suites: bool = False


@dataclass(slots=True)
class _Test:
    """What is known so far about the open <testcase>. A plain pass, as nearly all are, never needs one."""

    name: str
    line: str | None
    case: Case = data.PASSED
    failures: int = 0
    is_todo: bool = False  # Node lists the failure of a test that is expected to fail


def parse(source: Source) -> Report:
    reader = _Reader()
    with source.open() as file:
        try:
            chunk = file.read(_CHUNK).lstrip()
            while chunk:
                chunk = chunk.removesuffix(END_OF_FILE)
                for character, stand_in in _FORBIDDEN.items():
                    chunk = chunk.replace(character, stand_in)
                reader.parser.Parse(chunk)
                chunk = file.read(_CHUNK)
            reader.parser.Parse("", True)
        except expat.ExpatError as error:
            problem = expat.ErrorString(error.code)
            if problem.startswith(("no element", "unclosed", "partial")):
                problem = "it is cut short"
            raise data.Malformed(f"not valid XML at line {error.lineno}: {problem}") from None
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start_root
        self.parser.EndElementHandler = self._end
        self.parser.CommentHandler = self._comment
        self.parser.EntityDeclHandler = _refuse_entities
        self._report = Report()
        self._suites: list[_Suite] = []
        self._testcase: Attributes | None = None  # those of the open <testcase>, which has the last row
        self._test: _Test | None = None
        self._failure_message = ""
        self._failure_text = ""
        self._node_failure_total = ""

    def finish(self) -> Report:
        report = self._report
        # Node's closing totals are the only trace of a test that failed after its subtests passed.
        if self._node_failure_total and not any(row.case.outcome.failing for row in report.rows):
            report.errors.append(_unlisted_failures("the run", self._node_failure_total))
        return report

    def _start_root(self, tag: str, attributes: Attributes) -> None:
        if tag not in ("testsuites", "testsuite"):
            raise data.Malformed(f"it is XML, but <{tag[:40]}> is not JUnit's <testsuites> or <testsuite>")
        self._report.is_surefire = "surefire" in attributes.get("xsi:noNamespaceSchemaLocation", "")
        self.parser.StartElementHandler = self._start
        self._start(tag, attributes)

    def _start(self, tag: str, attributes: Attributes) -> None:
        if tag == "testcase":
            if self._test:  # a test that holds other tests ends where the first of them begins
                self._end_test(self._test)
            self._start_test(attributes)
        elif tag in _FAILURES:
            self._failure_message, self._failure_text = attributes.get("message", ""), ""
            self.parser.CharacterDataHandler = self._add_failure_text
        elif tag in ("testsuite", "testsuites"):
            self._start_suite(tag, attributes)
        elif tag == "skipped" and (test := self._open_test()):
            test.is_todo = attributes.get("type") == "todo"
            if test.is_todo or test.case is data.PASSED:
                test.case = Case(Outcome.SKIPPED, attributes.get("message", "")[: data.LONGEST])
        elif (tag in _FAILED_RERUNS or tag in _FLAKY_ATTEMPTS) and (test := self._open_test()):
            self._add_attempt(test, tag, attributes.get("message", ""))

    def _end(self, tag: str) -> None:
        if tag == "testcase":
            self._testcase = None
            if self._test:
                self._end_test(self._test)
        elif tag in _FAILURES:
            self._end_failure()
        elif tag in ("testsuite", "testsuites"):
            suite = self._suites.pop()
            self._check_totals(suite, is_root=tag == "testsuites")
            if self._suites:
                self._suites[-1].listed.add(suite.listed)

    def _comment(self, text: str) -> None:
        if match := _NODE_FAILURE_TOTAL.fullmatch(text):
            self._node_failure_total = match[1]

    def _start_suite(self, tag: str, attributes: Attributes) -> None:
        if len(self._suites) > _DEEPEST:
            raise data.Malformed(f"its suites are nested deeper than {_DEEPEST} levels")
        name = _TIME_SUFFIX.sub("", attributes.get("name", ""))
        if name in ("pytest", "pytest tests"):
            self._report.is_pytest = True
        path = ""
        if self._suites:
            self._suites[-1].has_suites = True
            path = self._suites[-1].path
        if tag == "testsuite":
            path = " > ".join(filter(None, (path, name)))
        self._suites.append(_Suite(attributes, path))

    def _start_test(self, attributes: Attributes) -> None:
        """Add a row that passes. If the test turns out not to, `_end_test` corrects it."""
        suite = self._suites[-1]
        group, name, hint = attributes.get("classname", ""), attributes.get("name", ""), suite.path
        if group == "test" and not self._report.is_pytest:  # Node gives every test this class
            group = attributes.get("file", "")
            name = f"{hint} > {name}" if hint else name
            hint = ""
        elif group and "timestamp" in attributes and attributes.get("file", "").endswith(".py"):
            # unittest lists a test that passes, and in its place the subtests that do not.
            self._report.is_unittest = True
            name = _UNITTEST_SUBTEST.sub(r"\1", name)
        self._report.rows.append(_new_row((sys.intern(group), name, hint, data.PASSED)))
        suite.listed.tests += 1
        self._testcase = attributes
        if "status" in attributes or "result" in attributes:
            self._test = _Test(name, attributes.get("line"), _stated_result(attributes))

    def _open_test(self) -> _Test | None:
        """The test that the parser is inside, if any."""
        if self._test is None and self._testcase is not None:
            self._test = _Test(self._report.rows[-1].name, self._testcase.get("line"))
        return self._test

    def _end_test(self, test: _Test) -> None:
        self._test = None
        rows = self._report.rows
        if test.case is not data.PASSED:
            rows[-1] = rows[-1]._replace(case=test.case)
        listed = self._suites[-1].listed
        listed.failures += test.failures
        if test.case is not data.PASSED and test.case.outcome.failing:
            listed.failing += 1
            if not test.failures:  # only an attribute says that it failed
                listed.failures += 1

    def _add_attempt(self, test: _Test, tag: str, message: str) -> None:
        test.failures += 1
        self._suites[-1].listed.retries += 1
        if test.case is not data.PASSED:
            return
        if tag in _FAILED_RERUNS:
            test.case = data.failure(message)
        elif _GRADLE_INVOCATION.match(test.name) and not self._report.is_surefire:
            failure = data.failure(message)
            test.case = replace(failure, message=f"{failure.message}\n{_MERGED_BY_GRADLE}".strip())

    def _add_failure_text(self, text: str) -> None:
        if len(self._failure_text) < data.LONGEST:
            self._failure_text += text

    def _end_failure(self) -> None:
        self.parser.CharacterDataHandler = None
        message = self._failure_message.replace(_ESCAPE_STAND_IN, "\x1b")
        text = self._failure_text.replace(_ESCAPE_STAND_IN, "\x1b")
        test, suite = self._open_test(), self._suites[-1]
        if test is None:
            suite.listed.add(_Counts(failing=1, failures=1))
            self._report.errors.append(Row(suite.path, "", "", data.failure(message, text)))
            return
        test.failures += 1
        line = data.line_number(test.line)
        if line and self._report.is_pytest:  # it counts lines from 0
            line += 1
        if not (test.is_todo or test.case.detail):
            test.case = data.failure(message, text, line)

    def _check_totals(self, suite: _Suite, is_root: bool) -> None:
        report, listed, where = self._report, suite.listed, suite.path or "all"
        tests, failures, errors = (_count(suite.attributes.get(key)) for key in ("tests", "failures", "errors"))
        failing = (failures or 0) + (errors or 0)
        if failing > listed.failures and not listed.failing:
            report.errors.append(_unlisted_failures(suite.path, str(failing)))
            failures_add_up = False
            listed.failing += 1  # so that the suites around this one do not report it again
        else:
            # Surefire's totals leave out what ran before a nested class, or before its last round of reruns.
            fewest = 0 if report.is_surefire else listed.failing
            failures_add_up = fewest <= failing <= listed.failures
        if suite.has_suites and not is_root:
            return  # the dialects disagree on what an outer suite counts
        if tests is not None and not self._tests_add_up(tests, listed):
            report.miscounts.append(f"it counts {tests} tests in {where}, and lists {listed.tests}")
        elif not is_root and failures is not None and not failures_add_up:
            report.miscounts.append(f"it counts {failing} failing in {where}, and lists {listed.failing}")

    def _tests_add_up(self, declared: int, listed: _Counts) -> bool:
        if declared < listed.tests:
            return self._report.is_surefire
        if self._report.is_pytest and listed.tests:
            return True  # it counts subtests and a failure's teardown, which have no row of their own
        return declared <= listed.tests + listed.retries


def _stated_result(attributes: Attributes) -> Case:
    states = {attributes.get("status", "").lower(), attributes.get("result", "").lower()} - _RAN
    if not states:
        return data.PASSED
    if states <= _NOT_RUN:
        return data.SKIPPED
    return data.failure(min(states - _NOT_RUN))


def _unlisted_failures(where: str, count: str) -> Row:
    return Row(where, "", "", data.failure(f"The report counts {count} failing, and lists none."))


def _count(text: str | None) -> int | None:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 18 else None


def _refuse_entities(*_: object) -> None:
    raise data.Malformed("it declares XML entities, which gate refuses")
