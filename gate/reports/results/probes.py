"""Reads plain probes: a mapping of id to result, or records with an id, in JSON, JSON Lines or YAML."""

import re
import unicodedata
from typing import Any

from gate.model.config import ResultWords
from gate.model.sheet import Row, Sheet
from gate.reports import data
from gate.reports.json_stream import WithRepeatedKey
from gate.reports.results.grading import Grader
from gate.reports.source import Source

# After any comments, directives and document markers comes a list, a flow collection or `key:`.
_YAML_START = re.compile(r"(\s*(#.*|%.*|---.*)\n)*\s*([-{\[?]|[^\n]+:(\s|$))")


def recognises(source: Source, document: Any) -> bool:
    return document is not None or bool(_YAML_START.match(source.head[:4096]))


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    number = 0
    for document in data.documents(source):
        if isinstance(document, dict):
            document = [document] if _is_record(document, grader.words) else _unwrapped(document)
        if isinstance(document, WithRepeatedKey):
            raise data.Malformed(f"the id {document.key!r} comes twice")
        if isinstance(document, dict):
            for name, value in document.items():
                _add(sheet, name, None, value, grader)
        else:
            for record in data.records(document, "results"):
                number += 1
                add_record(sheet, record, f"record {number}", grader)


def add_record(sheet: Sheet, record: dict[str, Any], where: str, grader: Grader) -> None:
    """`where` names the record in an error."""
    record = data.with_lowercase_keys(record)
    name = data.first_text(record, grader.words.ids)
    if not name:
        raise data.Malformed(f"{where} has no {' or '.join(grader.words.ids)}")
    trial = data.first_text(record, grader.words.trials) or None
    _add(sheet, name, trial, record, grader)


def _add(sheet: Sheet, name: str, trial: str | None, value: Any, grader: Grader) -> None:
    name = unicodedata.normalize("NFC", name.strip())
    earlier_trials = sheet.probes.setdefault(name, set())
    if earlier_trials and (trial is None or trial in earlier_trials or None in earlier_trials):
        raise data.Malformed(f"the id {name!r} comes twice, without distinct `trial` values")
    earlier_trials.add(trial)
    row = Row("", name, "", grader.grade(value))
    if trial is None:
        sheet.rows.append(row)
    else:
        sheet.trials.append(row)


def _unwrapped(document: dict[str, Any]) -> Any:
    """Return the list or mapping under `results`, or else the document itself."""
    inner = next((value for key, value in document.items() if key.strip().lower() == "results"), None)
    return inner if isinstance(inner, dict) or data.is_list(inner) else document


def _is_record(document: dict[str, Any], words: ResultWords) -> bool:
    """Tell one probe's record from a mapping in which a probe happens to be called `id` or `name`."""
    if _unwrapped(document) is not document:
        return False
    record = {key.strip().lower(): value for key, value in document.items()}
    name = data.first_text(record, words.ids).lower()
    has_result = any(key in record for key in (*words.keys, *words.scores))
    name_is_a_result = name in (*words.pass_, *words.fail, *words.skip)
    return bool(name) and has_result and not name_is_a_result
