"""Reads a turn's tokens and model from a Claude Code transcript.

The transcript's format is not documented, and it may lag behind the hooks.
"""

import datetime
import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.agents.conversation import MessageUsage, Turn
from gate.agents.payloads import amount, items, text
from gate.formats.documents import at

_INPUT_KEYS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


@dataclass
class Usage:
    """The model's messages that follow a prompt."""

    offset: int  # of the prompt in the transcript, in bytes
    messages: dict[str, MessageUsage] = field(default_factory=dict)
    model: str = ""  # of the main agent

    def add(self, entry: Any, by_main_agent: bool) -> None:
        """One message may take several entries. The last has its final count, and replaces the others."""
        message = at(entry, "message")
        message_id, model = text(message, "id"), text(message, "model")
        if text(entry, "type") != "assistant" or not message_id or model == "<synthetic>":
            return
        tokens_input = sum(amount(message, "usage", key) for key in _INPUT_KEYS)
        self.messages[message_id] = MessageUsage(tokens_input, amount(message, "usage", "output_tokens"), cost=None)
        if by_main_agent and model:
            self.model = model


def usage_of(turn: Turn, path: Path, offset: int, other_turns_messages: Collection[str], is_over: bool) -> Usage:
    """Read from `offset` on. A turn that `is_over` may already be followed by the next one's messages."""
    segments = _segments(path, offset, other_turns_messages)
    # A segment is the turn's if it has a message that is known to be. So is the last, unless it may be the next turn's.
    takes_the_last = not is_over or not turn.messages
    chosen = [
        segment
        for segment in segments
        if any(message_id in turn.messages for message_id in segment.messages)
        or (takes_the_last and segment is segments[-1])
    ]
    usage = Usage(chosen[0].offset, model=chosen[-1].model) if chosen else Usage(offset)
    for segment in chosen:
        usage.messages |= segment.messages
    for entry in _subagent_entries(path, since=turn.started):
        usage.add(entry, by_main_agent=False)
    return usage


def _segments(path: Path, offset: int, ignored_messages: Collection[str]) -> list[Usage]:
    """Split the transcript at each prompt, and keep the parts in which the model wrote something."""
    segments = [Usage(offset)]
    for entry_offset, entry in _entries(path, offset):
        if _is_a_prompt(entry):
            segments.append(Usage(entry_offset))
        elif text(entry, "message", "id") not in ignored_messages:
            segments[-1].add(entry, by_main_agent=not at(entry, "isSidechain"))
    return [segment for segment in segments if segment.messages]


def _subagent_entries(path: Path, since: float) -> Iterator[Any]:
    # Times in ISO 8601 can be compared as text.
    start = datetime.datetime.fromtimestamp(since, datetime.UTC).isoformat(timespec="milliseconds")
    start = start.removesuffix("+00:00")
    for file in path.with_suffix("").glob("subagents/*.jsonl"):
        if file.stat().st_mtime >= since:
            yield from (entry for _, entry in _entries(file, 0) if text(entry, "timestamp") >= start)


def _is_a_prompt(entry: Any) -> bool:
    """Tool results and the client's own notes are entries of the type "user" too."""
    is_tool_result = any(text(block, "type") == "tool_result" for block in items(entry, "message", "content"))
    is_note = at(entry, "isSidechain") or at(entry, "isMeta") or at(entry, "isCompactSummary")
    return text(entry, "type") == "user" and not is_tool_result and not is_note


def _entries(path: Path, offset: int) -> Iterator[tuple[int, Any]]:
    """Each line that is JSON, with its offset. A file that has become shorter than `offset` is read from its start."""
    if not path.is_file():
        return
    with open(path, "rb") as file:
        position = file.seek(offset if offset <= path.stat().st_size else 0)
        for line in file:
            with suppress(ValueError, RecursionError):
                yield position, json.loads(line)
            position += len(line)
