"""What a change did to Go tests, and how to repair the base's tests where they do not compile on the head's code."""

import json
import re
from collections.abc import Callable, Collection, Iterator

from gate.engine.radius import closure
from gate.languages.common import declarations, syntax
from gate.languages.common.pruning import CompileError
from gate.languages.common.rewriting import Replacement
from gate.languages.common.syntax import Node
from gate.languages.go.declarations import definitions, kind_of_test, read_tests
from gate.model import paths
from gate.model.change import Change, Hunk
from gate.model.command import Command
from gate.model.edits import TestEdits
from gate.model.plan import Plan
from gate.model.results import Outcome, Results, file_of, function_of

_RELATIVE_PATH_STRING = re.compile(r"""["'`](\.\.?/[\w./-]+)["'`]""")


def unchanged(plan: Plan, command: Command, support: Collection[str], head: Results) -> Iterator[str]:
    """The test files that no changed test code reaches, and whose declared tests all passed at the head."""
    reported = {function_of(test) for test in head.cases}
    not_passed = {file_of(test) for test, case in head.entries() if case.outcome is not Outcome.PASSED}
    for file in command.collects - closure(plan.graph, support) - not_passed:
        declared = read_tests(file, plan.change.after.read(file) or b"").tests
        if all(f"{file}::{name}" in reported for name in declared):
            yield file


def test_edits(plan: Plan, support: Collection[str], hunks: Callable[[str], list[Hunk]]) -> TestEdits:
    change, graph = plan.change, plan.graph
    go_files = [path for path in change.paths if path.endswith(".go")]
    tests = [path for path in go_files if path.endswith("_test.go")]
    data = [path for path in support if path not in tests and ("testdata/" in path or path not in graph.modules)]
    differences = declarations.compare(change, tests, read_tests, hunks)

    altered = {*differences.altered_files, *(path for path in data if path in change.before)}
    edited = {paths.parent(path) for path in differences.altered_files} | (closure(graph, altered) & graph.tests)
    if altered - graph.modules:  # any test may read a file that the graph does not know
        edited.add("")
    deleted_code = [path for path in go_files if path not in support and _is_deleted(change, path)]
    return TestEdits(
        restore={path: change.before.read(path) for path in (*tests, *data)},
        edited=frozenset(edited),
        successors=differences.successors,
        removed=declarations.removed_definitions(change, go_files, definitions),
        lost=differences.lost,
        removed_with_code=frozenset(_tests_of_deleted_code(plan, tests, deleted_code)),
    )


def repair(node: Node, error: CompileError) -> Replacement | None:
    """Removes the import or the declaration that has a compile error. A test is made to fail with the error."""
    enclosing = syntax.enclosing(node)[:-1]  # without the file itself
    for part in enclosing:
        if part.type == "import_spec":
            statement = part.parent  # or a list in parentheses, whose other imports stay
            return Replacement.of(statement if statement and statement.type == "import_declaration" else part)
    if not enclosing or enclosing[-1].type == "package_clause":
        return None
    declaration = enclosing[-1]
    kind = kind_of_test(declaration)
    if kind is None:
        return Replacement.of(declaration)
    name, message = syntax.text(syntax.field(declaration, "name")), json.dumps(error.message)
    if kind == "Example":
        return Replacement.of(declaration, f"func {name}() {{\npanic({message})\n// Output:\n}}")
    parameter_type = "testing.F" if kind == "Fuzz" else "testing.T"
    return Replacement.of(declaration, f"func {name}(t *{parameter_type}) {{ t.Fatal({message}) }}")


def _is_deleted(change: Change, path: str) -> bool:
    return path not in change.after and path not in change.renames


def _tests_of_deleted_code(plan: Plan, test_files: list[str], deleted_code: list[str]) -> Iterator[str]:
    """Test files that went with their whole package, and tests that name deleted code, as one does to `go run` it."""
    if not deleted_code:
        return
    change = plan.change
    folders = {paths.parent(path) for path in deleted_code}
    deleted_packages = folders - {paths.parent(path) for path in plan.graph.modules if path in change.after}
    deleted_places = {place for place in (*deleted_code, *folders) if place not in change.after.all_folders}

    def names_deleted_code(code: str, folder: str) -> bool:
        return any(paths.join(folder, name) in deleted_places for name in _RELATIVE_PATH_STRING.findall(code))

    for path in test_files:
        folder = paths.parent(path)
        if _is_deleted(change, path) and folder in deleted_packages:
            yield path
        declared = read_tests(path, change.before.read(path) or b"")
        for name, test in declared.tests.items():
            if names_deleted_code(test.code, folder):
                yield f"{path}::{name}"
        if path not in change.after and names_deleted_code(" ".join(declared.support_code), folder):
            yield path  # any test of the file may have used that helper
