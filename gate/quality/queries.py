"""The queries behind `gate quality stats`. Times are in milliseconds.

The summary asks model by model and day by day, because one index holds the model, the time and the score. A query that
reads the table itself outgrows SQLite's page cache.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from statistics import fmean, quantiles
from typing import Any, Literal

from gate.model.clock import DAY_MILLISECONDS
from gate.model.stats import Day, Distribution, Entry, Model, Summary, Timeline, Trend
from gate.quality.store import COLUMNS, Store, now

EXPORTED_COLUMNS = (*COLUMNS, "severity")

_FROM_BOTH_TABLES = "FROM responses r LEFT JOIN regressions ON response_id = r.id"
# Both lists start with `id`, which is the only column that both tables have.
_SELECT_ENTRIES = f"SELECT r.{', '.join(field.name for field in fields(Entry))} {_FROM_BOTH_TABLES}"
_SELECT_EXPORTED = f"SELECT r.{', '.join(EXPORTED_COLUMNS)} {_FROM_BOTH_TABLES}"
_OLDEST_FIRST = "ORDER BY timestamp, r.rowid"
_END_OF_TIME = 2**62


@dataclass(frozen=True)
class _Total:
    """The sum of some scores, and how many they are."""

    score: float = 0.0
    count: int = 0

    def __add__(self, other: "_Total") -> "_Total":
        return _Total(self.score + other.score, self.count + other.count)

    @property
    def mean(self) -> float | None:
        return self.score / self.count if self.count else None


@dataclass(frozen=True)
class _Periods:
    """The scores of the last few days, and of the same number of days before those."""

    latest: _Total
    previous: _Total


def summary(store: Store, days: int) -> Summary:
    db, settings = store.db, store.settings.stats
    end = now()
    since = end - days * DAY_MILLISECONDS
    weeks = {model_id: _periods(db, model_id, end, settings.week) for model_id in _model_ids(db)}
    models = []
    overall = _Total()
    for model_id, week in weeks.items():
        daily = tuple(_days(db, model_id, since))
        total = _Total(sum(day.mean * day.count for day in daily), sum(day.count for day in daily))
        if total.mean is not None:
            models.append(Model(model_id, total.mean, total.count, _trend(settings.week, [week]), daily))
            overall += total
    return Summary(
        days=days,
        now=end,
        mean=overall.mean,
        count=overall.count,
        week=_trend(settings.week, list(weeks.values())),
        models=tuple(sorted(models, key=lambda model: (-model.count, model.model_id))),
        regressions=_latest_regressions(db, since, limit=settings.regressions),
        latest_session=_latest_session(store, since),
    )


def timeline(store: Store, session_id: str, days: int | None) -> Timeline | None:
    query = f"{_SELECT_ENTRIES} WHERE session_id = ? AND timestamp >= ? {_OLDEST_FIRST}"
    entries = tuple(Entry(*row) for row in store.db.execute(query, (session_id, _start_of_last(days))))
    if not entries:
        return None
    return Timeline(session_id, fmean(entry.composite_score for entry in entries), entries)


def distribution(store: Store, model_id: str, days: int) -> Distribution | None:
    db, settings = store.db, store.settings.stats
    since = _start_of_last(days)
    query = "SELECT composite_score FROM responses WHERE model_id = ? AND timestamp >= ? ORDER BY composite_score"
    scores = [score for (score,) in db.execute(query, (model_id, since))]
    if not scores:
        return None
    if len(scores) == 1:
        q1 = median = q3 = scores[0]
    else:
        q1, median, q3 = quantiles(scores, method="inclusive")
    trends = [_trend(length, [_periods(db, model_id, now(), length)]) for length in (settings.week, settings.month)]
    return Distribution(
        model_id=model_id,
        count=len(scores),
        min=scores[0],
        q1=q1,
        median=median,
        q3=q3,
        max=scores[-1],
        mean=fmean(scores),
        trends=tuple(trends),
        days=tuple(_days(db, model_id, since)),
    )


def exported_rows(
    store: Store, session_id: str | None, model_id: str | None, days: int | None
) -> Iterator[dict[str, Any]]:
    query = (
        f"{_SELECT_EXPORTED} WHERE timestamp >= :since AND (:session IS NULL OR session_id = :session)"
        f" AND (:model IS NULL OR model_id = :model) {_OLDEST_FIRST}"
    )
    for row in store.db.execute(query, {"since": _start_of_last(days), "session": session_id, "model": model_id}):
        yield dict(row) | {"is_collaborative": bool(row["is_collaborative"])}


def latest_ids(store: Store, kind: Literal["session", "model"]) -> list[str]:
    query = f"SELECT {kind}_id FROM responses GROUP BY {kind}_id ORDER BY max(timestamp) DESC LIMIT 10"
    return [name for (name,) in store.db.execute(query)]


def _latest_regressions(db: sqlite3.Connection, since: int, limit: int) -> tuple[Entry, ...]:
    # The unary plus keeps SQLite on the index by time, where it can stop at the limit.
    query = (
        f"{_SELECT_ENTRIES} WHERE timestamp >= ? AND +severity IS NOT NULL"
        " ORDER BY timestamp DESC, r.rowid DESC LIMIT ?"
    )
    return tuple(Entry(*row) for row in db.execute(query, (since, limit)))


def _latest_session(store: Store, since: int) -> Timeline | None:
    query = "SELECT session_id FROM responses WHERE timestamp >= ? ORDER BY timestamp DESC, rowid DESC"
    row = store.db.execute(query, (since,)).fetchone()
    return timeline(store, row["session_id"], days=None) if row else None


def _model_ids(db: sqlite3.Connection) -> Iterator[str]:
    """This seeks once in the index for each model. DISTINCT would read the whole index."""
    (model_id,) = db.execute("SELECT min(model_id) FROM responses").fetchone()
    while model_id is not None:
        yield model_id
        (model_id,) = db.execute("SELECT min(model_id) FROM responses WHERE model_id > ?", (model_id,)).fetchone()


def _days(db: sqlite3.Connection, model_id: str, since: int) -> Iterator[Day]:
    """This reads one range of the index for each day that has responses. GROUP BY would sort them all."""
    rows = "FROM responses WHERE model_id = ? AND timestamp >= ?"
    while True:
        (first,) = db.execute(f"SELECT min(timestamp) {rows}", (model_id, since)).fetchone()
        if first is None:
            return
        day_start = first - first % DAY_MILLISECONDS
        day_end = day_start + DAY_MILLISECONDS
        query = f"SELECT avg(composite_score), count(*) {rows} AND timestamp < ?"
        mean, count = db.execute(query, (model_id, first, day_end)).fetchone()
        yield Day(day_start, mean, count)
        since = day_end


def _periods(db: sqlite3.Connection, model_id: str, end: int, days: int) -> _Periods:
    length = days * DAY_MILLISECONDS
    start = end - length
    return _Periods(
        latest=_total(db, model_id, start, _END_OF_TIME),  # another machine's clock may be ahead
        previous=_total(db, model_id, start - length, start),
    )


def _total(db: sqlite3.Connection, model_id: str, start: int, end: int) -> _Total:
    query = (
        "SELECT total(composite_score), count(*) FROM responses WHERE model_id = ? AND timestamp >= ? AND timestamp < ?"
    )
    return _Total(*db.execute(query, (model_id, start, end)).fetchone())


def _trend(days: int, of_each_model: Sequence[_Periods]) -> Trend:
    latest = sum((periods.latest for periods in of_each_model), _Total())
    previous = sum((periods.previous for periods in of_each_model), _Total())
    change = None if latest.mean is None or previous.mean is None else latest.mean - previous.mean
    return Trend(days, latest.mean, latest.count, change)


def _start_of_last(days: int | None) -> int:
    """The time so many days ago. None means since the beginning."""
    return now() - days * DAY_MILLISECONDS if days else 0
