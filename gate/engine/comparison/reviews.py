"""Comparing findings that were handed to gate in files. Nothing can be run, so nothing is requested."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from gate.engine import triage
from gate.engine.comparison.requests import Conclusion, Inquiry
from gate.model.config import FindingWords
from gate.model.finding import Cell, Class, Finding, Source
from gate.model.words import counted


@dataclass(frozen=True)
class ReviewFacts:
    findings: Sequence[Finding]
    words: FindingWords
    baseline: Sequence[Finding] | None = None
    renames: Mapping[str, str] = field(default_factory=dict)
    partial_files: Sequence[str] = ()  # those whose tools stopped early
    # Each file of the baseline whose tools stopped early, with those tools.
    partial_baselines: Mapping[str, Collection[str | None]] = field(default_factory=dict)

    def conclude(self, inquiry: Inquiry[None]) -> Conclusion:
        conclusion = Conclusion(list(self.findings))
        if self.baseline is not None:
            compared = triage.compare(self.baseline, self.findings, self.words, self.renames)
            conclusion = Conclusion(compared.findings, fixed_findings=[] if self.partial_files else compared.fixed)
        for name, tools in self.partial_baselines.items():
            conclusion.findings = _without_uncompared(conclusion.findings, name, tools)
        for name in self.partial_files:
            message = "Its tool stopped early, so it cannot show that nothing is worse."
            remedy = "Fix the error that stopped it."
            conclusion.findings.append(Finding(Source.EVIDENCE, Cell.INCOMPLETE, name, message, remedy=remedy))
        return conclusion


def _without_uncompared(findings: list[Finding], baseline: str, tools: Collection[str | None]) -> list[Finding]:
    """An error outside the diff may be old, if its tool did not get that far in the baseline."""

    def may_be_old(finding: Finding) -> bool:
        return finding.class_ is Class.REGRESSION and finding.tool in tools and not finding.in_diff

    uncompared = sum(map(may_be_old, findings))
    if not uncompared:
        return findings
    message = f"Its tool stopped early, so {counted(uncompared, 'error')} that it lacks may be old."
    remedy = "Fix the errors, or use a baseline from a run that reached its end."
    doubt = Finding(Source.EVIDENCE, Cell.UNVERIFIED, baseline, message, remedy=remedy)
    unclassed = (finding.but(cell=Cell.REPORTED, class_=Class.OBSERVATION) for finding in filter(may_be_old, findings))
    return [*(finding for finding in findings if not may_be_old(finding)), *unclassed, doubt]
