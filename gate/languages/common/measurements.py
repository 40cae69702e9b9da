"""Reads what gate's code inside a runner reports about the limits on a run."""

from collections.abc import Mapping
from typing import Any

from gate.model.limits import Miss, Tally


def tallies(files: Mapping[str, Any]) -> dict[str, Tally]:
    """Each file comes as its total and a list of misses, and each miss as its lines and a label."""
    return {
        file: Tally(total, frozenset(Miss(tuple(lines), label) for lines, label in misses))
        for file, (total, misses) in files.items()
    }
