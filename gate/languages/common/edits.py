"""What a change did to tests whose source gate cannot read. It is the default of `Runner.test_edits`."""

from collections.abc import Collection

from gate.languages.common.names import removed_names
from gate.model.edits import TestEdits
from gate.model.plan import Plan

_WHOLE_SUITE = ""


def whole_file_edits(plan: Plan, test_files: Collection[str]) -> TestEdits:
    """Restores the base's version of each changed test file.

    Which tests a file holds or serves is not known, so an edit to any of them may have changed what any test expects.
    """
    base = plan.change.before
    restore = {path: base.read(path) for path in test_files if path in base}
    changed_code = [path for path in plan.code if path not in test_files]
    return TestEdits(
        restore=restore,
        edited=frozenset([_WHOLE_SUITE] if restore else []),
        removed=removed_names(plan.change, changed_code, restore.values()),
    )
