"""Reads the JSON report of jest and of vitest."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from gate.model.results import Case, Outcome
from gate.model.sheet import Row, Sheet
from gate.reports import data
from gate.reports.results.grading import Grader
from gate.reports.source import Source

_NOT_RUN = ("skipped", "pending", "todo", "disabled")
_SUITE_FAILED = "● Test suite failed to run"


def recognises(source: Source, document: Any) -> bool:
    return data.is_list(data.at(document, "testResults"))


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    for document in data.documents(source):
        errors: list[Row] = []
        counts = Counter[Outcome]()
        for result in data.records(data.at(document, "testResults"), "testResults"):
            file = data.text(result.get("name"))
            tests = data.records(result.get("assertionResults", []), "assertionResults")
            rows = [Row(file, _name(test), "", _case(test, grader)) for test in tests]
            sheet.rows += rows
            counts.update(row.case.outcome for row in rows)
            if error := _file_error(result, rows):
                errors.append(Row(file, "", "", error))
        lists_a_failure = bool(errors or counts[Outcome.FAILED])
        if document.get("wasInterrupted") is True:
            errors.append(Row("the run", "", "", data.failure("It was interrupted.")))
        elif document.get("success") is False and counts and not lists_a_failure:
            errors.append(Row("the run", "", "", data.failure("It did not succeed, although no test failed.")))
        sheet.errors += errors
        if document.get("success") is True and lists_a_failure:
            sheet.miscounts.append("it says that it succeeded, and lists a failure")
        sheet.miscounts += _miscounts(document, counts)


def _name(test: dict[str, Any]) -> str:
    titles = [*data.items(test.get("ancestorTitles")), test.get("title")]
    return " > ".join(data.text(title) for title in titles)


def _case(test: dict[str, Any], grader: Grader) -> Case:
    status = test.get("status")
    if status in _NOT_RUN:
        return data.SKIPPED
    if status != "failed":
        return grader.value(status)
    message, _, stack = data.text(data.first(test.get("failureMessages"))).partition("\n    at ")
    line = data.line_number(data.at(test, "location", "line"))
    return data.failure(message, f"    at {stack}" if stack else "", line)


def _file_error(result: dict[str, Any], rows: list[Row]) -> Case | None:
    """Return the failure of a file that did not load, or whose hook threw."""
    message = data.text(result.get("message"))
    is_unexplained = result.get("status") == "failed" and not any(row.case.outcome is Outcome.FAILED for row in rows)
    if not is_unexplained and _SUITE_FAILED not in message:
        return None
    return data.failure("", message.rpartition(_SUITE_FAILED)[2] or "The file failed outside its tests.")


def _miscounts(document: dict[str, Any], counts: Counter[Outcome]) -> Iterator[str]:
    totals = {
        "numTotalTests": counts.total(),
        "numPassedTests": counts[Outcome.PASSED],
        "numFailedTests": counts[Outcome.FAILED],
    }
    for key, listed in totals.items():
        if document.get(key, listed) != listed:
            yield f"its {key} is {data.text(document[key])}, and it lists {listed}"
