"""Phrases that several layers use."""

from collections.abc import Sequence


def some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def lacking(path: str) -> str:
    return f"it looks for {path}, which git ignores, so a clone lacks it"
