"""Tells which test files have the same tests at the base, so that the base need not collect them.

Selection by trace may have shown that. Or else the change edits only the bodies of functions, and the head's trace
shows that none of those ran while the tests were collected, so that the base would execute the very same code.
"""

from collections.abc import Collection

from gate.engine.radius import closure
from gate.languages.python.names import differences
from gate.model import paths
from gate.model.command import Command
from gate.model.plan import Plan
from gate.model.results import Outcome, Results, file_of
from gate.model.trace import OPENED, UNTRACED, Trace

_RAISE_NO_QUESTION = (Outcome.PASSED, Outcome.NOT_RUN, Outcome.DESELECTED)


def unchanged(plan: Plan, command: Command, changed_tests: Collection[str], head: Results) -> set[str]:
    """The test files that the base has with the same tests, and in which nothing failed or was skipped."""
    if head.trace is None or not head.trace.complete or head.containers:
        return set()
    same = set(command.focus.unaffected.same_listing)
    if not same.issuperset(set(command.focus.files or command.collects).difference(plan.change.paths)):
        same |= _collected_alike(plan, command, changed_tests, head.trace)
    in_question = (
        test for test, case in head.cases.items() if case.outcome not in _RAISE_NO_QUESTION or case.skipped_subtests
    )
    return same - {*plan.change.paths, *map(file_of, in_question)}


def _collected_alike(plan: Plan, command: Command, changed_tests: Collection[str], trace: Trace) -> set[str]:
    change = plan.change
    test_files = [path for path in changed_tests if _holds_only_tests(path, plan)]
    for path in set(change.paths).difference(test_files):
        lines: list[int] | None = None  # the whole file
        if path in plan.graph.modules or path.endswith(".py"):
            branches = edited_branches(change.before.read(path), change.after.read(path))
            if branches is None:
                return set()
            lines = [*branches, OPENED, UNTRACED]
        if trace.users(path, lines)[1]:
            return set()
    return set(command.collects) - closure(plan.graph, test_files)


def edited_branches(before: bytes | None, after: bytes | None) -> list[int] | None:
    """The keys of the changed branches in a trace of the head. None if anything but the bodies of functions differs."""
    if before is None or after is None:
        return None
    edit = differences.compare(after, before)
    return None if edit.problem or edit.changes_names else edit.branches


def _holds_only_tests(path: str, plan: Plan) -> bool:
    is_shared = paths.name(path) in ("__init__.py", "conftest.py")
    return path in plan.graph.tests and path not in plan.graph.collectable and not is_shared
