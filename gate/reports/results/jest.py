"""The JSON report of jest and of vitest."""

from collections import Counter
from typing import Any

from gate.model.results import Case, Outcome
from gate.model.sheet import Sheet
from gate.reports import data
from gate.reports.results.grading import Grader
from gate.reports.source import Source

_IDLE = ("skipped", "pending", "todo", "disabled")
_TOTALS = {"numPassedTests": Outcome.PASSED, "numFailedTests": Outcome.FAILED}


def recognises(source: Source, document: Any) -> bool:
    return data.is_list(data.at(document, "testResults"))


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    for document in data.documents(source):
        errors, counts = len(sheet.errors), Counter[Outcome]()
        for result in data.records(data.at(document, "testResults"), "testResults"):
            file, failed = data.words(result.get("name")), counts[Outcome.FAILED]
            for test in data.records(result.get("assertionResults", []), "assertionResults"):
                titles = [*data.each(test.get("ancestorTitles")), test.get("title")]
                case = _case(test, grader)
                sheet.rows.append((file, " > ".join(map(data.words, titles)), "", case))
                counts[case.outcome] += 1
            said = data.words(result.get("message"))
            hidden = result.get("status") == "failed" and failed == counts[Outcome.FAILED]
            if hidden or "● Test suite failed to run" in said:
                said = said.rpartition("● Test suite failed to run")[2]
                sheet.errors.append((file, "", "", data.failure("", said or "The file failed outside its tests.")))
        quiet = len(sheet.errors) == errors and not counts[Outcome.FAILED]
        if document.get("wasInterrupted") is True:
            sheet.errors.append(("the run", "", "", data.failure("It was interrupted.")))
        elif quiet and counts and document.get("success") is False:
            sheet.errors.append(("the run", "", "", data.failure("It did not succeed, although no test failed.")))
        if document.get("success") is True and not quiet:
            sheet.miscounts.append("it says that it succeeded, and lists a failure")
        for key, rows in {"numTotalTests": counts.total(), **{k: counts[one] for k, one in _TOTALS.items()}}.items():
            if document.get(key, rows) != rows:
                sheet.miscounts.append(f"its {key} is {data.words(document[key])}, and it lists {rows}")


def _case(test: dict[str, Any], grader: Grader) -> Case:
    status = test.get("status")
    if status != "failed":
        return data.SKIPPED if status in _IDLE else grader.value(status)
    message, _, stack = data.words(data.first(test.get("failureMessages"))).partition("\n    at ")
    return data.failure(message, stack and f"    at {stack}", data.line_number(data.at(test, "location", "line")))
