from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from gate.cli import options, output
from gate.config.schema import suggest
from gate.errors import GateError
from gate.model.quality import Feedback, Scored
from gate.model.stats import Distribution, Summary
from gate.model.words import counted
from gate.quality import intake, queries
from gate.quality.keeper import Keeper
from gate.quality.store import COLUMNS, Store
from gate.render import charts, json
from gate.render import scored as said
from gate.render import stats as render
from gate.workflows import session

_SHOWN = 20
_OFF = "quality.enabled is false, so nothing was recorded.\n"
_FORMS = {"text": render.as_text, "json": render.as_json, "markdown": render.as_markdown}


@click.group("quality")
@options.place
def command() -> None:
    """Score coding agents' responses, and show whether they are getting worse.

    Example: gate quality stats
    """


@command.command()
@click.argument("name", metavar="[FILE|-]", default="-")
@options.place
def record(name: str) -> None:
    """Score and store responses: one JSON object, or one on each line. Recording an id again updates it.

    \b
    Example: echo '{"id": "r1", "session_id": "s1", "model_id": "m", "provider_id": "p"}' | gate quality record
    """
    with _keeper() as keeper:
        responses = intake.read(name, options.folder())
        if not keeper.rules.enabled:
            output.show(_OFF)
            return
        scored = keeper.record(responses)
        old = len(responses) - len(scored)
        left = f" Left out {old} older than quality.retention_days." * bool(old)
        _show(keeper, scored, f"Recorded {counted(len(scored), 'response')}.{left}")


@command.command()
@click.argument("name", metavar="ID")
@click.argument("signal", type=click.Choice([one.value for one in Feedback]))
@options.place
def feedback(name: str, signal: str) -> None:
    """Say what became of a response, and score it again. Of several signals, the worst counts.

    Example: gate quality feedback r1 revert
    """
    with _keeper() as keeper:
        if keeper.rules.enabled:
            _show(keeper, [keeper.add_feedback(intake.storable(name), Feedback(signal))])
        else:
            output.show(_OFF)


@command.command()
@options.place
@click.option("--session", metavar="ID", help="One session's timeline.")
@click.option("--model", metavar="ID", help="One model's distribution and trends.")
@click.option(
    "--days", type=click.IntRange(1, 100_000), metavar="N", help="How far back: 30, or all for a session or an export."
)
@click.option("--format", "form", type=click.Choice(list(_FORMS)), default="text", help="What to print.")
@click.option("--export", type=click.Choice(["json", "csv"]), help="Print a row for each response instead.")
@click.option("--html", metavar="FILE", help="Also write a page with charts.")
def stats(**given: Any) -> None:
    """Show the scores: overall, by model, and the latest regressions.

    \b
    Example: gate quality stats --days 7 --html quality.html
    """
    one, model = (given[key] and intake.storable(given[key]) for key in ("session", "model"))
    if one is not None and model is not None:
        raise click.UsageError("--session and --model are different views; give one of them.")
    page = output.destination(given["html"], "--html") if given["html"] else None
    with _keeper() as keeper, keeper.opened(create=False) as store:
        days = given["days"] or keeper.rules.stats.days
        view = _view(store, one, model, given["days"]) if page or not given["export"] else None
        if given["export"]:
            rows = queries.rows(store, one, model, given["days"])
            output.use_utf8()
            is_csv = given["export"] == "csv"
            output.show(
                render.as_csv((*COLUMNS, "severity"), rows) if is_csv else json.dumps({"responses": list(rows)})
            )
        elif view:
            output.show(_FORMS[given["form"]](view))
        if page and view:
            models = view.models if isinstance(view, Summary) else ()
            spreads = (
                [view]
                if isinstance(view, Distribution)
                else [queries.distribution(store, one.model_id, days) for one in models]
            )
            page.parent.mkdir(parents=True, exist_ok=True)
            page.write_text(charts.html(view, list(filter(None, spreads))))
            keeper.session.leave_out([page])


def _view(store: Store, one: str | None, model: str | None, days: int | None) -> render.View:
    if one is not None:
        return queries.timeline(store, one, days) or _unknown(store, "session", one)
    days = days or store.rules.stats.days
    if model is not None:
        return queries.distribution(store, model, days) or _unknown(store, "model", model)
    return queries.summary(store, days)


def _unknown(store: Store, kind: str, name: str) -> render.View:
    known = queries.names(store, f"{kind}_id")
    advice = "Look further back with --days." if name in known else f"Of the latest, {suggest(name, known)}"
    raise GateError(
        f"--{kind}: {name} has no response on record for these days", advice if known else "None is recorded yet."
    )


@contextmanager
def _keeper() -> Iterator[Keeper]:
    with session.opened(options.here()) as current:
        yield Keeper(current, current.config.quality)


def _show(keeper: Keeper, scored: list[Scored], *more: str) -> None:
    alerts = [alert for one in scored if (alert := said.alert(one, keeper.rules))]
    lines = map(said.line, scored if len(scored) <= _SHOWN else ())
    output.show("\n".join([*lines, *alerts[-_SHOWN:], *more]) + "\n")
