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
_YAML = re.compile(r"(\s*(#.*|%.*|---.*)\n)*\s*(-\s+\{?\s*\w+:|-\s*\n|\[\s*\{|\{|\w+:(\s|$))")
_VET_OBJECT = re.compile(r'^\{(\}$|\n\t")', re.MULTILINE)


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
        asked = {name: one for name, one in words.formats.items() if form is None or form in (name, one.tool)}
        remarks, seen, partial = lines.read(source, asked)
        if form is None and seen == {"go-vet"} and _VET_OBJECT.search(source.head):
            form = "go-vet-json"
        elif seen or form or not _OBJECT.search(source.head):
            return Listing(remarks, frozenset(seen), partial) if seen else None
    first, documents = data.peeked(_documents(source))
    form = form or _recognised(first, source)
    if form is None:
        return None
    remarks = list(_module(form).read(documents))
    # After an error, cargo does not check the crates that depend on that one.
    partial = form == "cargo-json" and any(one.severity.startswith("error") for one in remarks)
    if form == "go-vet-json" and "go-vet" in words.formats:  # it reports a package that does not compile as text
        unbuilt, _, partial = lines.read(source, {"go-vet": words.formats["go-vet"]})
        remarks += unbuilt
    return Listing(remarks, frozenset([form]), partial)


def _recognised(first: Any, source: Source) -> str | None:
    if first != {}:
        return next((name for name in STRUCTURED if _module(name).recognises(first)), None)
    # go vet prints {} for each package that is clean. With nothing after it, that could be anything.
    documents = list(_documents(source))
    is_vet = all(one == {} or _module("go-vet-json").recognises(one) for one in documents)
    return "go-vet-json" if is_vet and (len(documents) > 1 or re.search(r"^(#|vet:) ", source.head, re.M)) else None


def _is_structured(source: Source) -> bool:
    is_yaml = _YAML.match(source.head[:4096]) and not re.match(r"(warning|error|note|info|hint): \S", source.head)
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
