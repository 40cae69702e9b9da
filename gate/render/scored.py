"""One scored response, written as a line of output, as an alert, or as lines of the quality log."""

import json
from collections.abc import Iterator

from gate.model.agent_settings import Quality
from gate.model.clock import utc
from gate.model.quality import Response, Scored
from gate.render import escape


def line(scored: Scored) -> str:
    response = scored.response
    return escape.line(f"{response.id}  {response.model_id}  {scored.composite:.1f} ({_breakdown(scored)})")


def alert(scored: Scored, settings: Quality) -> str | None:
    """A regression that is severe enough is announced once, and again only if it gets worse."""
    regression = scored.regression
    if regression is None or not scored.has_new_regression:
        return None
    if not regression.severity.reaches(settings.regression.alert_level):
        return None
    return escape.line(
        f"Quality regression, {regression.severity}: {scored.response.model_id} scored {scored.composite:.0f}, "
        f"{regression.score_delta:+.0f} against the responses before it ({regression.component}): "
        f"{regression.description}."
    )


def log_lines(scored: Scored, settings: Quality) -> Iterator[str]:
    response = scored.response
    time = utc((response.timestamp or 0) / 1000)
    entry = f"{time} score={scored.composite:.1f} model={response.model_id}"
    if settings.log_level == "minimal":
        yield escape.line(entry)
        return
    entry += f" id={response.id} ({_breakdown(scored)})"
    if settings.log_level == "verbose":
        entry += f" signals={_flat_json(response)}"
    yield escape.line(entry)
    if message := alert(scored, settings):
        yield f"{time} ALERT {message}"


def _flat_json(response: Response) -> str:
    fields = vars(response) | vars(response.signals)
    del fields["signals"]
    return json.dumps(fields)


def _breakdown(scored: Scored) -> str:
    parts = ", ".join(f"{part} {score:.0f}" for part, score in scored.scores.items())
    return f"{parts}; {scored.notes}" if scored.notes else parts
