"""JUnit XML, for a CI system's test view. It has a failure or an error exactly when gate does not pass."""

import html
from collections import Counter
from collections.abc import Iterator

from gate.model.finding import Action, Finding
from gate.model.report import Judgement, Report
from gate.render import describe, escape, phrases
from gate.render.style import Style

_TAGS = {Action.BLOCK: "failure", Action.INCONCLUSIVE: "error"}  # any other finding is "skipped"
_LONGEST_MESSAGE = 300


def report(report: Report, style: Style) -> str:
    """One test case for each finding, and one that always passes and holds the verdict."""
    judgement = report.judgement
    counts = Counter(_tag(finding, judgement) for finding in judgement.findings)
    totals = (
        f'tests="{counts.total() + 1}" failures="{counts["failure"]}" '
        f'errors="{counts["error"]}" skipped="{counts["skipped"]}"'
    )
    summary = f"{judgement.verdict.upper()}: {phrases.verdict(report)}\n{judgement.headline}"
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<testsuites name="gate" {totals}>',
        f'<testsuite name="gate {report.command}" {totals}>',
        *_test_cases(judgement),
        f'<testcase classname="gate" name="reached a verdict"><system-out>{_xml(summary)}</system-out></testcase>',
        "</testsuite>",
        "</testsuites>",
    ]
    return "\n".join(lines).encode("ascii", "xmlcharrefreplace").decode() + "\n"


def _tag(finding: Finding, judgement: Judgement) -> str:
    return "skipped" if judgement.override else _TAGS.get(finding.action, "skipped")


def _test_cases(judgement: Judgement) -> Iterator[str]:
    occurrences: Counter[str] = Counter()
    for finding in judgement.findings:
        name = describe.name(finding)
        occurrences[name] += 1
        if occurrences[name] > 1:  # GitLab shows only the first case of one name
            name += f" #{occurrences[name]}"
        yield _test_case(finding, name, _tag(finding, judgement))


def _test_case(finding: Finding, name: str, tag: str) -> str:
    file = f' file="{_xml(finding.path)}"' if finding.path else ""
    message = describe.label(finding)
    if first_line := describe.first_line(finding):
        message += f": {first_line[:_LONGEST_MESSAGE]}"
    body = f'<{tag} message="{_xml(message)}">{_xml(describe.in_full(finding))}</{tag}>'
    return f'<testcase classname="gate.{finding.source}" name="{_xml(name)}"{file}>{body}</testcase>'


def _xml(text: str) -> str:
    return html.escape(escape.text(text))
