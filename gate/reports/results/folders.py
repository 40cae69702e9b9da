"""Tells the reports in a folder from the other files that a build leaves there."""

from collections.abc import Collection
from pathlib import Path

from gate.model.config import ResultWords

_JAVA_PREFIX = "TEST-"  # Maven, Gradle and Ant write TEST-<class>.xml


def reports_among(files: list[Path], words: ResultWords, form: str | None) -> list[Path]:
    """Leave out only what is known to hold no results, so that a damaged report is refused and never passed over."""
    java_reports = {file for file in files if file.name.startswith(_JAVA_PREFIX) and file.suffix == ".xml"}
    java_folders = {file.parent for file in java_reports}

    def is_report(file: Path) -> bool:
        if form == "junit" and file.suffix.lower() != ".xml":
            return False
        if f"{file.parent.name}/{file.name}" in words.not_reports or _is_class_summary(file, java_reports):
            return False
        above = (folder for folder in file.parents if folder in java_folders)
        return not any(file.relative_to(folder).as_posix() in words.beside_java_reports for folder in above)

    return [file for file in files if is_report(file)]


def _is_class_summary(file: Path, java_reports: Collection[Path]) -> bool:
    """Maven writes <class>.txt beside each report, and Ant writes TEST-<class>.txt."""
    java_class = file.stem.removeprefix(_JAVA_PREFIX).partition("$")[0]
    return file.suffix == ".txt" and file.with_name(f"{_JAVA_PREFIX}{java_class}.xml") in java_reports
