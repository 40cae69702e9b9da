"""Tells what a change did to tests that unittest loads."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

from gate.languages.python.syntax import parsed
from gate.languages.python.testing import edits
from gate.model import paths
from gate.model.change import Change
from gate.model.edits import TestEdits
from gate.model.plan import Plan


def test_edits(plan: Plan, test_files: Collection[str], hunks: edits.Hunks) -> TestEdits:
    change = plan.change

    @cache
    def files_that_load_doctests() -> list[str]:
        """A doctest belongs to the file whose `load_tests` adds it."""
        reached = [
            path for path in plan.radius.reached if path in plan.graph.tests or paths.name(path) == "__init__.py"
        ]
        return [path for path in reached if b"DocTestSuite" in (change.before.read(path) or b"")]

    def doctest_files(path: str) -> list[str]:
        has_doctests = path.endswith(".py") and b">>>" in (change.before.read(path) or b"")
        return files_that_load_doctests() if has_doctests else []

    found = edits.test_edits(plan, test_files, hunks, doctest_files)
    if not found.removed:
        return found
    # The plugin needs to know these. A removed name in a class's set-up excuses its tests only if the class is gone.
    return replace(found, removed=found.removed.union(_removed_classes(change, test_files)))


def skip_causes(plan: Plan, test_files: Collection[str]) -> Iterator[str]:
    return edits.code_near_skips(plan.change, test_files)


def _removed_classes(change: Change, test_files: Collection[str]) -> Iterator[str]:
    for path in test_files:
        if path.endswith(".py") and path in change.before:
            remaining = _classes(change.after.read(change.renames.get(path, path)))
            yield from (f"{path}::{name}" for name in _classes(change.before.read(path)) - remaining)


def _classes(source: bytes | None) -> set[str]:
    tree = parsed(source)
    return {node.name for node in tree.body if isinstance(node, ast.ClassDef)} if tree else set()
