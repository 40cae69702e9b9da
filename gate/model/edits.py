"""What a change did to the tests themselves, as their runner reads it from their source."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class TestEdits:
    # The files to write over the head, or with None to delete, so that it has the base's tests.
    restore: Mapping[str, bytes | None] = field(default_factory=dict)
    # The functions, files and folders whose tests may now expect something else.
    edited: frozenset[str] = frozenset()
    # For a test function that is gone, those that took its place.
    successors: Mapping[str, frozenset[str]] = field(default_factory=dict)
    # The names that the code no longer defines.
    removed: frozenset[str] = frozenset()
    # The tests that are gone from their files, and the changed settings that may leave some out.
    lost: frozenset[str] = frozenset()
    # The tests that were in code which is gone, or that ran such code by name.
    removed_with_code: frozenset[str] = frozenset()
