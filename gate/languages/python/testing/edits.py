"""Tells what a change did to a project's Python tests: which it edited, replaced or removed."""

import ast
import copy
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

from gate.languages.python.syntax import Definition, Function, bound_names, definitions, module_name, parsed
from gate.languages.python.testing import replay
from gate.model import paths
from gate.model.change import Change, FileChange, Hunk
from gate.model.edits import TestEdits
from gate.model.plan import Plan

Hunks = Callable[[str], list[Hunk]]

# A runner calls a function with such a name by itself.
_HOOK_PREFIXES = ("setup", "teardown", "asyncsetup", "asyncteardown", "load_tests", "pytest_")


def test_edits(
    plan: Plan, test_files: Collection[str], hunks: Hunks, doctest_files: Callable[[str], Collection[str]]
) -> TestEdits:
    """`test_files` are the changed files that are tests or exist for them.

    `doctest_files` gives the test files whose ids a module's doctests have, if any do.
    """
    change = plan.change
    code = [path for path in change.paths if path not in test_files and path.endswith(".py")]
    removed = frozenset(name for path in code for name in replay.removed_names(change, path))
    moved = replay.moved_names(change, code, removed)
    deleted_modules = _deleted_module_names(change, code)
    restore: dict[str, bytes | None] = {}
    edited: set[str] = set()
    removed_with_code: set[str] = set()
    for path in change.paths:
        if path in test_files and _affects_old_tests(path, plan):
            before = change.before.read(path)
            restore[path] = replay.tolerant(before, removed, moved) if before and path.endswith(".py") else before
            edited.update(_edited(path, plan))
            removed_with_code.update(_tests_that_name(deleted_modules, path, before))
        elif path in change.before and (hosts := doctest_files(path)):
            doctests = replay.restore_doctests(change.before.read(path), change.after.read(path))
            if doctests.source is not None:
                restore[path] = doctests.source
                edited.update(hosts)
            removed_with_code.update(_lost_doctests(path, hosts, doctests, change))
    return TestEdits(
        restore=restore,
        edited=frozenset(edited),
        successors={old: new for file in change.files for old, new in _successors(change, file, test_files, hunks)},
        removed=removed,
        lost=frozenset(_lost_tests(plan, test_files)),
        removed_with_code=frozenset(removed_with_code),
    )


def code_near_skips(change: Change, files: Iterable[str]) -> Iterator[str]:
    """The changed modules that define a name which these files use within a line of a skip."""
    words: set[bytes] = set()
    for file in files:
        lines = (change.after.read(file) or b"").splitlines()
        for index, line in enumerate(lines):
            if re.search(rb"skip|xfail|expectedFailure", line):
                words.update(re.findall(rb"\w+", b" ".join(lines[max(index - 1, 0) : index + 2])))
    for path in change.paths:
        if words and path.endswith(".py"):
            defined = re.findall(rb"^(?:def |class )?(\w+) *[=:(]", change.after.read(path) or b"", re.MULTILINE)
            if not words.isdisjoint(defined):
                yield path


def _affects_old_tests(path: str, plan: Plan) -> bool:
    """A new module does not, since no old test imports it. A new conftest.py or data file may."""
    return path in plan.change.before or paths.name(path) == "conftest.py" or path not in plan.graph.modules


def _lost_doctests(path: str, hosts: Collection[str], doctests: replay.Doctests, change: Change) -> Iterator[str]:
    """The ids, or the ends of the ids, of the doctests whose function or class is gone."""
    for host in hosts:
        if host == path and path not in change.after:
            yield path
            continue
        # In another file, the name of a doctest needs its module's to tell it from those of other modules.
        prefix = [] if host == path else [module_name(path, change.before)]
        for name in doctests.lost:
            yield f"{host}::{'.'.join([*prefix, *filter(None, name.split('::'))])}"


def _lost_tests(plan: Plan, test_files: Collection[str]) -> Iterator[str]:
    change = plan.change
    for path in change.paths:
        if path in change.before and path in plan.graph.tests and path in test_files:
            old, new = _tree(path, change.before.read(path)), _tree(path, change.after.read(path))
            if old and new:
                yield from (f"{path}::{name}" for name in _contents(old).tests.keys() - _contents(new).tests.keys())
            elif path not in change.after:
                yield path


def _tree(path: str, source: bytes | None) -> ast.Module | None:
    """None for a file that is not Python or does not parse. An absent file is an empty module."""
    return parsed(source) if path.endswith(".py") else None


def _deleted_module_names(change: Change, code: list[str]) -> set[str]:
    """The paths and dotted names of the deleted modules. A single word could mean anything, and is left out."""
    deleted = [path for path in code if path not in change.after and path not in change.renames]
    return {name for path in deleted for name in (path, module_name(path, change.before)) if "." in name}


def _tests_that_name(modules: set[str], path: str, source: bytes | None) -> Iterator[str]:
    """The tests that have one of these modules in a string, as a test does to run it in a child process."""
    tree = _tree(path, source) if modules else None
    for name, node in definitions(tree.body) if tree else ():
        constants = (inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant))
        if isinstance(node, Function) and not modules.isdisjoint(constants):
            yield f"{path}::{name}"


def _edited(path: str, plan: Plan) -> set[str]:
    """The narrowest scopes that hold every test whose meaning this file's change may have altered."""
    before, after = plan.change.before.read(path), plan.change.after.read(path)
    is_test_file = path in plan.graph.tests and path not in plan.graph.collectable
    if is_test_file and paths.name(path) != "__init__.py":
        widest_scope = path
    elif paths.name(path) == "conftest.py":
        widest_scope = paths.parent(path)
    else:
        widest_scope = ""  # Any test may use a helper or a data file.

    old_tree, new_tree = _tree(path, before), _tree(path, after)
    if old_tree is None or new_tree is None:
        return {widest_scope} if before is not None else set()
    old, new = _contents(old_tree), _contents(new_tree)
    if after is not None and _alters_shared_code(old_tree, old, new):
        return {widest_scope}
    changed = {f"{path}::{name}" for name, syntax in old.tests.items() if new.tests.get(name, syntax) != syntax}
    # A subclass runs the edited method under an id of its own.
    may_be_inherited = any(isinstance(node, ast.ClassDef) and node.bases for node in old_tree.body)
    if changed and (may_be_inherited or not is_test_file):
        return {widest_scope}
    return changed


@dataclass
class _Contents:
    """A test file, taken apart. Statements are compared by their syntax, which has no layout or comments."""

    tests: dict[str, str] = field(default_factory=dict)  # the syntax of each test function, by its name
    shared: dict[str, ast.AST] = field(default_factory=dict)  # every other statement, by its syntax


def _contents(tree: ast.Module) -> _Contents:
    contents = _Contents()

    def visit(body: list[ast.stmt], prefix: str) -> None:
        for node in body:
            if isinstance(node, Function) and node.name.startswith("test") and "fixture" not in _decorators(node):
                contents.tests[prefix + node.name] = ast.dump(node)
            elif isinstance(node, ast.ClassDef):
                heading = copy.copy(node)
                heading.body = []
                contents.shared[prefix + ast.dump(heading)] = heading
                visit(node.body, f"{prefix}{node.name}::")
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    contents.shared[f"{getattr(node, 'module', '')} {ast.dump(alias)}"] = alias
            elif not replay.is_docstring(node):
                contents.shared[prefix + ast.dump(node)] = node

    visit(tree.body, "")
    return contents


def _alters_shared_code(old_tree: ast.Module, old: _Contents, new: _Contents) -> bool:
    """Whether a statement outside the test functions was changed or removed. Dropping an import is harmless."""
    if any(syntax not in new.shared and not isinstance(node, ast.alias) for syntax, node in old.shared.items()):
        return True
    old_names = {name for statement in old_tree.body for name in bound_names(statement)}
    added = (node for syntax, node in new.shared.items() if syntax not in old.shared)
    return not all(_only_adds(node, old_names) for node in added)


def _decorators(node: Definition) -> str:
    return " ".join(map(ast.dump, node.decorator_list))


def _only_adds(node: ast.AST, old_names: set[str]) -> bool:
    """Whether a new statement leaves the tests that were already there as they were."""
    if isinstance(node, ast.alias):
        return node.name != "*" and old_names.isdisjoint(bound_names(node))
    if isinstance(node, Definition):
        is_automatic = "autouse" in _decorators(node) or node.name.lower().startswith(_HOOK_PREFIXES)
        return node.name not in old_names and not is_automatic
    names = bound_names(node)
    is_assignment = isinstance(node, ast.Assign | ast.AnnAssign) and bool(names)
    return is_assignment and old_names.isdisjoint(names) and "pytestmark" not in names


def _successors(
    change: Change, file: FileChange, test_files: Collection[str], hunks: Hunks
) -> Iterator[tuple[str, frozenset[str]]]:
    """Each function that left this file or its name, with the functions that took its place."""
    path, old_path = file.path, file.old_path or file.path
    if path not in test_files or not path.endswith(".py") or old_path not in change.before or path not in change.after:
        return
    old, new = _functions(change.before.read(old_path)), _functions(change.after.read(path))
    added = {name: node for name, node in new.items() if name not in old}
    for name, node in old.items():
        if name in new:
            successors = {name} if old_path != path else set()
        else:
            lines = _replacement_lines(node, hunks(path))
            successors = {other for other, function in added.items() if function.lineno in lines}
            successors.update(other for other, function in added.items() if function.name == node.name)
        if successors:
            yield f"{old_path}::{name}", frozenset(f"{path}::{successor}" for successor in successors)


def _functions(source: bytes | None) -> dict[str, Function]:
    tree = parsed(source)
    return {name: node for name, node in definitions(tree.body) if isinstance(node, Function)} if tree else {}


def _replacement_lines(function: Function, hunks: list[Hunk]) -> set[int]:
    """The new lines of the hunks that overlap an old function."""
    old_lines = range(function.lineno, (function.end_lineno or function.lineno) + 1)
    return {line for hunk in hunks if any(old in hunk.old for old in old_lines) for line in hunk.new}
