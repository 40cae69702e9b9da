"""Tells which test files have the same tests at the base, so that the base need not collect them.

If a change edits only the bodies of functions, and the head's trace shows that none of those ran while the tests were
collected, then collecting at the base would have executed the very same code.
"""

import ast
from collections.abc import Collection, Iterator

from gate.engine.radius import closure
from gate.languages.python.syntax import Function, parsed
from gate.model import paths
from gate.model.command import Command
from gate.model.plan import Plan
from gate.model.results import Outcome, Results, file_of
from gate.model.trace import OPENED, UNTRACED

_RAISE_NO_QUESTION = (Outcome.PASSED, Outcome.NOT_RUN, Outcome.DESELECTED)


def unchanged(plan: Plan, command: Command, changed_tests: Collection[str], head: Results) -> set[str]:
    """The test files that no edited test file reaches, and in which nothing failed or was skipped."""
    trace, change = head.trace, plan.change
    if trace is None or not trace.complete or head.containers:
        return set()
    test_files = [path for path in changed_tests if _holds_only_tests(path, plan)]
    for path in set(change.paths).difference(test_files):
        lines: list[int] | None = None  # the whole file
        if path in plan.graph.modules or path.endswith(".py"):
            bodies = edited_bodies(change.before.read(path), change.after.read(path))
            if bodies is None:
                return set()
            lines = [*bodies, OPENED, UNTRACED]
        if trace.users(path, lines)[1]:
            return set()
    in_question = (
        test for test, case in head.cases.items() if case.outcome not in _RAISE_NO_QUESTION or case.skipped_subtests
    )
    return set(command.collects) - closure(plan.graph, test_files) - {*change.paths, *map(file_of, in_question)}


def edited_bodies(before: bytes | None, after: bytes | None) -> list[int] | None:
    """The new lines of the outermost functions whose bodies differ. None if anything else differs too."""
    old, new = parsed(before), parsed(after)
    if before is None or after is None or old is None or new is None:
        return None
    old_parts, new_parts = list(_parts(old.body)), list(_parts(new.body))
    if [outline for outline, _ in old_parts] != [outline for outline, _ in new_parts]:
        return None
    pairs = ((first, second) for (_, first), (_, second) in zip(old_parts, new_parts, strict=True))
    return [second.lineno for first, second in pairs if first and second and ast.dump(first) != ast.dump(second)]


def _parts(body: list[ast.stmt]) -> Iterator[tuple[object, Function | None]]:
    """What can be seen of each statement without calling a function, and the function that it defines, if any."""
    for node in body:
        if isinstance(node, Function | ast.ClassDef):
            heading = [_dumped(value) for name, value in ast.iter_fields(node) if name != "body"]
            if isinstance(node, Function):
                # A generator's body does not run when it is called, so a trace would not show that call.
                yields = any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in ast.walk(node))
                yield (type(node), heading, ast.get_docstring(node, clean=False), yields), node
            else:
                yield (heading, len(node.body)), None
                yield from _parts(node.body)
        else:
            yield ast.dump(node), None


def _dumped(value: object) -> object:
    if isinstance(value, list):
        return list(map(_dumped, value))
    return ast.dump(value) if isinstance(value, ast.AST) else value


def _holds_only_tests(path: str, plan: Plan) -> bool:
    is_shared = paths.name(path) in ("__init__.py", "conftest.py")
    return path in plan.graph.tests and path not in plan.graph.collectable and not is_shared
