"""A coding agent's response to a prompt, the signals about its quality, and its scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

KINDS = ("error", "warning", "info")  # the kinds of diagnostic
PARTS = ("correctness", "feedback", "analysis")  # the scores that make up the composite score
Counts = Mapping[str, int]  # the number of diagnostics of each kind
Scores = Mapping[str, float]  # each part's score from 0 to 100; a part with no signal has no key


class Feedback(StrEnum):
    """What the user did with a response."""

    ACCEPT = "accept"
    EDIT = "edit"
    REDO = "redo"
    REVERT = "revert"


class Drop(StrEnum):
    """How far a score fell below those of the responses before it. The mildest comes first."""

    MINOR = "minor"
    MODERATE = "moderate"
    SEVERE = "severe"

    def reaches(self, level: "Drop") -> bool:
        """Whether this is at least as severe as `level`."""
        return tuple(Drop).index(self) >= tuple(Drop).index(level)


@dataclass(frozen=True)
class Signals:
    """What was observed about a response. gate/quality/response_format.py says how it is stored."""

    error: bool = False  # the response ended in an error
    tools_ok: int = 0
    tools_failed: int = 0
    test_regressions: int = 0
    before: Counts | None = None  # the diagnostics before the response, and after it
    after: Counts | None = None

    def added(self, kind: str) -> int:
        """How many diagnostics of this kind the response added. It is negative if it removed some."""
        return (self.after or {}).get(kind, 0) - (self.before or {}).get(kind, 0)


@dataclass(frozen=True)
class Response:
    """All that an agent did about one prompt."""

    id: str
    session_id: str
    model_id: str
    provider_id: str
    timestamp: int | None = None  # in milliseconds; None keeps the stored time, or means now for a new response
    prompt_hash: str | None = None
    response_hash: str | None = None
    tokens_input: int | None = None
    tokens_output: int | None = None
    cost: float | None = None
    is_collaborative: bool = False  # subagents took part
    signals: Signals = field(default_factory=Signals)
    feedback: Feedback | None = None


@dataclass(frozen=True)
class Regression:
    """A response scored clearly lower than the responses just before it."""

    severity: Drop
    score_delta: float  # its composite score minus that of the earlier responses
    component: str  # the part that explains most of the drop, or "composite"
    description: str


@dataclass(frozen=True)
class Scored:
    """A response with its scores."""

    response: Response
    scores: Scores
    composite: float
    notes: str
    regression: Regression | None
    has_new_regression: bool  # scoring it this time found a regression, or a more severe one than before
