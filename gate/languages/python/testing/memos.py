"""Works out which tests may have received a value that a memo or a library kept. inject/_gate_memos.py records them.

A memo's name is a scope of all that was touched while it was being filled, and a path that its callers touched. Here it
becomes one more shared fixture, whose users are those callers.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from gate.model.trace import LASTING, Touch, outlives_tests

MEMO = "\0memo "  # as in inject/_gate_probes.py
LIBRARY = "\0library"  # the scope of the files that a library opened, as in inject/_gate_audit.py


@dataclass
class Users:
    tests: set[int] = field(default_factory=set)
    scopes: set[str] = field(default_factory=set)  # those that outlive tests, such as the statement of an import


def users_of_memos(
    touches: Mapping[str, Mapping[int, Touch]], fixtures: Mapping[str, Sequence[int]]
) -> dict[str, Users]:
    """The tests that called each memo: directly, through a fixture, or through a memo that it helped to fill."""
    calls = {path: sum(lines.values(), Touch()) for path, lines in touches.items() if path.startswith(MEMO)}
    found = {}
    for memo in calls:
        users = found[memo] = Users()
        seen, pending = {memo}, [memo]
        while pending:
            scope = pending.pop()
            if outlives_tests(scope):
                users.scopes.add(scope)
            users.tests.update(fixtures.get(scope, ()))
            if scope in calls:
                users.tests.update(calls[scope].tests)
                pending += set(calls[scope].scopes) - seen
                seen.update(calls[scope].scopes)
    return found


def settle_scopes(
    touches: Mapping[str, Mapping[int, Touch]], users: Mapping[str, Users], project_files: Container[str]
) -> None:
    """Drops the memos that served nobody, and gives a memo's work the scopes of its users that outlive tests."""

    @cache  # Most touches have the same scopes as many others.
    def settled(recorded: tuple[str, ...], library_may_keep: bool) -> tuple[str, ...]:
        scopes = set()
        for scope in recorded:
            if scope == LIBRARY:
                if library_may_keep:
                    scopes.add(LASTING)
            elif not scope.startswith(MEMO):
                scopes.add(scope)
            elif scope in users:
                scopes.update(users[scope].scopes)
                if users[scope].tests:
                    scopes.add(scope)
        return tuple(sorted(scopes))

    for path, lines in touches.items():
        # A library may keep a file that it has read, and gate cannot see who enters the library later. A module is
        # read only for its lines, as in a traceback, and a file outside the tree is most often the library's own.
        library_may_keep = path in project_files and not path.endswith(".py")
        for touch in lines.values():
            touch.scopes = settled(touch.scopes, library_may_keep)
