"""Findings of reviewers and linters. A structured format is one module and one line in STRUCTURED."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from gate.model.config import FindingWords
from gate.model.remark import Remark
from gate.reports import data, json_stream
from gate.reports.findings import lines
from gate.reports.source import Source

# In the order in which they are tried. Line-oriented formats are patterns in rules/.
STRUCTURED = {
    "sarif": "sarif",
    "rdjson": "rdjson",
    "ruff-json": "ruff",
    "mypy-json": "mypy",
    "eslint-json": "eslint",
    "cargo-json": "cargo",
    "go-vet-json": "go_vet",
    "gate": "own",
}
_OBJECT = re.compile(r'^\{\s*["}]', re.MULTILINE)


@dataclass(frozen=True)
class Listing:
    remarks: list[Remark]
    formats: frozenset[str]
    partial: bool = False  # the tool says that it stopped early


def formats(words: FindingWords) -> list[str]:
    return [*STRUCTURED, *words.formats]


def read(source: Source, words: FindingWords, form: str | None = None, may_be_empty: bool = False) -> Listing:
    known = f"gate reads {', '.join(formats(words))}. Add a tool under findings.formats in gate.yaml."
    if not source.head.strip():
        if may_be_empty or (form and is_silent(form, words)):
            return Listing([], frozenset())
        remedy = "A review with no findings is []. For a tool that prints nothing when clean, give --input-format."
        raise source.refusal("it is empty", remedy)
    try:
        found = _read(source, words, form)
    except data.Misshapen as problem:
        raise source.refusal(str(problem), f"Mend the file, or run its tool again. {known}") from None
    except RecursionError:
        raise source.refusal("it is nested too deeply") from None
    if found is None:
        raise source.refusal("its format is not known" if form is None else f"it has no line of {form}", known)
    return found


def is_silent(form: str, words: FindingWords) -> bool:
    """Whether a clean run of this tool prints nothing."""
    return form == "mypy-json" or (form in words.formats and not words.formats[form].clean)


def _read(source: Source, words: FindingWords, form: str | None) -> Listing | None:
    if form not in STRUCTURED and not (form is None and _is_structured(source)):
        remarks, seen, partial = lines.read(source, {form: words.formats[form]} if form else words.formats)
        if seen or form or not _OBJECT.search(source.head):
            return Listing(remarks, frozenset(seen), partial) if seen else None
    first, documents = data.peeked(_documents(source))
    form = form or next((name for name in STRUCTURED if _module(name).recognises(first)), None)
    return Listing(list(_module(form).read(documents)), frozenset([form])) if form else None


def _is_structured(source: Source) -> bool:
    is_yaml = re.match(r"(\s*(#.*|%.*|---.*)\n)*\s*(-\s+\{?\s*\w+:|-\s*\n|\[\s*\{|\{|\w+:(\s|$))", source.head[:4096])
    has_list = re.search(r"^\s*(-\s|\{?\s*findings:|\[)", source.head, re.MULTILINE | re.IGNORECASE)
    return data.is_json(source) or bool(is_yaml and has_list)


def _documents(source: Source) -> Iterator[Any]:
    """cargo and go vet mix their progress with their JSON."""
    mixed = not source.head.lstrip().startswith("[") and re.search(
        r'^\{("reason"|\s*\}|\n\t")', source.head, re.MULTILINE
    )
    return json_stream.documents(source, noise=True) if mixed else data.documents(source)


def _module(form: str) -> Any:
    return import_module(f"{__name__}.{STRUCTURED[form]}")
