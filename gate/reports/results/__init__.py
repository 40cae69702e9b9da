"""Test and eval results. A format is one module with `recognises` and `read`, and one line in FORMATS."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from gate.model.sheet import Sheet
from gate.reports import data, source
from gate.reports.results.grading import Grader
from gate.reports.source import Source, Unreadable

__all__ = ["FORMATS", "Grader", "read", "read_files", "reports_among"]

# In the order in which they are tried.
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


def read(name: str, folder: Path, grader: Grader, form: str | None = None) -> Sheet:
    """`name` is a file, a folder of files, or - for standard input."""
    if name == source.STDIN:
        return read_files([(name, None)], grader, form)
    path = folder / name
    found = source.files(path)
    if path.is_dir():
        found = reports_among(found, form)
    if not found:
        raise Unreadable(f"{name}: the folder holds no report", "Name the folder that the tool wrote to.")
    return read_files([(str(name / file.relative_to(path)), file) for file in found], grader, form)


def read_files(named: Iterable[tuple[str, Path | None]], grader: Grader, form: str | None = None) -> Sheet:
    sheet = Sheet()
    for name, path in named:
        with source.opened(name, path) as one:
            try:
                _read_into(sheet, one, grader, form)
            except data.Misshapen as problem:
                raise one.refusal(str(problem), f"Mend the file, or run its tool again. {_KNOWN}") from None
            except RecursionError:
                raise one.refusal("it is nested too deeply") from None
    return sheet


def _read_into(sheet: Sheet, one: Source, grader: Grader, form: str | None) -> None:
    if not one.head.strip():
        raise one.refusal("it is empty")
    if form is None:
        by_text = _module("go").recognises(one, None) or not data.is_json(one)
        document = None if by_text else next(data.documents(one))
        form = next((name for name in FORMATS if _module(name).recognises(one, document)), None)
    if form is None:
        raise one.refusal("its format is not known", _KNOWN)
    sheet.formats.add(form)
    _module(form).read(one, sheet, grader)


def _module(form: str) -> Any:
    return import_module(f"{__name__}.{FORMATS[form]}")


def reports_among(files: list[Path], form: str | None) -> list[Path]:
    """Maven writes a summary and a log beside each report."""
    if form == "junit":
        return [file for file in files if file.suffix.lower() == ".xml"]
    xml = {file.with_name(file.stem.removeprefix("TEST-")) for file in files if file.name.startswith("TEST-")}
    beside = (file for file in files if file.suffix == ".txt")
    summaries = {file for file in beside if file.with_name(file.stem.removesuffix("-output")) in xml}
    return [file for file in files if file not in summaries and not file.name.upper().startswith("README")]
