"""The figures of `gate quality stats`."""

import sqlite3
from collections.abc import Iterator, Sequence
from statistics import fmean, quantiles
from typing import Any, NamedTuple

from gate.model.clock import DAY
from gate.model.stats import Day, Distribution, Entry, Model, Summary, Timeline, Trend
from gate.quality.store import COLUMNS, Store, now

_JOINED = "FROM responses r LEFT JOIN regressions ON response_id = r.id"
_ENTRY = f"SELECT r.{', '.join(Entry.__dataclass_fields__)} {_JOINED}"
_ORDER = "ORDER BY timestamp, r.rowid"
_LATEST = 1 << 62


class _Totals(NamedTuple):
    """A model's scores, summed and counted, in the last so many days and in as many days before those."""

    score: float
    responses: int
    score_before: float
    responses_before: int


def summary(store: Store, days: int) -> Summary:
    db, moment, rules = store.db, now(), store.rules.stats
    since = moment - days * DAY
    weeks = {name: _totals(db, moment, rules.week, name) for name in _models(db)}
    models = []
    for name, week in weeks.items():
        if each := tuple(_days(db, since, name)):
            count = sum(day.count for day in each)
            mean = sum(day.mean * day.count for day in each) / count
            models.append(Model(name, mean, count, _trend(rules.week, [week]), each))
    count = sum(model.count for model in models)
    latest = db.execute(
        "SELECT session_id FROM responses WHERE timestamp >= ? ORDER BY timestamp DESC, rowid DESC", (since,)
    ).fetchone()
    worse = f"{_ENTRY} WHERE timestamp >= ? AND +severity IS NOT NULL ORDER BY timestamp DESC, r.rowid DESC LIMIT ?"
    return Summary(
        days,
        moment,
        sum(model.mean * model.count for model in models) / count if count else None,
        count,
        _trend(rules.week, list(weeks.values())),
        tuple(sorted(models, key=lambda model: (-model.count, model.model_id))),
        tuple(Entry(*row) for row in db.execute(worse, (since, rules.regressions))),
        timeline(store, latest[0], None) if latest else None,
    )


def timeline(store: Store, session: str, days: int | None) -> Timeline | None:
    rows = store.db.execute(f"{_ENTRY} WHERE session_id = ? AND timestamp >= ? {_ORDER}", (session, _since(days)))
    entries = tuple(Entry(*row) for row in rows)
    return Timeline(session, fmean(one.composite_score for one in entries), entries) if entries else None


def distribution(store: Store, model: str, days: int) -> Distribution | None:
    db, moment, rules = store.db, now(), store.rules.stats
    query = "SELECT composite_score FROM responses WHERE model_id = ? AND timestamp >= ? ORDER BY 1"
    values = [row[0] for row in db.execute(query, (model, _since(days)))]
    if not values:
        return None
    q1, median, q3 = quantiles(values, method="inclusive") if len(values) > 1 else values * 3
    trends = tuple(_trend(length, [_totals(db, moment, length, model)]) for length in (rules.week, rules.month))
    each = tuple(_days(db, _since(days), model))
    return Distribution(model, len(values), values[0], q1, median, q3, values[-1], fmean(values), trends, each)


def rows(store: Store, session: str | None, model: str | None, days: int | None) -> Iterator[dict[str, Any]]:
    where = (
        "timestamp >= :since AND (:session IS NULL OR session_id = :session) AND (:model IS NULL OR model_id = :model)"
    )
    query = f"SELECT r.{', '.join(COLUMNS)}, severity {_JOINED} WHERE {where} {_ORDER}"
    for row in store.db.execute(query, {"since": _since(days), "session": session, "model": model}):
        yield dict(row) | {"is_collaborative": bool(row["is_collaborative"])}


def names(store: Store, column: str) -> list[str]:
    """The latest sessions or models."""
    query = f"SELECT {column} FROM responses GROUP BY 1 ORDER BY max(timestamp) DESC LIMIT 10"
    return [row[0] for row in store.db.execute(query)]


def _models(db: sqlite3.Connection) -> Iterator[str]:
    """One seek in the index for each, where DISTINCT would read all of it."""
    (name,) = db.execute("SELECT min(model_id) FROM responses").fetchone()
    while name is not None:
        yield name
        (name,) = db.execute("SELECT min(model_id) FROM responses WHERE model_id > ?", (name,)).fetchone()


def _days(db: sqlite3.Connection, since: int, model: str) -> Iterator[Day]:
    """One stretch of the index for each, which GROUP BY would sort."""
    rows = "FROM responses WHERE model_id = ? AND timestamp >= ?"
    while (first := db.execute(f"SELECT min(timestamp) {rows}", (model, since)).fetchone()[0]) is not None:
        start = first // DAY * DAY
        since = start + DAY
        query = f"SELECT avg(composite_score), count(*) {rows} AND timestamp < ?"
        yield Day(start, *db.execute(query, (model, first, since)).fetchone())


def _totals(db: sqlite3.Connection, moment: int, days: int, model: str) -> _Totals:
    """By model, because only that index holds the scores: reading the table outgrows SQLite's page cache."""
    query = (
        "SELECT total(composite_score), count(*) FROM responses WHERE model_id = ? AND timestamp >= ? AND timestamp < ?"
    )
    start = moment - days * DAY
    return _Totals(
        *db.execute(query, (model, start, _LATEST)).fetchone(),
        *db.execute(query, (model, start - days * DAY, start)).fetchone(),
    )


def _trend(days: int, totals: Sequence[_Totals]) -> Trend:
    count, count_before = sum(one.responses for one in totals), sum(one.responses_before for one in totals)
    mean = sum(one.score for one in totals) / count if count else None
    before = sum(one.score_before for one in totals) / count_before if count_before else None
    return Trend(days, mean, count, None if mean is None or before is None else mean - before)


def _since(days: int | None) -> int:
    return now() - days * DAY if days else 0
