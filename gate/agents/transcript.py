"""Tokens and the model from a Claude Code transcript. Its shape is no promise, and it may lag behind the hook."""

import datetime
import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.agents.events import amount, items, text
from gate.formats.documents import at

_READ = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


@dataclass
class Usage:
    offset: int  # where its prompt is
    messages: dict[str, list[float | None]] = field(default_factory=dict)  # tokens in and out, and no cost
    model: str = ""

    def add(self, entry: Any, is_main: bool) -> None:
        """One message may take several lines; the last has its fullest count."""
        message = at(entry, "message")
        name, model, usage = text(message, "id"), text(message, "model"), at(message, "usage")
        if text(entry, "type") == "assistant" and name and model != "<synthetic>":
            self.messages[name] = [sum(amount(usage, key) for key in _READ), amount(usage, "output_tokens"), None]
            self.model = model if is_main and model else self.model


def of_turn(
    path: Path, offset: int, own: Collection[str], others: Collection[str], since: float, is_over: bool
) -> Usage:
    """The stretches between prompts that hold the turn's `own` messages, and the latest unless it may be another's."""
    stretches = [Usage(offset)]
    for place, entry in _entries(path, offset):
        if _is_a_prompt(entry):
            stretches.append(Usage(place))
        elif text(entry, "message", "id") not in others:
            stretches[-1].add(entry, is_main=not at(entry, "isSidechain"))
    used = [one for one in stretches if one.messages]
    latest = [] if is_over and own else used[-1:]
    chosen = [one for one in used if one in latest or not one.messages.keys().isdisjoint(own)]
    found = Usage(chosen[0].offset if chosen else offset, model=chosen[-1].model if chosen else "")
    for one in chosen:
        found.messages |= one.messages
    start = datetime.datetime.fromtimestamp(since, datetime.UTC).isoformat(timespec="milliseconds")[:23]
    for file in path.with_suffix("").glob("subagents/*.jsonl"):
        for _, entry in _entries(file, 0) if file.stat().st_mtime >= since else ():
            if text(entry, "timestamp") >= start:
                found.add(entry, is_main=False)
    return found


def _is_a_prompt(entry: Any) -> bool:
    results = any(text(block, "type") == "tool_result" for block in items(entry, "message", "content"))
    aside = at(entry, "isSidechain") or at(entry, "isMeta") or at(entry, "isCompactSummary")
    return text(entry, "type") == "user" and not (results or aside)


def _entries(path: Path, offset: int) -> Iterator[tuple[int, Any]]:
    if not path.is_file():
        return
    with open(path, "rb") as file:
        place = file.seek(offset if offset <= path.stat().st_size else 0)
        for line in file:
            with suppress(ValueError, RecursionError):
                yield place, json.loads(line)
            place += len(line)
