"""Reads the findings of reviewers and linters. A structured format is one module and one line in STRUCTURED."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from itertools import chain, islice
from typing import Any, Protocol, cast

from gate.model.config import FindingWords
from gate.model.diagnostic import Diagnostic
from gate.reports import data, json_stream
from gate.reports.findings import lines
from gate.reports.source import Source

# Each format's name and its module, in the order in which they are tried. Line-oriented formats are patterns in rules/.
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
_JSON_OBJECT = re.compile(r'^\{\s*["}]', re.MULTILINE)
_GO_VET_OBJECT = re.compile(r'^\{(\}$|\n\t")', re.MULTILINE)
_GO_VET_TEXT = re.compile(r"^(#|vet:) ", re.MULTILINE)
_CARGO_OR_GO_VET_OBJECT = re.compile(r'^\{("reason"|\s*\}|\n\t")', re.MULTILINE)
_YAML_START = re.compile(r"(\s*(#.*|%.*|---.*)\n)*\s*(-\s+\{?\s*\w+:|-\s*\n|\[\s*\{|\{|\w+:(\s|$))")
_YAML_LIST = re.compile(r"^\s*(-\s|\{?\s*findings:|\[)", re.MULTILINE | re.IGNORECASE)
_COMPILER_MESSAGE = re.compile(r"(warning|error|note|info|hint): \S")  # it would also pass for YAML


class Format(Protocol):
    """What the module of a structured format provides."""

    def recognises(self, document: Any) -> bool:
        """`document` is the file's first top-level value."""

    def read(self, documents: Iterator[Any]) -> Iterator[Diagnostic]:
        """Yield the findings, or raise data.Malformed."""


@dataclass(frozen=True)
class Listing:
    diagnostics: list[Diagnostic]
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
        listing = _read(source, words, form)
    except data.Malformed as problem:
        raise source.refusal(str(problem), f"Fix the file, or run its tool again. {known}") from None
    except RecursionError:
        raise source.refusal("it is nested too deeply") from None
    if listing is None:
        raise source.refusal("its format is not known" if form is None else f"it has no line of {form}", known)
    return listing


def is_silent(form: str, words: FindingWords) -> bool:
    """Whether a clean run of this tool prints nothing."""
    return form == "mypy-json" or (form in words.formats and not words.formats[form].clean)


def _read(source: Source, words: FindingWords, form: str | None) -> Listing | None:
    if form in STRUCTURED or (form is None and _is_structured(source)):
        return _read_structured(source, words, form)
    wanted = {name: patterns for name, patterns in words.formats.items() if form in (None, name, patterns.tool)}
    log = lines.read(source, wanted)
    if form is None:  # JSON may follow some lines of text
        if log.formats == {"go-vet"} and _GO_VET_OBJECT.search(source.head):
            return _read_structured(source, words, "go-vet-json")
        if not log.formats and _JSON_OBJECT.search(source.head):
            return _read_structured(source, words, None)
    return Listing(log.diagnostics, frozenset(log.formats), log.partial) if log.formats else None


def _read_structured(source: Source, words: FindingWords, form: str | None) -> Listing | None:
    documents = _documents(source)
    start = list(islice(documents, 1))
    form = form or _recognise(data.first(start), source)
    if form is None:
        return None
    diagnostics = list(_format(form).read(chain(start, documents)))
    # After an error, cargo does not check the crates that depend on that one.
    partial = form == "cargo-json" and any(diagnostic.severity.startswith("error") for diagnostic in diagnostics)
    if form == "go-vet-json" and "go-vet" in words.formats:  # it reports a package that does not compile as text
        log = lines.read(source, {"go-vet": words.formats["go-vet"]})
        diagnostics += log.diagnostics
        partial = log.partial
    return Listing(diagnostics, frozenset([form]), partial)


def _recognise(first: Any, source: Source) -> str | None:
    if first != {}:
        return next((name for name in STRUCTURED if _format(name).recognises(first)), None)
    # go vet prints {} for each package that is clean. With nothing after it, that could be anything.
    documents = list(_documents(source))
    could_be_vet = all(document == {} or _format("go-vet-json").recognises(document) for document in documents)
    if could_be_vet and (len(documents) > 1 or _GO_VET_TEXT.search(source.head)):
        return "go-vet-json"
    return None


def _is_structured(source: Source) -> bool:
    if data.is_json(source):
        return True
    starts_as_yaml = _YAML_START.match(source.head[:4096]) and not _COMPILER_MESSAGE.match(source.head)
    return bool(starts_as_yaml and _YAML_LIST.search(source.head))


def _documents(source: Source) -> Iterator[Any]:
    """cargo and go vet mix their progress with their JSON."""
    if not source.head.lstrip().startswith("[") and _CARGO_OR_GO_VET_OBJECT.search(source.head):
        return json_stream.documents(source, noise=True)
    return data.documents(source)


def _format(name: str) -> Format:
    return cast(Format, import_module(f"{__name__}.{STRUCTURED[name]}"))
