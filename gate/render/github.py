"""GitHub Actions: annotations within the runner's limits, then the text for the log."""

from gate.model.finding import Action, Finding
from gate.model.report import Report
from gate.render import escape, phrases, text
from gate.render.text import Style

SUMMARY_BYTES = 1 << 20  # past this, a step's whole summary is dropped
_PER_LEVEL = 10
_LONGEST = 4000


def report(report: Report, style: Style) -> str:
    levels: dict[str, list[Finding]] = {"error": [], "warning": [], "notice": []}
    for finding in report.judgement.findings:  # blockers come first
        if finding.action is not Action.NONE or finding.in_diff:
            levels[_level(finding, overridden=report.judgement.override is not None)].append(finding)
    lines = []
    for level, findings in levels.items():
        shown = findings if len(findings) <= _PER_LEVEL else findings[: _PER_LEVEL - 1]
        lines += [_annotation(level, finding) for finding in shown]
        if rest := len(findings) - len(shown):
            lines.append(f"::{level} title=gate::{rest} more like these are in the log and the step summary.")
    return "".join(line + "\n" for line in lines) + text.report(report, Style(style.verbose))


def _level(finding: Finding, overridden: bool) -> str:
    if finding.stops and not overridden:
        return "error"
    return "notice" if finding.action is Action.NONE else "warning"


def _annotation(level: str, finding: Finding) -> str:
    title = f"{phrases.label(finding)}: {finding.subject}"[:200]
    place = {"file": finding.path, "line": finding.path and finding.line, "title": title}
    properties = ",".join(f"{name}={_property(str(value))}" for name, value in place.items() if value)
    message = "\n".join(escape.lines(phrases.account(finding)))[:_LONGEST]
    return f"::{level} {properties}::{_data(message)}"


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(escape.line(text)).replace(":", "%3A").replace(",", "%2C")
