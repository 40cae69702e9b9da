"""Reviewers' and linters' remarks as findings: their class, and whether a baseline had them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from gate.model.config import FindingWords
from gate.model.finding import REMARKS, Cell, Class, Finding, Severity, Source
from gate.model.remark import Remark

Key = tuple[str, ...]
ChangedLine = Callable[[str, int, int], int | None]  # the first line of a span of a file that the change touches


@dataclass(frozen=True)
class Compared:
    findings: list[Finding]
    fixed: list[Finding]


def findings(remarks: Iterable[Remark], words: FindingWords, changed_line: ChangedLine) -> list[Finding]:
    return [_finding(one, words, changed_line) for one in remarks if one.status.lower() not in words.closed]


def compare(
    before: Sequence[Finding], after: Sequence[Finding], words: FindingWords, renames: Mapping[str, str]
) -> Compared:
    """As multisets. Of equal findings, those outside the diff and on their old lines are the likeliest to be old."""
    old = [key(one.but(path=renames[one.path]) if one.path and one.path in renames else one, words) for one in before]
    new = [key(one, words) for one in after]
    left, places = Counter(old), {(one, finding.line) for one, finding in zip(old, before, strict=True)}
    compared = list(after)
    for at in sorted(range(len(after)), key=lambda at: (after[at].in_diff, (new[at], after[at].line) not in places)):
        compared[at] = _against_a_baseline(after[at], is_new=left[new[at]] <= 0)
        left[new[at]] -= 1
    fixed = []
    for one, finding in zip(old, before, strict=True):
        if left[one] > 0:
            left[one] -= 1
            fixed.append(finding)
    return Compared(compared, fixed)


def key(finding: Finding, words: FindingWords) -> Key:
    """What stays the same when a finding only moves."""
    if finding.source not in REMARKS:
        return finding.source, finding.subject
    text = finding.message if finding.source is Source.LINT else finding.subject
    for pattern in words.volatile.values():
        text = re.sub(pattern, "", text)
    return finding.tool or "", finding.code or "", finding.path or "", " ".join(text.split())


def _finding(remark: Remark, words: FindingWords, changed_line: ChangedLine) -> Finding:
    class_ = words.classes.get(remark.class_.strip().lower())
    touched = changed_line(remark.path, remark.line or 0, remark.last_line or remark.line or 0) if remark.path else None
    finding = Finding(
        Source.LINT if remark.tool else Source.REVIEW,
        Cell.REPORTED,
        remark.title or " ".join(filter(None, (remark.tool, remark.code))),
        remark.message,
        class_ or Class.OBSERVATION,
        words.severities.get(remark.severity.strip().lower(), Severity.HIGH),
        class_stated=class_ is not None,
        severity_stated=bool(remark.severity.strip()),
        in_diff=touched is not None,
        path=remark.path or None,
        line=touched or remark.line,
        tool=remark.tool,
        code=remark.code,
        base=remark.baseline or None,
        detail=remark.detail,
    )
    return finding if remark.is_new is None else _against_a_baseline(finding, remark.is_new)


def _against_a_baseline(finding: Finding, is_new: bool) -> Finding:
    if not is_new:
        return finding.but(cell=Cell.UNCHANGED, class_=Class.PRE_EXISTING, class_stated=True)
    if finding.source is Source.REVIEW and finding.class_stated:
        return finding.but(cell=Cell.NEW)  # a reviewer's wording varies, so its own judgment stands
    is_error = finding.severity is Severity.HIGH and finding.severity_stated
    class_ = Class.REGRESSION if is_error else Class.OBSERVATION
    return finding.but(cell=Cell.NEW, class_=class_, class_stated=is_error or finding.severity_stated)
