"""Findings for the systems that track them from run to run, and need a file and a fingerprint for each."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from gate.model.finding import REMARKS, Finding
from gate.model.report import Report
from gate.render import escape, phrases


@dataclass(frozen=True)
class Alert:
    finding: Finding
    rule: str
    path: str
    line: int
    text: str
    fingerprint: str


def of(report: Report) -> Iterator[Alert]:
    """Blockers first. One without a file is put on a changed one; gate's asides about the run are left out."""
    changed = [file.path for file in report.change.files if file.path in report.change.after] if report.change else []
    fallback = next(iter([*changed, *reversed(report.inputs)]), ".")
    occurrences: Counter[str] = Counter()
    for finding in report.judgement.findings:
        if finding.path or finding.source in REMARKS or finding.stops:
            rule = (
                "/".join(filter(None, (finding.tool or "review", finding.code)))
                if finding.source in REMARKS
                else f"gate/{finding.cell}"
            )
            wording = re.sub(r"\d+", "", finding.message) if finding.source in REMARKS else ""
            key = ascii((rule, finding.path, finding.subject, wording))
            occurrences[key] += 1
            yield Alert(
                finding,
                escape.line(rule),
                finding.path or fallback,
                (finding.path and finding.line) or 1,
                "\n".join(escape.lines(f"{phrases.label(finding)}: {finding.subject}\n{phrases.account(finding)}")),
                hashlib.sha256(f"{key}{occurrences[key]}".encode()).hexdigest()[:32],
            )
