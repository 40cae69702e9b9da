"""What gate needs from a test runner."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # A plan loads this module, and needs none of these.
    from gate.engine.rollcall import Expected
    from gate.execution.launch import Job
    from gate.languages.common.expected import Suite
    from gate.model.change import Hunk, Snapshot
    from gate.model.command import Command
    from gate.model.edits import TestEdits
    from gate.model.plan import Plan
    from gate.model.results import Results, Selection


def _whole_command(command: Command, tests: Collection[str]) -> str:
    return command.typed(command.run)


def _whole_file_edits(plan: Plan, test_files: Collection[str], hunks: Callable[[str], list[Hunk]]) -> TestEdits:
    from gate.languages.common.edits import whole_file_edits

    return whole_file_edits(plan, test_files)


def _run_unchanged(job: Job) -> None:
    job.execute(job.command.run)


def _changed_settings(plan: Plan, files: Collection[str]) -> Iterable[str]:
    return plan.graph.settings.intersection(plan.change.paths)


@dataclass(frozen=True)
class Runner:
    """A runner's functions. Only `run` is required, and the defaults of the others are safe."""

    run: Callable[[Job, Selection], Results]
    """Runs the selected tests in a fresh process."""

    reproduce: Callable[[Command, Collection[str]], str] = _whole_command
    """Gives the line that a person types to run these tests."""

    test_edits: Callable[[Plan, Collection[str], Callable[[str], list[Hunk]]], TestEdits] = _whole_file_edits
    """Tells what a change did to the tests. It gets the changed test files, and a way to get a file's hunks."""

    observe: Callable[[Job], Results | None] = _run_unchanged
    """Runs the command for `gate run`, exactly as the user typed it. None keeps only its exit status."""

    stand_by: Callable[[Job], None] | None = None
    """Starts a process for a later `run` on this side, if the runner can wait before it loads the project."""

    skip_causes: Callable[[Plan, Collection[str]], Iterable[str]] = _changed_settings
    """Gives the changed files that may keep tests from running. It gets the test files in which some did not run."""

    unchanged: Callable[[Plan, Command, Collection[str], Results], Iterable[str]] = lambda *_: ()
    """Gives the test files that the base need not run, because nothing failed and they hold the same tests there."""

    expected_tests: Callable[[Suite, str, bytes], Iterable[Expected]] = lambda *_: ()
    """Reads from a file's source the tests that every complete run reports. An imported report must have them."""

    limit_settings: Callable[[Command, Snapshot, Mapping[str, str]], frozenset[str]] = lambda *_: frozenset()
    """Gives the files that set a limit on the whole run, such as a coverage floor. None of them means no limit."""
