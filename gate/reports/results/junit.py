"""Reads JUnit XML in the dialects of pytest, vitest, jest, Node, mocha, unittest, Maven, Gradle, GoogleTest and CTest.

junit_xml lists the rows as they are written. This module decides which of them are tests, which stand in for an error
outside any test, and which repeat another.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from operator import itemgetter
from typing import Any

from gate.model.results import Outcome
from gate.model.sheet import Row, Sheet
from gate.reports import data
from gate.reports.results import failsafe, junit_xml
from gate.reports.results.grading import Grader
from gate.reports.results.node import SCRIPT
from gate.reports.source import Source

_GROUP_AND_NAME = itemgetter(0, 1)
_BADNESS = {Outcome.PASSED: 0, Outcome.SKIPPED: 1, Outcome.FAILED: 2}


def recognises(source: Source, document: Any) -> bool:
    return source.head.lstrip().startswith("<")


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    if failsafe.is_summary(source):
        failsafe.read(source, sheet)
        return
    report = junit_xml.parse(source)
    sheet.errors += report.errors
    sheet.miscounts += report.miscounts
    failed_suites = _failed_suites(report.rows)
    tests: list[Row] = []
    has_run_error = False
    for row in report.rows:
        group, name, _, case = row
        if case is data.PASSED and group and name and group != name:
            tests.append(row)  # by far the commonest row, which needs none of the checks below
        elif not group and case.message == "collection skipped":
            sheet.skipped.append(name)
        elif error := _as_run_error(row, report, failed_suites, grader):
            sheet.errors.append(error)
            has_run_error = True
        else:
            tests.append(_as_test(row))
    if report.is_pytest or report.is_unittest:
        sheet.rows += _worst_of_each(tests)
    elif report.is_surefire and has_run_error:
        sheet.rows += _without_repeated_passes(tests)
    else:
        sheet.rows += _without_teardown_rows(tests)


def _failed_suites(rows: list[Row]) -> set[tuple[str, str]]:
    """Find the failing rows that are named after a suite of other rows, as vitest reports a hook that threw."""
    failures = (row for row in rows if row.case is not data.PASSED and row.case.outcome is Outcome.FAILED)
    failing = {(row.group, row.name) for row in failures if SCRIPT.search(row.group)}
    if not failing:
        return set()
    suites = {
        (row.group, row.name[: separator.start()])
        for row in rows
        for separator in re.finditer(" > ", row.name[: data.LONGEST])
    }
    return failing & suites


def _as_run_error(
    row: Row, report: junit_xml.Report, failed_suites: Collection[tuple[str, str]], grader: Grader
) -> Row | None:
    """Return the error outside any test that this row stands in for, if it does."""
    group, name, case = row.group, row.name, row.case
    if not group and case.message == "collection failure":
        return Row(name, "", "", case)
    if not name and not group and report.is_pytest:
        return Row("pytest", "", "", data.failure("The run was interrupted."))
    if not case.outcome.failing:
        return None
    if _is_named_after_its_file(row):
        return Row(group or name, "", "", case)
    is_whole_class = not name or (report.is_surefire and name == group)
    if is_whole_class or (group, name) in failed_suites or grader.is_run_error(f"{group}::{name}"):
        return Row("" if group == name else group, name.strip(), "", replace(case, line=None))
    return None


def _as_test(row: Row) -> Row:
    suite = row.hint
    if not row.group:
        row = Row(suite, row.name, "", row.case)
    elif row.case is not data.PASSED and _is_named_after_its_file(row):
        row = row._replace(name="")  # a script that is its own test
    if row.group == row.name:  # jest-junit and CTest give the name twice
        row = Row("", row.name.strip(), suite, row.case)
    return row


def _is_named_after_its_file(row: Row) -> bool:
    """A name that merely ends as a file's does, such as "works with Next.js", does not count."""
    if not SCRIPT.search(row.name) or " > " in row.name:
        return False
    if row.group and not row.group.endswith(row.name):
        return False
    is_path = " " not in row.name or row.name.startswith("/") or row.group.endswith(f"/{row.name}")
    return is_path or row.name == row.hint or row.case.message == "test failed"  # Node's words for a file


def _worst_of_each(rows: list[Row]) -> list[Row]:
    """pytest gives a test a row for each attempt and one for a bad teardown, and unittest one for each subtest."""
    if len(set(map(hash, map(_GROUP_AND_NAME, rows)))) == len(rows):
        return rows  # No test is repeated, and hashes show that much faster than the loop below.
    worst: dict[tuple[str, str], Row] = {}
    for row in rows:
        earlier = worst.setdefault((row.group, row.name), row)
        if earlier is not row and _BADNESS[row.case.outcome] > _BADNESS[earlier.case.outcome]:
            worst[row.group, row.name] = row
    return list(worst.values())


def _without_repeated_passes(rows: list[Row]) -> list[Row]:
    """When Surefire reruns a class whose teardown failed, it lists the tests that passed once for each run."""
    kept, passed = [], set()
    for row in rows:
        if row not in passed:
            kept.append(row)
        if row.case is data.PASSED:
            passed.add(row)
    return kept


def _without_teardown_rows(rows: list[Row]) -> list[Row]:
    """pytest's second row for a bad teardown is known by its message, even where the suite has been renamed."""
    kept: list[Row] = []
    for row in rows:
        is_teardown = row.case.message.startswith("failed on teardown")
        if not (is_teardown and kept and kept[-1]._replace(case=row.case) == row):
            kept.append(row)
        elif not kept[-1].case.outcome.failing:
            kept[-1] = row
    return kept
