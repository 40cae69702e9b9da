"""Reads test and eval results. A format is one module with `recognises` and `read`, and one line in FORMATS."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from gate.model.sheet import Sheet
from gate.reports import data, source
from gate.reports.results.folders import reports_among
from gate.reports.results.grading import Grader
from gate.reports.source import Source, Unreadable

__all__ = ["FORMATS", "Grader", "read", "read_files", "reports_among"]

# Each format's name and its module, in the order in which they are tried.
FORMATS = {
    "junit": "junit",
    "go": "go",
    "jest": "jest",
    "vitest": "jest",
    "ctrf": "ctrf",
    "inspect": "inspect_ai",
    "promptfoo": "promptfoo",
    "csv": "table",
    "cargo": "cargo",
    "tap": "tap",
    "probes": "probes",
}
_KNOWN = f"gate reads {', '.join(FORMATS)}; --input-format forces one."


class Format(Protocol):
    """What the module of a format provides."""

    def recognises(self, source: Source, document: Any) -> bool:
        """`document` is the file's first JSON value, or None if the file is not JSON."""

    def read(self, source: Source, sheet: Sheet, grader: Grader) -> None:
        """Add the file's results to `sheet`, or raise data.Malformed."""


def read(name: str, folder: Path, grader: Grader, form: str | None = None) -> Sheet:
    """`name` is a file, a folder of files, or - for standard input."""
    if name == source.STDIN:
        return read_files([(name, None)], grader, form)
    path = folder / name
    files = source.files(path)
    if path.is_dir():
        files = reports_among(files, grader.words, form)
    if not files:
        raise Unreadable(f"{name}: the folder holds no report", "Name the folder that the tool wrote to.")
    return read_files([(str(name / file.relative_to(path)), file) for file in files], grader, form)


def read_files(named: Iterable[tuple[str, Path | None]], grader: Grader, form: str | None = None) -> Sheet:
    """Read several files into one sheet. Each comes with the name that messages use for it."""
    sheet = Sheet()
    for name, path in named:
        with source.opened(name, path) as report:
            try:
                _read_into(sheet, report, grader, form)
            except data.Malformed as problem:
                raise report.refusal(str(problem), f"Fix the file, or run its tool again. {_KNOWN}") from None
            except RecursionError:
                raise report.refusal("it is nested too deeply") from None
    return sheet


def _read_into(sheet: Sheet, report: Source, grader: Grader, form: str | None) -> None:
    if not report.head.strip():
        raise report.refusal("it is empty")
    form = form or _recognise(report, grader)
    sheet.formats.add(form)
    _format(form).read(report, sheet, grader)


def _recognise(report: Source, grader: Grader) -> str:
    # Go's events may have plain text between them, so they cannot be parsed as other JSON is.
    is_json = data.is_json(report) and not _format("go").recognises(report, None)
    document = next(data.documents(report)) if is_json else None
    for name in FORMATS:
        if _format(name).recognises(report, document):
            return name
    from gate.reports.results import table

    if table.looks_like_a_table(report, grader.words):
        return "csv"  # its reader knows the configured id columns, and says what the header lacks
    raise report.refusal("its format is not known", _KNOWN)


def _format(name: str) -> Format:
    return cast(Format, import_module(f"{__name__}.{FORMATS[name]}"))
