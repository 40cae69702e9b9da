"""What gate knows of one agent session between hook calls. It holds no prompt and no response."""

import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gate.ledger import drafts
from gate.ledger.cache import digest
from gate.model.clock import DAY_SECONDS
from gate.model.quality import Feedback, Response, Signals
from gate.model.stored import known

_KEPT_TURNS = 50


@dataclass
class Turn:
    """One prompt, and all that the agent does about it."""

    id: str
    started: float
    keys: list[str] = field(default_factory=list)  # the agent's own names for it
    is_scored: bool = True
    model: str = ""
    provider: str = ""
    prompt_hash: str | None = None
    sketch: str = ""
    response_hash: str | None = None
    tools: dict[str, bool] = field(default_factory=dict)  # whether each call succeeded
    messages: dict[str, list[float | None]] = field(default_factory=dict)  # tokens in, tokens out and cost
    error: bool = False
    interrupted: bool = False
    delegated: bool = False
    branch: str | None = None
    before: str | None = None  # the working tree at its prompt, as a commit
    edited: list[str] = field(default_factory=list)  # by the agent's own account
    edits: dict[str, list[str | None]] = field(default_factory=dict)  # each changed file's blob, before and after
    reported: dict[str, list[Any]] = field(default_factory=dict)  # a language server's kinds and lines, by file
    diagnostics: list[dict[str, int]] | None = None  # before and after
    regressions: int = 0
    blamed: list[str] | None = None  # what its last check found to be worse
    stopped: bool = False
    sent_back: str | None = None  # the hash of what gate told the agent
    feedback: Feedback | None = None
    stored: str = ""  # a digest of what the store was last given

    def response(self, session: str, model: str) -> Response:
        tokens_in, tokens_out, costs = (
            [value for one in self.messages.values() if (value := one[at]) is not None] for at in range(3)
        )
        before, after = self.diagnostics or (None, None)
        failed = sum(not ok for ok in self.tools.values())
        return Response(
            *(self.id, session, self.model or model or "unknown", self.provider or "unknown"),
            timestamp=int(self.started * 1000),
            prompt_hash=self.prompt_hash,
            response_hash=self.response_hash,
            tokens_input=int(sum(tokens_in)) if tokens_in else None,
            tokens_output=int(sum(tokens_out)) if tokens_out else None,
            cost=round(sum(costs), 10) if costs else None,
            is_collaborative=self.delegated,
            signals=Signals(self.error, len(self.tools) - failed, failed, self.regressions, before, after),
            feedback=self.feedback and Feedback(self.feedback),
        )


@dataclass
class Start:
    """The repository when the session began."""

    commit: str  # the working tree, as a commit
    head: str | None
    branch: str | None
    tips: list[str]  # of every branch
    at: float


@dataclass
class Conversation:
    id: str
    parent: str = ""
    model: str = ""
    transcript: str = ""
    offset: int = 0  # how much of the transcript is about earlier turns
    start: Start | None = None
    turns: list[Turn] = field(default_factory=list)
    skips_next: bool = False
    owes_a_check: bool = False
    running: dict[str, list[Any]] = field(default_factory=dict)  # each verifier's tree, time and folder at its start
    diagnosed: dict[str, list[Any]] = field(default_factory=dict)  # what a language server last said of each file

    def turn(self, key: str = "") -> Turn:
        """The one of that name, else the latest. Hooks may have been installed in the middle of one."""
        if not self.turns:
            self.begin(key)
        return self.named(key) or self.turns[-1]

    def blamed_before(self, turn: Turn | None) -> list[str]:
        """What was already worse when it began; without a turn, what is now."""
        earlier = self.turns[: self.turns.index(turn) if turn else None]
        return next((one.blamed for one in reversed(earlier) if one.blamed is not None), [])

    def named(self, key: str) -> Turn | None:
        return next((turn for turn in self.turns if key in turn.keys), None)

    def begin(self, key: str) -> Turn:
        name = key if key and not self.named(key) else os.urandom(8).hex()
        self.turns = [*self.turns[1 - _KEPT_TURNS :], Turn(name, time.time(), [key] * (name == key))]
        return self.turns[-1]


def folder_of(home: Path, session: str) -> Path:
    return home / digest(session)


@contextmanager
def opened(home: Path, session: str) -> Iterator[Conversation]:
    """Hooks run side by side, so each waits its turn. What it changed is saved even if it then fails."""
    folder = folder_of(home, session)
    (folder / "objects").mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        conversation = _load(folder / "state.json") or Conversation(session)
        try:
            yield conversation
        finally:
            save(home, conversation)


def save(home: Path, conversation: Conversation) -> None:
    drafts.write(folder_of(home, conversation.id) / "state.json", json.dumps(asdict(conversation)))


def forget_idle(home: Path, days: float) -> None:
    for folder in home.iterdir():
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - days * DAY_SECONDS:
                shutil.rmtree(folder)


def _load(file: Path) -> Conversation | None:
    """A damaged one is begun again."""
    with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
        found = known(Conversation, json.loads(file.read_text()))
        found["start"] = found["start"] and Start(**known(Start, found["start"]))
        found["turns"] = [Turn(**known(Turn, one)) for one in found["turns"]]
        return Conversation(**found)
    return None
