"""Reads the Common Test Report Format."""

import json
from typing import Any

from gate.model.results import Case
from gate.model.sheet import Row, Sheet
from gate.reports import data
from gate.reports.results.grading import Grader
from gate.reports.source import Source


def recognises(source: Source, document: Any) -> bool:
    if data.at(document, "reportFormat") == "CTRF":
        return True
    results = data.at(document, "results")
    return data.is_list(data.at(results, "tests")) and data.at(results, "summary") is not None


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    for document in data.documents(source):
        results = data.at(document, "results")
        rows = [_row(test, grader) for test in data.records(data.at(results, "tests"), "tests")]
        failed = sum(1 for row in rows if row.case.outcome.failing and not row.case.obstacle)
        errors = [_failure(error) for error in data.items(results.get("errors"))]
        if data.at(results, "summary", "failed") and not (failed or errors):
            errors.append(data.failure("The summary counts failures, and no test shows one."))
        sheet.rows += rows
        sheet.errors += [Row("the run", case.message.partition("\n")[0], "", case) for case in errors]
        for key, listed in (("tests", len(rows)), ("failed", failed)):
            declared = data.at(results, "summary", key)
            if declared not in (None, listed):
                sheet.miscounts.append(f"its summary.{key} is {data.text(declared)}, and it lists {listed}")


def _row(test: dict[str, Any], grader: Grader) -> Row:
    file, status = data.text(test.get("filePath")), test.get("status")
    if status == "failed":
        case = _failure(test)
    elif status == "pending":
        case = data.SKIPPED
    else:
        case = grader.value(status)
    variant = [test[key] for key in ("browser", "device", "parameters") if test.get(key)]
    hint = ", ".join(json.dumps(part, sort_keys=True, ensure_ascii=False, default=str) for part in variant)
    return Row(file, _name(test, file), hint, case)


def _name(test: dict[str, Any], file: str) -> str:
    suite, name = test.get("suite"), data.text(test.get("name"))
    if not data.is_list(suite):
        suite = data.text(suite).split(" > ")
    titles = [data.text(title) for title in data.items(suite)]
    # jest's reporter repeats the file in the suite, and the suite in the name.
    if titles and titles[0] and file.replace("\\", "/").endswith(f"/{titles[0]}"):
        titles = titles[1:]
        name = name.removeprefix("".join(f"{title} " for title in titles))
    return " > ".join(filter(None, (*titles, name)))


def _failure(entry: Any) -> Case:
    line = data.line_number(data.at(entry, "line"))
    return data.failure(data.text_at(entry, "message"), data.text_at(entry, "trace"), line)
