"""A coding agent's response, and what gate makes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

KINDS = ("error", "warning", "info")  # of diagnostics
PARTS = ("correctness", "feedback", "analysis")
Counts = Mapping[str, int]  # by kind
Scores = Mapping[str, float]  # by part; one that is absent has no key


class Feedback(StrEnum):
    ACCEPT = "accept"
    EDIT = "edit"
    REDO = "redo"
    REVERT = "revert"


class Drop(StrEnum):
    """Mildest first."""

    MINOR = "minor"
    MODERATE = "moderate"
    SEVERE = "severe"

    def reaches(self, level: "Drop") -> bool:
        return tuple(Drop).index(self) >= tuple(Drop).index(level)


@dataclass(frozen=True)
class Signals:
    """Stored, so fields are only ever added."""

    error: bool = False
    tools_ok: int = 0
    tools_failed: int = 0
    test_regressions: int = 0
    before: Counts | None = None
    after: Counts | None = None

    def added(self, kind: str) -> int:
        """Negative if there are fewer."""
        return (self.after or {}).get(kind, 0) - (self.before or {}).get(kind, 0)


@dataclass(frozen=True)
class Response:
    id: str
    session_id: str
    model_id: str
    provider_id: str
    timestamp: int | None = None  # milliseconds; None keeps that of an earlier record, or means now
    prompt_hash: str | None = None
    response_hash: str | None = None
    tokens_input: int | None = None
    tokens_output: int | None = None
    cost: float | None = None
    is_collaborative: bool = False
    signals: Signals = field(default_factory=Signals)
    feedback: Feedback | None = None


@dataclass(frozen=True)
class Regression:
    severity: Drop
    score_delta: float  # the composite less the window's
    component: str
    description: str


@dataclass(frozen=True)
class Scored:
    response: Response
    scores: Scores
    composite: float
    notes: str
    regression: Regression | None
    is_news: bool  # its regression is new, or worse than it was
