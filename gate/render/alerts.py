"""Findings as alerts, for the systems that track them from run to run and need a file and a fingerprint for each."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from gate.model.finding import DIAGNOSTIC_SOURCES, Finding
from gate.model.report import Report
from gate.render import describe, escape


@dataclass(frozen=True)
class Alert:
    finding: Finding
    rule: str
    path: str
    line: int
    text: str
    fingerprint: str  # it stays the same when the code only moves to another line


def of(report: Report) -> Iterator[Alert]:
    """The report's alerts, blockers first. Warnings about the run that name no file are left out."""
    fallback_path = _fallback_path(report)
    occurrences: Counter[str] = Counter()
    for finding in report.judgement.findings:
        if not (finding.path or finding.source in DIAGNOSTIC_SOURCES or finding.stops):
            continue
        identity = _identity(finding)
        occurrences[identity] += 1
        text = f"{describe.label(finding)}: {finding.subject}\n{describe.in_full(finding)}"
        yield Alert(
            finding=finding,
            rule=escape.line(_rule(finding)),
            path=finding.path or fallback_path,
            line=finding.line if finding.path and finding.line else 1,
            text=escape.text(text),
            fingerprint=hashlib.sha256(f"{identity}{occurrences[identity]}".encode()).hexdigest()[:32],
        )


def _fallback_path(report: Report) -> str:
    """Where to put a finding that has no file: on a changed file, or else on the last file that gate was given."""
    if report.change:
        for file in report.change.files:
            if file.path in report.change.after:
                return file.path
    return report.inputs[-1] if report.inputs else "."


def _rule(finding: Finding) -> str:
    if finding.source not in DIAGNOSTIC_SOURCES:
        return f"gate/{finding.cell}"
    tool = finding.tool or "review"
    return f"{tool}/{finding.code}" if finding.code else tool


def _identity(finding: Finding) -> str:
    """What a fingerprint is made from. A change to this closes and reopens every alert that users have."""
    # Numbers in a message are often line numbers.
    wording = re.sub(r"\d+", "", finding.message) if finding.source in DIAGNOSTIC_SOURCES else ""
    return ascii((_rule(finding), finding.path, finding.subject, wording))
