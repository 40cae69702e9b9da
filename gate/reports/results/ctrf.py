"""The Common Test Report Format."""

import json
from typing import Any

from gate.model.results import Case
from gate.model.sheet import Sheet
from gate.reports import data
from gate.reports.results.grading import Grader
from gate.reports.source import Source


def recognises(source: Source, document: Any) -> bool:
    return data.at(document, "reportFormat") == "CTRF" or (
        data.is_list(data.at(document, "results", "tests")) and data.at(document, "results", "summary") is not None
    )


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    for document in data.documents(source):
        results, before = data.at(document, "results"), len(sheet.rows)
        for test in data.records(data.at(results, "tests"), "tests"):
            file, status = data.words(test.get("filePath")), test.get("status")
            if status == "failed":
                case = _failure(test)
            else:
                case = data.SKIPPED if status == "pending" else grader.value(status)
            variant = [test[key] for key in ("browser", "device", "parameters") if test.get(key)]
            hint = json.dumps(variant, sort_keys=True, ensure_ascii=False, default=str)[1:-1]
            sheet.rows.append((file, _name(test, file), hint, case))
        errors = [_failure(error) for error in data.each(results.get("errors"))]
        rows = sheet.rows[before:]
        failed = sum(row[3].outcome.failing and not row[3].obstacle for row in rows)
        if data.at(results, "summary", "failed") and not (failed or errors):
            errors.append(data.failure("The summary counts failures, and no test shows one."))
        sheet.errors += [("the run", case.message.partition("\n")[0], "", case) for case in errors]
        for key, listed in (("tests", len(rows)), ("failed", failed)):
            if (declared := data.at(results, "summary", key)) not in (None, listed):
                sheet.miscounts.append(f"its summary.{key} is {data.words(declared)}, and it lists {listed}")


def _name(test: dict[str, Any], file: str) -> str:
    suite, name = test.get("suite"), data.words(test.get("name"))
    titles = [data.words(one) for one in data.each(suite)] if data.is_list(suite) else data.words(suite).split(" > ")
    # jest's reporter repeats the file in the suite, and the suite in the name.
    if titles and titles[0] and file.replace("\\", "/").endswith(f"/{titles[0]}"):
        titles = titles[1:]
        name = name.removeprefix("".join(f"{title} " for title in titles))
    return " > ".join(filter(None, (*titles, name)))


def _failure(entry: Any) -> Case:
    message, trace = (data.words(data.at(entry, key)) for key in ("message", "trace"))
    return data.failure(message, trace, data.line_number(data.at(entry, "line")))
