"""Matching the test ids in another tool's report to the repository's files."""

from collections.abc import Callable

from gate.languages import LANGUAGES
from gate.model import paths
from gate.model.results import file_of


def file_among(group: str, folder: str, exists: Callable[[str], bool]) -> str | None:
    """The file that `group`, the first part of an id, stands for. The tool ran in `folder`."""
    names = [group, *(name for language in LANGUAGES for name in language.files_for_report_group(group))]
    for name in names:
        for path in (paths.join(folder, name), name):
            if not path.startswith(("/", "..")) and exists(path):
                return path
    return None


def native_id(test: str, folder: str, exists: Callable[[str], bool]) -> str:
    """The id that the test has when gate runs it."""
    file = file_among(file_of(test), folder, exists)
    if file is not None:
        for language in LANGUAGES:
            if native := language.native_test_id(test, file):
                return native
    return test
