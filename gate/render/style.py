"""How much detail an output has, and whether it is coloured."""

from dataclasses import dataclass

from gate.model.finding import Action, Verdict

_ANSI_COLOURS = {"block": "1;31", "inconclusive": "1;33", "pass": "1;32", "warn": "33", "none": "2"}


@dataclass(frozen=True)
class Style:
    verbose: bool = False
    colour: bool = False

    def paint(self, text: str, meaning: Action | Verdict) -> str:
        if not self.colour:
            return text
        return f"\x1b[{_ANSI_COLOURS[meaning]}m{text}\x1b[0m"

    def shorten(self, lines: list[str], limit: int, noun: str = "") -> list[str]:
        """Keep the first `limit` lines and count the rest, unless the output is verbose."""
        # A count takes a line too, so it would save nothing in place of a single line.
        if self.verbose or len(lines) <= limit + 1:
            return lines
        return [*lines[:limit], f"... and {len(lines) - limit} more {noun}".rstrip()]
