"""Turning what reviewers and linters report into findings, and telling which of them a baseline had."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from gate.model.config import FindingWords
from gate.model.diagnostic import Diagnostic
from gate.model.finding import DIAGNOSTIC_SOURCES, Cell, Class, Finding, Severity, Source

Key = tuple[str, ...]
ChangedLine = Callable[[str, int, int], int | None]  # the first line of a span of a file that the change touches


@dataclass(frozen=True)
class Compared:
    findings: list[Finding]
    fixed: list[Finding]


def findings(
    diagnostics: Iterable[Diagnostic], words: FindingWords, changed_line: ChangedLine | None = None
) -> list[Finding]:
    """Without `changed_line`, none of them is in the diff."""
    still_open = (diagnostic for diagnostic in diagnostics if diagnostic.status.lower() not in words.closed)
    return [_finding(diagnostic, words, changed_line) for diagnostic in still_open]


def compare(
    before: Sequence[Finding], after: Sequence[Finding], words: FindingWords, renames: Mapping[str, str]
) -> Compared:
    """Each finding of the baseline accounts for one equal finding of the other side."""
    moved = (old.but(path=renames[old.path]) if old.path and old.path in renames else old for old in before)
    old_keys = [key(finding, words) for finding in moved]
    new_keys = [key(finding, words) for finding in after]
    old_places = {(old_key, finding.line) for old_key, finding in zip(old_keys, before, strict=True)}

    def newness(index: int) -> tuple[bool, bool]:
        """Of equal findings, those outside the diff and on their old lines are the likeliest to be old."""
        return after[index].in_diff, (new_keys[index], after[index].line) not in old_places

    unmatched, compared = Counter(old_keys), list(after)
    for index in sorted(range(len(after)), key=newness):
        compared[index] = _against_a_baseline(after[index], is_new=unmatched[new_keys[index]] <= 0)
        unmatched[new_keys[index]] -= 1
    fixed = []
    for old_key, finding in zip(old_keys, before, strict=True):
        if unmatched[old_key] > 0:
            unmatched[old_key] -= 1
            fixed.append(finding)
    return Compared(compared, fixed)


def key(finding: Finding, words: FindingWords) -> Key:
    """What stays the same when a finding only moves."""
    if finding.source not in DIAGNOSTIC_SOURCES:
        return finding.source, finding.subject
    text = finding.message if finding.source is Source.LINT else finding.subject
    for pattern in words.volatile.values():
        text = re.sub(pattern, "", text)
    return finding.tool or "", finding.code or "", finding.path or "", " ".join(text.split())


def _finding(diagnostic: Diagnostic, words: FindingWords, changed_line: ChangedLine | None) -> Finding:
    class_ = words.classes.get(diagnostic.class_.strip().lower())
    touched = None
    if changed_line and diagnostic.path:
        first = diagnostic.line or 0
        touched = changed_line(diagnostic.path, first, diagnostic.last_line or first)
    finding = Finding(
        Source.LINT if diagnostic.tool else Source.REVIEW,
        Cell.REPORTED,
        diagnostic.title or " ".join(filter(None, (diagnostic.tool, diagnostic.code))),
        diagnostic.message,
        class_ or Class.OBSERVATION,
        words.severities.get(diagnostic.severity.strip().lower(), Severity.HIGH),
        class_stated=class_ is not None,
        severity_stated=bool(diagnostic.severity.strip()),
        in_diff=touched is not None,
        path=diagnostic.path or None,
        line=touched or diagnostic.line,
        tool=diagnostic.tool,
        code=diagnostic.code,
        base=diagnostic.baseline or None,
        detail=diagnostic.detail,
    )
    return finding if diagnostic.is_new is None else _against_a_baseline(finding, diagnostic.is_new)


def _against_a_baseline(finding: Finding, is_new: bool) -> Finding:
    if not is_new:
        return finding.but(cell=Cell.UNCHANGED, class_=Class.PRE_EXISTING, class_stated=True)
    if finding.source is Source.REVIEW and finding.class_stated:
        return finding.but(cell=Cell.NEW)  # a reviewer's wording varies, so its own judgment stands
    is_error = finding.severity is Severity.HIGH and finding.severity_stated
    class_ = Class.REGRESSION if is_error else Class.OBSERVATION
    return finding.but(cell=Cell.NEW, class_=class_, class_stated=is_error or finding.severity_stated)
