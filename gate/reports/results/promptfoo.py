"""Reads promptfoo's JSON and JSON Lines output.

A row's own ids and indexes shift when a provider, a prompt or a test is added, so a case is named by its content.
Prompts are numbered within each provider, and engine/prompts.py pairs those numbers with the other side's.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from gate.ledger.cache import digest
from gate.model.sheet import HINT_SEPARATOR, Prompt, Row, Sheet, with_prompt_number
from gate.reports import data
from gate.reports.results.grading import Grader
from gate.reports.source import Source

_LONGEST_NAME = 120


class _Column(NamedTuple):
    """promptfoo's table has one column for each pair of a provider and a prompt."""

    position: int
    provider: str
    prompt: str


def recognises(source: Source, document: Any) -> bool:
    summary = _summary(document)
    rows = data.at(summary, "results")
    if data.at(data.first(rows) or document, "promptIdx") is not None:
        return True
    return data.is_list(rows) and data.at(summary, "stats") is not None and data.at(summary, "version") is not None


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    found: list[tuple[_Column, Row]] = []
    settings: dict[str, list[str]] = {}
    for document in data.documents(source):
        settings = settings or _provider_settings(document)
        results = data.at(_summary(document), "results")
        if results is None:  # in JSON Lines, each document is one result
            results = [document]
        for result in data.records(results, "results"):
            column = _column(result)
            found.append((column, _row(result, column.provider, grader)))
    numbers = _number_prompts({column for column, _ in found}, settings, sheet)
    for column, row in found:
        sheet.trials.append(row._replace(name=with_prompt_number(row.name, numbers[column])))
        sheet.models.add(column.provider)


def _summary(document: Any) -> Any:
    """The output file wraps the summary that promptfoo's library returns."""
    return document["results"] if data.at(document, "results", "results") is not None else document


def _provider_name(provider: Any) -> str:
    return data.text_at(provider, "label") or data.text_at(provider, "id") or data.text(provider)


def _provider_settings(document: Any) -> dict[str, list[str]]:
    """Providers that have no label may share a name, and differ only in their settings."""
    settings: dict[str, list[str]] = {}
    for provider in data.items(data.at(document, "config", "providers")):
        settings.setdefault(_provider_name(provider), []).append(digest(_as_json(data.at(provider, "config"))))
    return settings


def _column(result: dict[str, Any]) -> _Column:
    position = re.match(r"\d{1,9}", data.text(result.get("promptIdx")))
    label = data.text_at(result, "prompt", "label")[: data.LONGEST]
    prompt = f"{label} {data.text(result.get('promptId'))}".strip()
    return _Column(int(position[0]) if position else 0, _provider_name(result.get("provider")), prompt)


def _number_prompts(columns: Iterable[_Column], settings: dict[str, list[str]], sheet: Sheet) -> dict[_Column, int]:
    """Add each column's prompt to its provider's list in the sheet, and return its place in that list."""
    numbers = {}
    namesakes = Counter[tuple[str, str]]()
    copies = Counter[tuple[str, str, str]]()
    for column in sorted(columns):
        # A prompt's second column under one provider's name belongs to the second provider of that name.
        candidates = settings.get(column.provider, [""])
        own_settings = candidates[min(namesakes[column.provider, column.prompt], len(candidates) - 1)]
        namesakes[column.provider, column.prompt] += 1
        prompt = Prompt(column.prompt, own_settings, copies[column.provider, column.prompt, own_settings])
        copies[column.provider, column.prompt, own_settings] += 1
        known = sheet.prompts.setdefault(column.provider, [])
        if prompt not in known:
            known.append(prompt)
        numbers[column] = known.index(prompt)
    return numbers


def _row(result: dict[str, Any], provider: str, grader: Grader) -> Row:
    """Rows that are alike in every way are repeats. Tests that differ only in variables or assertions are distinct."""
    variables = _variables(result)
    description = data.text_at(result, "testCase", "description") or data.text(result.get("description"))
    assertions = digest(_as_json(data.at(result, "testCase", "assert")))
    hint = HINT_SEPARATOR.join([variables if description else "", f"asserting {assertions[:8]}"])
    case = grader.value(result.get("success"))
    if case.outcome.failing and not case.obstacle:
        case = data.failure(data.text(result.get("error")) or data.text_at(result, "gradingResult", "reason"))
    return Row(provider, description or variables or "test", hint, case)


def _variables(result: dict[str, Any]) -> str:
    """Spell the test's variables, without those that promptfoo adds."""
    stated = data.at(result, "testCase", "vars") or result.get("vars")
    if not isinstance(stated, dict):
        return ""
    own = {key: value for key, value in stated.items() if not key.startswith("__")}
    spelt = _as_json(own) if own else ""
    if len(spelt) > _LONGEST_NAME:
        return f"{spelt[:_LONGEST_NAME]}... {digest(spelt)[:8]}"
    return spelt


def _as_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=list)
