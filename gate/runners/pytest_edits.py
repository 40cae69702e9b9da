"""What a change did to pytest's tests, and how to lay the base's version of them over the head's code."""

import ast
import copy
from collections.abc import Callable, Collection, Iterator

from gate.graph.pytest_settings import CONFIG_FILES
from gate.graph.python_facts import parse
from gate.model import paths
from gate.model.change import Change, Hunk, Snapshot
from gate.model.plan import Plan
from gate.runners.protocol import TestEdits

Function = ast.FunctionDef | ast.AsyncFunctionDef
Import = ast.Import | ast.ImportFrom
Definition = Function | ast.ClassDef

_GUARD = """
try: pass
except (ImportError, NameError, AttributeError) as _gate_error: __import__("_gate_gone").absorb(_gate_error, *{bound})
"""


def test_edits(plan: Plan, support: Collection[str], hunks: Callable[[str], list[Hunk]]) -> TestEdits:
    change, graph = plan.change, plan.graph
    code = [path for path in change.paths if path not in support and path.endswith(".py")]
    removed = frozenset(name for path in code for name in _removed_names(change, path))
    moved = _moved_names(change, code, removed)
    restore: dict[str, bytes | None] = {}
    edited: set[str] = set()
    orphans: set[str] = set()
    for path in change.paths:
        before, after = change.before.read(path) if path in support else None, None
        if path in support and (before is not None or paths.name(path) == "conftest.py" or path not in graph.modules):
            after = change.after.read(path)
            restore[path] = _tolerant(before, removed, moved) if before and path.endswith(".py") else before
            edited.update(_edited(path, before, after, plan))
            orphans.update(_launchers(path, before, [one for one in code if one not in change.after], change))
        elif paths.name(path) in CONFIG_FILES and _mentions_pytest(change, path):
            restore[path] = change.before.read(path)
        elif path in graph.doctests and path in change.before:
            grafted, changed, lost = _graft(path, change.before.read(path), change.after.read(path))
            restore |= {path: grafted} if changed else {}
            edited.update([path] if changed else [])
            orphans.update(lost)
    successors = {
        old: new for file in change.files for old, new in _successors(change, file.path, file.old_path, support, hunks)
    }
    return TestEdits(restore, frozenset(edited), successors, removed, frozenset(orphans))


def _tree(source: bytes | None) -> ast.Module | None:
    try:
        return parse(source or b"")
    except SyntaxError:
        return None


def _mentions_pytest(change: Change, path: str) -> bool:
    return "pytest" in paths.name(path) or any(
        b"pytest" in (side.read(path) or b"") for side in (change.before, change.after)
    )


def _definitions(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, Definition]]:
    for node in body:
        if isinstance(node, Definition):
            yield prefix + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from _definitions(node.body, f"{prefix}{node.name}::")
        elif isinstance(node, ast.If | ast.Try | ast.With):
            yield from _definitions([*node.body, *getattr(node, "orelse", [])], prefix)


def _removed_names(change: Change, path: str) -> set[str]:
    before, after = _tree(change.before.read(path)), _tree(change.after.read(path))
    if before is None or after is None:
        return set()
    lost = _names(before) - _names(after)
    gone = {name for _, name in lost}
    for scope in (scope.split("::") for scope, _ in lost if scope):  # one that lost a parameter is called differently
        gone.add(f"{scope[-1]}()")
    if path not in change.after:
        folders = (
            folder
            for folder in paths.ancestors(path)
            if folder and paths.join(folder, "__init__.py") not in change.after
        )
        gone.update([paths.name(path).removesuffix(".py"), *map(paths.name, folders)])
    return gone


def _moved_names(change: Change, code: list[str], removed: frozenset[str]) -> dict[str, str]:
    """For each removed name that the change defines in one new place: the statement that imports it from there."""
    homes: dict[str, list[str]] = {}
    for path in (path for path in code if removed and path in change.after):
        before, after = (_tree(side.read(path)) for side in (change.before, change.after))
        old, new = (
            {n for s in tree.body if not isinstance(s, Import) for n in _bound(s)} if tree else set()
            for tree in (before, after)
        )
        for name in (new - old) & removed:
            homes.setdefault(name, []).append(f"from {_module(path, change.after)} import {name}")
    for file in change.files:
        if file.old_path in code and file.path.endswith(".py"):
            old_name = _module(file.old_path or "", change.before).rpartition(".")[2]
            homes.setdefault(old_name, []).append(f"import {_module(file.path, change.after)}")
    return {name: found[0] for name, found in homes.items() if len(found) == 1 and _tree(found[0].encode())}


def _module(path: str, snapshot: Snapshot) -> str:
    home = next(folder for folder in paths.ancestors(path) if not folder or f"{folder}/__init__.py" not in snapshot)
    return paths.relative(path, home).removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _launchers(path: str, source: bytes | None, deleted: list[str], change: Change) -> Iterator[str]:
    """Tests that name a deleted module in a string, as one does to run it in a child process."""
    kept = {file.old_path for file in change.files}
    spellings = {
        name for one in deleted if one not in kept for name in (one, _module(one, change.before)) if "." in name
    }
    tree = _tree(source) if spellings and path.endswith(".py") else None
    for name, node in _definitions(tree.body) if tree else ():
        texts = (one.value for one in ast.walk(node) if isinstance(one, ast.Constant) and isinstance(one.value, str))
        if isinstance(node, Function) and not spellings.isdisjoint(texts):
            yield f"{path}::{name}"


def _names(tree: ast.Module) -> set[tuple[str, str]]:
    """What a module offers its users, each with its scope: definitions, variables, attributes and parameters."""
    names = {("", name) for statement in tree.body for name in _bound(statement)}
    for scope, node in _definitions(tree.body):
        if isinstance(node, ast.ClassDef):
            names.update((scope, name) for statement in node.body for name in _bound(statement))
            stores = (
                one for one in ast.walk(node) if isinstance(one, ast.Attribute) and isinstance(one.ctx, ast.Store)
            )
            names.update((scope, store.attr) for store in stores)
        elif not node.name.startswith("_") or node.name == "__init__":
            arguments = [*node.args.args, *node.args.kwonlyargs]
            names.update((scope, argument.arg) for argument in arguments if argument.arg not in ("self", "cls"))
    return names


def _bound(statement: ast.AST) -> list[str]:
    if isinstance(statement, Definition):
        return [statement.name]
    if isinstance(statement, ast.alias):
        return [statement.asname or statement.name.partition(".")[0]]
    if isinstance(statement, ast.Name) and isinstance(statement.ctx, ast.Store):
        return [statement.id]
    return [name for child in ast.iter_child_nodes(statement) for name in _bound(child)]


def _edited(path: str, before: bytes | None, after: bytes | None, plan: Plan) -> set[str]:
    """The narrowest scopes that hold every test whose meaning this file's change may have altered."""
    is_test = path in plan.graph.tests and path not in plan.graph.collectable
    whole = path if is_test else paths.parent(path) if paths.name(path) == "conftest.py" else ""
    old, new = (_tree(source) if path.endswith(".py") else None for source in (before, after))
    if old is None or new is None:
        return {whole} if before is not None else set()
    (old_tests, old_rest), (new_tests, new_rest) = _split(old), _split(new)
    known = {name for statement in old.body for name in _bound(statement)}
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
        return node.name != "*" and known.isdisjoint(_bound(node))
    if isinstance(node, Definition):
        automatic = "autouse" in _decorators(node) or node.name.lower().startswith(("setup", "pytest_"))
        return node.name not in known and not automatic
    names = _bound(node)
    plain = isinstance(node, ast.Assign | ast.AnnAssign) and bool(names)
    return plain and known.isdisjoint(names) and "pytestmark" not in names


def _successors(
    change: Change, path: str, old_path: str | None, support: Collection[str], hunks: Callable[[str], list[Hunk]]
) -> Iterator[tuple[str, frozenset[str]]]:
    old_path = old_path or path
    if path not in support or not path.endswith(".py") or old_path not in change.before or path not in change.after:
        return
    old, new = (
        {name: node for name, node in _definitions(tree.body) if isinstance(node, Function)} if tree else {}
        for tree in (_tree(change.before.read(old_path)), _tree(change.after.read(path)))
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


def _tolerant(source: bytes, removed: frozenset[str], moved: dict[str, str]) -> bytes:
    """A test file in which a removed name costs only the statements that use it, and a moved one nothing."""
    tree = _tree(source) if any(name.encode() in source for name in removed) else None
    if tree is None or not any(isinstance(node, ast.alias) for node in ast.walk(tree)):
        return source
    tree.body = list(_guarded(tree.body, moved))
    return ast.unparse(tree).encode()


def _guarded(body: list[ast.stmt], moved: dict[str, str]) -> Iterator[ast.stmt]:
    for statement in body:
        if getattr(statement, "module", None) == "__future__" or (
            isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        ):
            yield statement
            continue
        if isinstance(statement, ast.ClassDef):
            statement.body = list(_guarded(statement.body, moved))
        parts = [statement]
        if isinstance(statement, ast.Import | ast.ImportFrom):
            parts = [copy.copy(statement) for _ in statement.names]
            for part, alias in zip(parts, statement.names, strict=True):
                part.names = [alias]  # type: ignore[attr-defined]
        for part in parts:
            guard = ast.parse(_GUARD.format(bound=_bound(part))).body[0]
            guard.body = [_following(part, moved)]  # type: ignore[attr-defined]
            yield guard


def _following(statement: ast.stmt, moved: dict[str, str]) -> ast.stmt:
    if not isinstance(statement, ast.ImportFrom) or (alias := statement.names[0]).name not in moved:
        return statement
    elsewhere = f"{moved[alias.name]} as {alias.asname or alias.name}"
    return ast.parse(f"try: {ast.unparse(statement)}\nexcept ImportError: {elsewhere}").body[0]


def _graft(path: str, before: bytes | None, after: bytes | None) -> tuple[bytes, bool, set[str]]:
    """The head's module with the base's doctests; whether any differed; and the doctests whose object is gone."""
    old, new = _tree(before), _tree(after)
    if old is None or new is None:
        return b"", False, set()
    if after is None:
        return b"", False, {path}
    hosts: dict[str, ast.Module | Definition] = {"": new, **dict(_definitions(new.body))}
    changed, lost = False, set()
    for name, node in [("", old), *_definitions(old.body)]:
        text = ast.get_docstring(node, clean=False) or ""
        if ">>>" not in text:
            continue
        if name not in hosts:
            lost.add(f"{path}::{name.replace('::', '.')}")
        elif (current := ast.get_docstring(hosts[name], clean=False)) != text:
            hosts[name].body[: int(current is not None)] = [ast.Expr(ast.Constant(text))]
            changed = True
    return ast.unparse(new).encode(), changed, lost
