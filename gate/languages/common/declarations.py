"""Works out what a change did to tests, by comparing the tests that their files declare on both sides."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from gate.languages.common import syntax
from gate.languages.common.syntax import Node
from gate.model.change import Change, Hunk


@dataclass(frozen=True)
class DeclaredTest:
    lines: range
    code: str


@dataclass
class Declarations:
    """The test code of one file."""

    tests: dict[str, DeclaredTest] = field(default_factory=dict)  # by their names within the file
    support_code: set[str] = field(default_factory=set)  # helpers, fixtures and constants, but no imports

    def add_test(self, name: str, node: Node, code: str | None = None) -> None:
        """`code` is what counts as the test when two versions are compared. By default it is the node's tokens."""
        first_line, last_line = node.start_point[0] + 1, node.end_point[0] + 1
        self.tests[name] = DeclaredTest(range(first_line, last_line + 1), code or syntax.tokens(node))

    def alters(self, old: "Declarations") -> bool:
        """Whether a test that both versions have may now expect something else."""
        if self.support_code != old.support_code:
            return True
        return any(old.tests[name].code != self.tests[name].code for name in old.tests.keys() & self.tests.keys())


@dataclass(frozen=True)
class Differences:
    altered_files: frozenset[str]  # a test in these may now expect something else
    lost: frozenset[str]  # the ids of the tests that are gone from their files
    successors: dict[str, frozenset[str]]  # for a lost test, the new tests that may be it under another name or path


class _Test(NamedTuple):
    path: str
    name: str


def id_in_file(path: str, name: str) -> list[str]:
    """The usual id of a test."""
    return [f"{path}::{name}"]


def compare(
    change: Change,
    files: Collection[str],
    read: Callable[[str, bytes], Declarations],
    hunks: Callable[[str], list[Hunk]],
    ids_of: Callable[[str, str], Iterable[str]] = id_in_file,
) -> Differences:
    """`read` parses a file from its path and content. `ids_of` gives the ids that a file's named test may have."""
    old = {path: read(path, change.before.read(path) or b"") for path in files}
    new = {path: read(path, change.after.read(path) or b"") for path in files}
    added = [_Test(path, name) for path in files for name in new[path].tests if name not in old[path].tests]
    lost = [_Test(path, name) for path in files for name in old[path].tests if name not in new[path].tests]

    def successors_of(test: _Test) -> frozenset[str]:
        """The new tests that have the same name in any file, or that start where the diff replaced this one."""
        new_path = change.renames.get(test.path, test.path)
        old_lines = old[test.path].tests[test.name].lines
        replacing_lines = [hunk.new for hunk in hunks(new_path) if any(line in hunk.old for line in old_lines)]
        found: set[str] = set()
        for path, name in added:
            first_line = new[path].tests[name].lines[0]
            if name == test.name or (path == new_path and any(first_line in lines for lines in replacing_lines)):
                found.update(ids_of(path, name))
        return frozenset(found)

    successors: dict[str, frozenset[str]] = {}
    for test in lost:
        if candidates := successors_of(test):
            successors |= dict.fromkeys(ids_of(test.path, test.name), candidates)
    on_both_sides = [path for path in files if path in change.before and path in change.after]
    return Differences(
        altered_files=frozenset(path for path in on_both_sides if new[path].alters(old[path])),
        lost=frozenset(test_id for test in lost for test_id in ids_of(test.path, test.name)),
        successors=successors,
    )


def removed_definitions(
    change: Change, files: Collection[str], definitions: Callable[[str, bytes], Iterable[str]]
) -> frozenset[str]:
    """The names that these files defined, and that none of them defines any longer."""
    old = {name for path in files for name in definitions(path, change.before.read(path) or b"")}
    new = {name for path in files for name in definitions(path, change.after.read(path) or b"")}
    return frozenset(old - new)
