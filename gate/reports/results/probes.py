"""Plain probes: a mapping of id to result, or records with an id, in JSON, JSON Lines or YAML."""

import re
import unicodedata
from typing import Any

from gate.model.sheet import Sheet
from gate.reports import data
from gate.reports.json_stream import Repeats
from gate.reports.results.grading import Grader
from gate.reports.source import Source

_YAML = re.compile(r"(\s*(#.*|%.*|---.*)\n)*\s*([-{\[?]|[^\n]+:(\s|$))")


def recognises(source: Source, document: Any) -> bool:
    return document is not None or bool(_YAML.match(source.head[:4096]))


def read(source: Source, sheet: Sheet, grader: Grader) -> None:
    number = 0
    for document in data.documents(source):
        if isinstance(document, dict) and not _is_record(document, grader):
            inner = next((value for key, value in document.items() if key.strip().lower() == "results"), None)
            document = inner if isinstance(inner, dict) or data.is_list(inner) else document
            if isinstance(document, Repeats):
                raise data.Misshapen(f"the id {document.key!r} comes twice")
            if isinstance(document, dict):
                for name, value in document.items():
                    _add(sheet, name, None, value, grader)
                continue
        for record in [document] if isinstance(document, dict) else data.records(document, "results"):
            add_record(sheet, record, f"record {(number := number + 1)}", grader)


def add_record(sheet: Sheet, record: dict[str, Any], where: str, grader: Grader) -> None:
    record = data.folded(record)
    name = next(filter(None, (data.words(record.get(key)).strip() for key in grader.words.ids)), None)
    if name is None:
        raise data.Misshapen(f"{where} has no {' or '.join(grader.words.ids)}")
    trial = next(filter(None, (data.words(record.get(key)).strip() for key in grader.words.trials)), None)
    _add(sheet, name, trial, record, grader)


def _add(sheet: Sheet, name: str, trial: str | None, value: Any, grader: Grader) -> None:
    name = unicodedata.normalize("NFC", name.strip())
    seen = sheet.probes.setdefault(name, set())
    if seen and (trial is None or trial in seen or None in seen):
        raise data.Misshapen(f"the id {name!r} comes twice, without distinct `trial` values")
    seen.add(trial)
    (sheet.rows if trial is None else sheet.trials).append(("", name, "", grader.grade(value)))


def _is_record(document: dict[str, Any], grader: Grader) -> bool:
    """As opposed to a mapping in which one probe happens to be called `id` or `name`."""
    record = {key.strip().lower(): value for key, value in document.items()}
    name = next(filter(None, (data.words(record.get(key)) for key in grader.words.ids)), "").strip().lower()
    wraps = isinstance(record.get("results"), dict) or data.is_list(record.get("results"))
    has_result = not record.keys().isdisjoint((*grader.words.keys, *grader.words.scores))
    is_result = name in (*grader.words.pass_, *grader.words.fail, *grader.words.skip)
    return bool(name) and has_result and not (wraps or is_result)
