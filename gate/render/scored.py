"""One scored response: as a line, as an alert, and in the log."""

import json
from collections.abc import Iterator

from gate.model.agent_settings import Quality
from gate.model.clock import utc
from gate.model.quality import Scored
from gate.render import escape


def line(scored: Scored) -> str:
    response = scored.response
    return escape.line(f"{response.id}  {response.model_id}  {scored.composite:.1f} ({_breakdown(scored)})")


def alert(scored: Scored, rules: Quality) -> str | None:
    """Once for each response, and again only if it gets worse."""
    found = scored.regression
    if not (found and scored.is_news and found.severity.reaches(rules.regression.alert_level)):
        return None
    return escape.line(
        f"Quality regression, {found.severity}: {scored.response.model_id} scored {scored.composite:.0f}, "
        f"{found.score_delta:+.0f} on its predecessors ({found.component}): {found.description}."
    )


def log_lines(scored: Scored, rules: Quality) -> Iterator[str]:
    response = scored.response
    start = f"{utc((response.timestamp or 0) / 1000)} score={scored.composite:.1f} model={response.model_id}"
    if rules.log_level == "minimal":
        yield escape.line(start)
        return
    fields = {key: value for key, value in (vars(response) | vars(response.signals)).items() if key != "signals"}
    signals = f" signals={json.dumps(fields)}" * (rules.log_level == "verbose")
    yield escape.line(f"{start} id={response.id} ({_breakdown(scored)}){signals}")
    if said := alert(scored, rules):
        yield f"{start.partition(' ')[0]} ALERT {said}"


def _breakdown(scored: Scored) -> str:
    return "; ".join(
        filter(None, [", ".join(f"{part} {value:.0f}" for part, value in scored.scores.items()), scored.notes])
    )
