"""What gate needs from a test runner."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from gate.model.change import Hunk
from gate.model.command import Command
from gate.model.plan import Plan
from gate.model.results import Results, Selection
from gate.runners.launch import Job


@dataclass(frozen=True)
class TestEdits:
    """What a change did to the tests themselves."""

    restore: Mapping[str, bytes | None] = field(default_factory=dict)  # laid over the head, they are the base's tests
    edited: frozenset[str] = frozenset()  # functions, files and folders whose tests may now expect something else
    successors: Mapping[str, frozenset[str]] = field(default_factory=dict)  # a function to those that took its place
    removed: frozenset[str] = frozenset()  # names that the code no longer defines
    lost: frozenset[str] = frozenset()  # tests that are gone from their files, and settings that may leave some out
    orphans: frozenset[str] = frozenset()  # tests that lived in code which is gone, or that ran it by name


class Runner(Protocol):
    def run(self, job: Job, selection: Selection) -> Results:
        """Run the selection in a fresh process."""

    def observe(self, job: Job) -> Results | None:
        """Run the command just as it is, and record what it does if that leaves it as it is."""

    def stand_by(self, job: Job) -> None:
        """Start a process for a later `run` on this side, if the runner can wait before it loads the project."""

    def reproduce(self, command: Command, tests: Collection[str]) -> str:
        """The line that a person types to run these tests."""

    def muters(self, plan: Plan, muted: Collection[str]) -> Iterable[str]:
        """The changed files that may keep tests from running. `muted` is the test files in which some did not run."""

    def unchanged(self, plan: Plan, command: Command, support: Collection[str], head: Results) -> Iterable[str]:
        """Test files that the base need not run: nothing failed, and their source shows that it has no other tests."""

    def test_edits(self, plan: Plan, support: Collection[str], hunks: Callable[[str], list[Hunk]]) -> TestEdits:
        """`support` is the changed files that are tests or exist for them."""
