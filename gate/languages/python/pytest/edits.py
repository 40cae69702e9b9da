"""Tells what a change did to pytest's tests, counting its settings as part of them."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from gate.languages.python.pytest.settings import CONFIG_FILES, tables
from gate.languages.python.testing import edits
from gate.model import paths
from gate.model.change import Change
from gate.model.edits import TestEdits
from gate.model.plan import Plan


def test_edits(plan: Plan, test_files: Collection[str], hunks: edits.Hunks) -> TestEdits:
    def doctest_files(path: str) -> list[str]:
        return [path] if path in plan.graph.doctests else []

    change = plan.change
    found = edits.test_edits(plan, test_files, hunks, doctest_files)
    settings_files = [path for path in change.paths if paths.name(path) in CONFIG_FILES]
    old_settings = {path: change.before.read(path) for path in settings_files if _mentions_pytest(change, path)}
    altered = [path for path in settings_files if path in change.before and _settings_differ(change, path)]
    return replace(found, restore={**old_settings, **found.restore}, lost=found.lost.union(altered))


def skip_causes(plan: Plan, test_files: Collection[str]) -> Iterator[str]:
    """pytest's settings, a conftest.py, and code that defines a name which stands beside a skip."""
    change = plan.change
    conftests = {paths.join(folder, "conftest.py") for file in test_files for folder in paths.ancestors(file)}
    near_skips = set(edits.code_near_skips(change, {*test_files, *conftests}))
    for path in change.paths:
        alters_settings = paths.name(path) in CONFIG_FILES and _settings_differ(change, path)
        if alters_settings or paths.name(path) == "conftest.py" or path in near_skips:
            yield path


def _settings_differ(change: Change, path: str) -> bool:
    return tables(change.before, path) != tables(change.after, path)


def _mentions_pytest(change: Change, path: str) -> bool:
    if "pytest" in paths.name(path):
        return True
    return any(b"pytest" in (side.read(path) or b"") for side in (change.before, change.after))
