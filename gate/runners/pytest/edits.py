"""What a change did to pytest's tests: which it edited, replaced or orphaned."""

import ast
import copy
import re
from collections.abc import Callable, Collection, Iterator

from gate.graph.python.pytest_settings import CONFIG_FILES, tables
from gate.graph.python.syntax import Definition, Function, bound_names, definitions, module_name, parsed
from gate.model import paths
from gate.model.change import Change, Hunk
from gate.model.plan import Plan
from gate.runners.protocol import TestEdits
from gate.runners.pytest.replay import graft, moved_names, removed_names, tolerant


def test_edits(plan: Plan, support: Collection[str], hunks: Callable[[str], list[Hunk]]) -> TestEdits:
    change, graph = plan.change, plan.graph
    code = [path for path in change.paths if path not in support and path.endswith(".py")]
    removed = frozenset(name for path in code for name in removed_names(change, path))
    moved = moved_names(change, code, removed)
    restore: dict[str, bytes | None] = {}
    edited: set[str] = set()
    orphans: set[str] = set()
    for path in change.paths:
        before, after = change.before.read(path) if path in support else None, None
        if path in support and (before is not None or paths.name(path) == "conftest.py" or path not in graph.modules):
            after = change.after.read(path)
            restore[path] = tolerant(before, removed, moved) if before and path.endswith(".py") else before
            edited.update(_edited(path, before, after, plan))
            orphans.update(_launchers(path, before, [one for one in code if one not in change.after], change))
        elif paths.name(path) in CONFIG_FILES and _mentions_pytest(change, path):
            restore[path] = change.before.read(path)
        elif path in graph.doctests and path in change.before:
            grafted, changed, lost = graft(path, change.before.read(path), change.after.read(path))
            restore |= {path: grafted} if changed else {}
            edited.update([path] if changed else [])
            orphans.update(lost)
    successors = {
        old: new for file in change.files for old, new in _successors(change, file.path, file.old_path, support, hunks)
    }
    return TestEdits(
        restore, frozenset(edited), successors, removed, frozenset(_lost(plan, support)), frozenset(orphans)
    )


def muters(plan: Plan, muted: Collection[str]) -> Iterator[str]:
    """pytest's settings, a conftest.py, and code that defines a name which stands beside a skip."""
    change = plan.change
    conftests = {paths.join(folder, "conftest.py") for file in muted for folder in paths.ancestors(file)}
    sources = b"\n".join(change.after.read(file) or b"" for file in {*muted, *conftests} if file in change.after)
    lines = sources.splitlines()
    near = (lines[max(at - 1, 0) : at + 2] for at, line in enumerate(lines) if re.search(rb"skip|xfail", line))
    named = {word for few in near for line in few for word in re.findall(rb"\w+", line)}
    for path in change.paths:
        if paths.name(path) in CONFIG_FILES:
            yield from [path] * (tables(change.before, path) != tables(change.after, path))
        elif paths.name(path) == "conftest.py":
            yield path
        elif named and path.endswith(".py"):
            defined = re.findall(rb"^(?:def |class )?(\w+) *[=:(]", change.after.read(path) or b"", re.MULTILINE)
            yield from [path] * (not named.isdisjoint(defined))


def _lost(plan: Plan, support: Collection[str]) -> Iterator[str]:
    change = plan.change
    for path in (path for path in change.paths if path in change.before):
        if path in plan.graph.tests and path in support:
            old, new = (
                parsed(side.read(path)) if path.endswith(".py") else None for side in (change.before, change.after)
            )
            if old and new:
                yield from (f"{path}::{name}" for name in _split(old)[0].keys() - _split(new)[0].keys())
            elif path not in change.after:
                yield path
        elif paths.name(path) in CONFIG_FILES and tables(change.before, path) != tables(change.after, path):
            yield path


def _mentions_pytest(change: Change, path: str) -> bool:
    return "pytest" in paths.name(path) or any(
        b"pytest" in (side.read(path) or b"") for side in (change.before, change.after)
    )


def _launchers(path: str, source: bytes | None, deleted: list[str], change: Change) -> Iterator[str]:
    """Tests that name a deleted module in a string, as one does to run it in a child process."""
    kept = {file.old_path for file in change.files}
    spellings = {
        name for one in deleted if one not in kept for name in (one, module_name(one, change.before)) if "." in name
    }
    tree = parsed(source) if spellings and path.endswith(".py") else None
    for name, node in definitions(tree.body) if tree else ():
        texts = (one.value for one in ast.walk(node) if isinstance(one, ast.Constant) and isinstance(one.value, str))
        if isinstance(node, Function) and not spellings.isdisjoint(texts):
            yield f"{path}::{name}"


def _edited(path: str, before: bytes | None, after: bytes | None, plan: Plan) -> set[str]:
    """The narrowest scopes that hold every test whose meaning this file's change may have altered."""
    is_test = path in plan.graph.tests and path not in plan.graph.collectable
    whole = path if is_test else paths.parent(path) if paths.name(path) == "conftest.py" else ""
    old, new = (parsed(source) if path.endswith(".py") else None for source in (before, after))
    if old is None or new is None:
        return {whole} if before is not None else set()
    (old_tests, old_rest), (new_tests, new_rest) = _split(old), _split(new)
    known = {name for statement in old.body for name in bound_names(statement)}
    harmless = all(_only_adds(node, known) for dump, node in new_rest.items() if dump not in old_rest)
    kept = all(dump in new_rest or isinstance(node, ast.alias) for dump, node in old_rest.items())
    changed = {f"{path}::{name}" for name, dump in old_tests.items() if new_tests.get(name, dump) != dump}
    inherited = any(isinstance(node, ast.ClassDef) and node.bases for node in old.body)
    if (after is not None and not (harmless and kept)) or (changed and (inherited or not is_test)):
        return {whole}
    return changed


def _split(tree: ast.Module) -> tuple[dict[str, str], dict[str, ast.AST]]:
    """The test functions by name, and every other statement, each as its syntax without layout or comments."""
    tests: dict[str, str] = {}
    rest: dict[str, ast.AST] = {}

    def visit(body: list[ast.stmt], prefix: str) -> None:
        for node in body:
            if isinstance(node, Function) and node.name.startswith("test") and "fixture" not in _decorators(node):
                tests[prefix + node.name] = ast.dump(node)
            elif isinstance(node, ast.ClassDef):
                shell = copy.copy(node)
                shell.body = []
                rest[prefix + ast.dump(shell)] = shell
                visit(node.body, f"{prefix}{node.name}::")
            elif isinstance(node, ast.Import | ast.ImportFrom):
                rest.update({f"{getattr(node, 'module', '')} {ast.dump(alias)}": alias for alias in node.names})
            elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
                rest[prefix + ast.dump(node)] = node

    visit(tree.body, "")
    return tests, rest


def _decorators(node: Definition) -> str:
    return " ".join(map(ast.dump, node.decorator_list))


def _only_adds(node: ast.AST, known: set[str]) -> bool:
    """Whether a new statement leaves the tests that were already there as they were."""
    if isinstance(node, ast.alias):
        return node.name != "*" and known.isdisjoint(bound_names(node))
    if isinstance(node, Definition):
        automatic = "autouse" in _decorators(node) or node.name.lower().startswith(("setup", "pytest_"))
        return node.name not in known and not automatic
    names = bound_names(node)
    plain = isinstance(node, ast.Assign | ast.AnnAssign) and bool(names)
    return plain and known.isdisjoint(names) and "pytestmark" not in names


def _successors(
    change: Change, path: str, old_path: str | None, support: Collection[str], hunks: Callable[[str], list[Hunk]]
) -> Iterator[tuple[str, frozenset[str]]]:
    old_path = old_path or path
    if path not in support or not path.endswith(".py") or old_path not in change.before or path not in change.after:
        return
    old, new = (
        {name: node for name, node in definitions(tree.body) if isinstance(node, Function)} if tree else {}
        for tree in (parsed(change.before.read(old_path)), parsed(change.after.read(path)))
    )
    for name, node in old.items():
        if name in new:
            heirs = {name} if old_path != path else set()
        else:
            span = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            lines = {line for hunk in hunks(path) if any(at in hunk.old for at in span) for line in hunk.new}
            heirs = {heir for heir, one in new.items() if heir not in old and one.lineno in lines}
            heirs.update(heir for heir in new.keys() - old.keys() if heir.rpartition("::")[2] == node.name)
        if heirs:
            yield f"{old_path}::{name}", frozenset(f"{path}::{heir}" for heir in heirs)
