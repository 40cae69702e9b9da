"""promptfoo's JSON and JSON Lines output. A row's own ids and indexes shift, so a case is named by its content."""

import json
from typing import Any

from gate.ledger.cache import digest
from gate.model.sheet import Row, Sheet
from gate.reports import data
from gate.reports.results.grading import Grader
from gate.reports.source import Source

_LONGEST_NAME = 120


def recognises(source: Source, document: Any) -> bool:
    summary = data.at(document, "results") if data.at(document, "results", "results") is not None else document
    row = data.first(data.at(summary, "results")) or document
    is_summary = data.is_list(data.at(summary, "results")) and data.at(summary, "stats") is not None
    return data.at(row, "promptIdx") is not None or (is_summary and data.at(summary, "version") is not None)


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    found: list[tuple[Row, str]] = []
    for document in data.documents(source):
        rows = data.at(document, "results", "results")
        rows = data.at(document, "results") if rows is None else rows
        found += [_row(row, grader) for row in data.records([document] if rows is None else rows, "results")]
    # Rows that are alike in every way are repeats. Tests that differ only in their assertions are distinct.
    checks: dict[tuple[str, ...], set[str]] = {}
    for row, assertions in found:
        checks.setdefault(row[:3], set()).add(assertions)
    for (group, name, hint, case), assertions in found:
        told_apart = f"{hint} asserting {assertions[:8]}".strip() if len(checks[group, name, hint]) > 1 else hint
        sheet.trials.append((group, name, told_apart, case))
        sheet.models.add(group)


def _row(row: dict[str, Any], grader: Grader) -> tuple[Row, str]:
    provider = data.words(data.at(row, "provider", "label")) or data.words(data.at(row, "provider", "id"))
    stated = data.at(row, "testCase", "vars") or row.get("vars")
    own = {key: value for key, value in stated.items() if not key.startswith("__")} if isinstance(stated, dict) else {}
    variables = _spelt(own) if own else ""
    if len(variables) > _LONGEST_NAME:
        variables = f"{variables[:_LONGEST_NAME]}... {digest(variables)[:8]}"
    description = data.words(data.at(row, "testCase", "description")) or data.words(row.get("description"))
    prompt = row.get("promptIdx")
    name = (description or variables or "test") + (f" (prompt {data.words(prompt)})" if prompt else "")
    case = grader.value(row.get("success"))
    if case.outcome.failing and not case.obstacle:
        case = data.failure(data.words(row.get("error")) or data.words(data.at(row, "gradingResult", "reason")))
    assertions = digest(_spelt(data.at(row, "testCase", "assert")))
    return (provider, name, variables if description else "", case), assertions


def _spelt(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=list)
