"""JUnit XML, for a CI system's test view: it fails exactly when gate does."""

from collections import Counter
from html import escape as xml

from gate.model.finding import Action, Finding
from gate.model.report import Report
from gate.render import escape, phrases
from gate.render.text import Style

_TAGS = {Action.BLOCK: "failure", Action.INCONCLUSIVE: "error"}


def report(report: Report, style: Style) -> str:
    """A blocker is a failure, a doubt an error, and any other finding is skipped."""
    judgement = report.judgement
    tags = [None if judgement.override else _TAGS.get(finding.action) for finding in judgement.findings]
    counts, seen = Counter(tags), Counter[str]()
    totals = (
        f'tests="{len(tags) + 1}" failures="{counts["failure"]}" errors="{counts["error"]}" skipped="{counts[None]}"'
    )
    summary = f"{judgement.verdict.upper()}: {phrases.verdict(report)}\n{judgement.headline}"
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<testsuites name="gate" {totals}>',
        f'<testsuite name="gate {report.command}" {totals}>',
        *(_case(finding, tag or "skipped", seen) for finding, tag in zip(judgement.findings, tags, strict=True)),
        f'<testcase classname="gate" name="reached a verdict"><system-out>{_text(summary)}</system-out></testcase>',
        "</testsuite>",
        "</testsuites>",
    ]
    return "\n".join(lines).encode("ascii", "xmlcharrefreplace").decode() + "\n"


def _case(finding: Finding, tag: str, seen: Counter[str]) -> str:
    name, label = phrases.name(finding), phrases.label(finding)
    seen[name] += 1
    name += f" #{seen[name]}" * (seen[name] > 1)  # GitLab shows only the first case of one name
    file = f' file="{_text(finding.path)}"' if finding.path else ""
    message = ": ".join(filter(None, (label, finding.message.partition("\n")[0][:300])))
    body = f'<{tag} message="{_text(message)}">{_text(phrases.account(finding))}</{tag}>'
    return f'<testcase classname="gate.{finding.source}" name="{_text(name)}"{file}>{body}</testcase>'


def _text(text: str) -> str:
    return xml("\n".join(escape.lines(text)))
