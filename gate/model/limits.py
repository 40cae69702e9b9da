"""Limits on a whole test run, such as a coverage floor, and how one run measured against them."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Limit:
    measure: str  # what it counts: lines, branches, warnings
    floor: float | None = None  # the least percentage that must be covered
    most: int | None = None  # or else the most misses that are allowed
    overall: bool = True  # it applies to the total of all files, and not to each file or to some of them


@dataclass(frozen=True)
class Miss:
    """One thing that counts against a limit: code that did not run, or a warning."""

    lines: tuple[int, ...]  # a statement's line, or both ends of a branch
    label: str = ""  # what tells it from others on those lines


@dataclass(frozen=True)
class Tally:
    """One measure of one file."""

    total: int = 0
    misses: frozenset[Miss] = frozenset()


@dataclass(frozen=True)
class Measurement:
    """How one run did against its limits."""

    limits: frozenset[Limit] = frozenset()
    tallies: Mapping[str, Mapping[str, Tally]] = field(default_factory=dict)  # by measure, then by file
    crossed: Mapping[str, str] = field(default_factory=dict)  # the runner's verdict: a message for each limit's name
