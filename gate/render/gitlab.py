"""GitLab's code quality report: every finding, since GitLab compares with the target branch itself."""

from gate.model.finding import Action, Finding, Severity
from gate.model.report import Report
from gate.render import alerts, escape, json
from gate.render.text import Style

_SEVERITIES = {Severity.HIGH: "major", Severity.MEDIUM: "minor", Severity.LOW: "minor", Severity.INFO: "info"}
_LONGEST = 1000


def report(report: Report, style: Style) -> str:
    return json.spelt(
        [
            {
                "description": alert.text[:_LONGEST].replace("\n", " | "),
                "check_name": alert.rule,
                "fingerprint": alert.fingerprint,
                "severity": _severity(alert.finding),
                "location": {"path": escape.line(alert.path), "lines": {"begin": alert.line}},
            }
            for alert in alerts.of(report)
        ]
    )


def _severity(finding: Finding) -> str:
    stopping = {Action.BLOCK: "blocker", Action.INCONCLUSIVE: "critical"}
    return stopping.get(finding.action) or _SEVERITIES[finding.severity]
