"""The figures that `gate quality stats` shows. Field names are JSON keys, and times are in milliseconds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Trend:
    """The mean score over the last `days` days."""

    days: int
    mean: float | None
    count: int
    change: float | None  # compared with the period of the same length before it


@dataclass(frozen=True)
class Day:
    """One model's responses on one day, in UTC."""

    start: int
    mean: float
    count: int


@dataclass(frozen=True)
class Model:
    """One model's line in the summary."""

    model_id: str
    mean: float
    count: int
    trend: Trend
    days: tuple[Day, ...]


@dataclass(frozen=True)
class Entry:
    """One response, with its regression if it has one. Each field is a column of the database."""

    id: str
    timestamp: int
    model_id: str
    composite_score: float
    correctness_score: float
    feedback_score: float | None
    analysis_score: float | None
    diagnostic_notes: str
    severity: str | None
    score_delta: float | None
    component: str | None


@dataclass(frozen=True)
class Timeline:
    """The responses of one session, oldest first."""

    session_id: str
    mean: float
    responses: tuple[Entry, ...]


@dataclass(frozen=True)
class Distribution:
    """How one model's scores are spread."""

    model_id: str
    count: int
    min: float
    q1: float
    median: float
    q3: float
    max: float
    mean: float
    trends: tuple[Trend, ...]
    days: tuple[Day, ...]


@dataclass(frozen=True)
class Summary:
    """The overview of all models over the last `days` days."""

    days: int
    now: int
    mean: float | None
    count: int
    week: Trend
    models: tuple[Model, ...]
    regressions: tuple[Entry, ...]
    latest_session: Timeline | None
