"""SARIF 2.1.0 for code scanning: old findings too, since GitHub closes the alerts that an upload lacks."""

from itertools import islice
from typing import Any
from urllib.parse import quote

from gate import __version__
from gate.model.finding import Action, Cell, Class, Severity
from gate.model.report import Report
from gate.render import alerts, json
from gate.render.text import Style

_MOST_RESULTS = 25_000
_LONGEST = 1000


def report(report: Report, style: Style) -> str:
    found = list(islice(alerts.of(report), _MOST_RESULTS))
    rules = [_rule(name) for name in sorted({alert.rule for alert in found})]
    judgement = report.judgement
    run = {
        "tool": {"driver": {"name": "gate", "version": __version__, "rules": rules}},
        "results": list(map(_result, found)),
        "properties": {"verdict": judgement.verdict, "findings": len(judgement.findings)},
    }
    return json.spelt({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _rule(name: str) -> dict[str, Any]:
    text = {"text": _unlinked(name.removeprefix("gate/").replace("_", " "))[:_LONGEST]}
    advice = {"text": "gate blocks on what became worse than the base. `gate explain RULE` shows the deciding rule."}
    return {"id": name, "shortDescription": text, "fullDescription": text, "help": advice}


def _result(alert: alerts.Alert) -> dict[str, Any]:
    finding = alert.finding
    is_minor = finding.action is Action.NONE and finding.severity in (Severity.LOW, Severity.INFO)
    place = {"artifactLocation": {"uri": quote(alert.path, errors="replace")}, "region": {"startLine": alert.line}}
    is_new = finding.class_ is Class.REGRESSION or finding.cell in (Cell.NEW, Cell.NEW_FAILING)
    state = "unchanged" if finding.class_ is Class.PRE_EXISTING else "new" if is_new else None
    return {
        "ruleId": alert.rule,
        "level": "error" if finding.action is Action.BLOCK else "note" if is_minor else "warning",
        "message": {"text": _unlinked(alert.text)[: 4 * _LONGEST]},
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"gate/v1": alert.fingerprint},
        **({"baselineState": state} if state else {}),
        "properties": {"class": finding.class_, "action": finding.action},
    }


def _unlinked(text: str) -> str:
    """[text](target) is a link in a SARIF message."""
    return text.replace("](", "] (")
