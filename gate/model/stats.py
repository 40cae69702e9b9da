"""What `gate quality stats` shows. Times are in milliseconds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Trend:
    days: int
    mean: float | None
    count: int
    change: float | None  # on as many days before those


@dataclass(frozen=True)
class Day:
    start: int
    mean: float
    count: int


@dataclass(frozen=True)
class Model:
    model_id: str
    mean: float
    count: int
    trend: Trend
    days: tuple[Day, ...]


@dataclass(frozen=True)
class Entry:
    """One response."""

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
    session_id: str
    mean: float
    responses: tuple[Entry, ...]


@dataclass(frozen=True)
class Distribution:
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
    days: int
    now: int
    mean: float | None
    count: int
    week: Trend
    models: tuple[Model, ...]
    regressions: tuple[Entry, ...]
    latest_session: Timeline | None
