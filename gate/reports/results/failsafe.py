"""Reads the summary of Maven's integration tests, which is the only file to say that their JVM crashed or timed out."""

import re
from xml.etree import ElementTree

from gate.model.sheet import Row, Sheet
from gate.reports import data
from gate.reports.source import Source

_ROOT = re.compile(r"\s*(<\?xml[^>]*>\s*)?<failsafe-summary\b")


def is_summary(source: Source) -> bool:
    return bool(_ROOT.match(source.head))


def read(source: Source, sheet: Sheet) -> None:
    """The tests themselves are in the TEST-*.xml files, whose names sort before the summary's."""
    with source.open() as file:
        try:
            summary = ElementTree.fromstring(file.read().strip())
        except ElementTree.ParseError as error:
            raise data.Malformed(f"not valid XML: {error}") from None
    problem = summary.findtext("failureMessage", "").strip()
    counts_failures = any(summary.findtext(tag, "").strip() not in ("", "0") for tag in ("failures", "errors"))
    if summary.get("timeout") == "true":
        problem = "The integration tests reached their time limit."
    elif counts_failures and not problem and not sheet.shows_failure:
        problem = "The summary counts failures, and no test shows one."
    if problem:
        sheet.errors.append(Row("failsafe", "", "", data.failure("", problem)))
