"""What an agent reports, whichever agent it is. Payloads change, so whatever has the wrong shape reads as absent."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gate.formats.documents import at
from gate.quality.intake import storable


@dataclass(frozen=True, kw_only=True)
class Event:
    session: str
    turn: str = ""  # the prompt that it belongs to, if the agent says
    model: str = ""
    provider: str = ""
    transcript: str = ""
    by_subagent: bool = False


@dataclass(frozen=True, kw_only=True)
class Began(Event):
    parent: str = ""  # the session that it is a subagent of
    is_resumed: bool = False


@dataclass(frozen=True, kw_only=True)
class Prompted(Event):
    text: str
    by_user: bool = True
    is_scored: bool = True


@dataclass(frozen=True, kw_only=True)
class Unscored(Event):
    """The next prompt only shows gate's own figures."""


@dataclass(frozen=True, kw_only=True)
class Shell(Event):
    """A command that is about to run, or has run."""

    call: str
    line: str
    folder: str = ""
    code: int | None = None  # None until it has ended
    out: str = ""
    err: str = ""


@dataclass(frozen=True, kw_only=True)
class ToolEnded(Event):
    call: str
    ok: bool
    edited: str = ""
    diagnostics: Mapping[str, list[tuple[str, int]]] = field(default_factory=dict)  # each file's kinds and lines


@dataclass(frozen=True, kw_only=True)
class Used(Event):
    message: str
    tokens_input: int
    tokens_output: int
    cost: float | None = None


@dataclass(frozen=True, kw_only=True)
class Said(Event):
    text: str


@dataclass(frozen=True, kw_only=True)
class Failed(Event):
    by_user: bool = False  # they interrupted it


@dataclass(frozen=True, kw_only=True)
class Reverted(Event):
    pass


@dataclass(frozen=True, kw_only=True)
class Stopped(Event):
    may_send_back: bool = True
    is_waiting: bool = False  # for other agents, which may be in the middle of an edit, and will wake it


@dataclass(frozen=True, kw_only=True)
class Ended(Event):
    pass


@dataclass
class Reply:
    for_user: list[str] = field(default_factory=list)
    for_agent: dict[str, str] = field(default_factory=dict)  # by session


def text(payload: Any, *keys: str) -> str:
    return storable(value) if isinstance(value := at(payload, *keys), str) else ""


def amount(payload: Any, *keys: str) -> float:
    value = at(payload, *keys)
    return value if type(value) in (int, float) and 0 <= value < 1 << 48 and math.isfinite(value) else 0


def items(payload: Any, *keys: str) -> list[Any]:
    return value if isinstance(value := at(payload, *keys), list) else []
