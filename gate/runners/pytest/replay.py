"""Making the base's version of a test file runnable on the head's code."""

import ast
import copy
from collections.abc import Iterator

from gate.graph.python.syntax import Definition, Import, bound_names, definitions, module_name, parsed
from gate.model import paths
from gate.model.change import Change

_GUARD = """
try: pass
except (ImportError, NameError, AttributeError) as _gate_error: __import__("_gate_gone").absorb(_gate_error, *{bound})
"""


def removed_names(change: Change, path: str) -> set[str]:
    before, after = parsed(change.before.read(path)), parsed(change.after.read(path))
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


def _names(tree: ast.Module) -> set[tuple[str, str]]:
    """What a module offers its users, each with its scope: definitions, variables, attributes and parameters."""
    names = {("", name) for statement in tree.body for name in bound_names(statement)}
    for scope, node in definitions(tree.body):
        if isinstance(node, ast.ClassDef):
            names.update((scope, name) for statement in node.body for name in bound_names(statement))
            stores = (
                one for one in ast.walk(node) if isinstance(one, ast.Attribute) and isinstance(one.ctx, ast.Store)
            )
            names.update((scope, store.attr) for store in stores)
        elif not node.name.startswith("_") or node.name == "__init__":
            arguments = [*node.args.args, *node.args.kwonlyargs]
            names.update((scope, argument.arg) for argument in arguments if argument.arg not in ("self", "cls"))
    return names


def moved_names(change: Change, code: list[str], removed: frozenset[str]) -> dict[str, str]:
    """For each removed name that the change defines in one new place: the statement that imports it from there."""
    homes: dict[str, list[str]] = {}
    for path in (path for path in code if removed and path in change.after):
        before, after = (parsed(side.read(path)) for side in (change.before, change.after))
        old, new = (
            {n for s in tree.body if not isinstance(s, Import) for n in bound_names(s)} if tree else set()
            for tree in (before, after)
        )
        for name in (new - old) & removed:
            homes.setdefault(name, []).append(f"from {module_name(path, change.after)} import {name}")
    for file in change.files:
        if file.old_path in code and file.path.endswith(".py"):
            old_name = module_name(file.old_path or "", change.before).rpartition(".")[2]
            homes.setdefault(old_name, []).append(f"import {module_name(file.path, change.after)}")
    return {name: found[0] for name, found in homes.items() if len(found) == 1 and parsed(found[0].encode())}


def tolerant(source: bytes, removed: frozenset[str], moved: dict[str, str]) -> bytes:
    """A test file in which a removed name costs only the statements that use it, and a moved one nothing."""
    tree = parsed(source) if any(name.encode() in source for name in removed) else None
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
            guard = ast.parse(_GUARD.format(bound=bound_names(part))).body[0]
            guard.body = [_following(part, moved)]  # type: ignore[attr-defined]
            yield guard


def _following(statement: ast.stmt, moved: dict[str, str]) -> ast.stmt:
    if not isinstance(statement, ast.ImportFrom) or (alias := statement.names[0]).name not in moved:
        return statement
    elsewhere = f"{moved[alias.name]} as {alias.asname or alias.name}"
    return ast.parse(f"try: {ast.unparse(statement)}\nexcept ImportError: {elsewhere}").body[0]


def graft(path: str, before: bytes | None, after: bytes | None) -> tuple[bytes, bool, set[str]]:
    """The head's module with the base's doctests; whether any differed; and the doctests whose object is gone."""
    old, new = parsed(before), parsed(after)
    if old is None or new is None:
        return b"", False, set()
    if after is None:
        return b"", False, {path}
    hosts: dict[str, ast.Module | Definition] = {"": new, **dict(definitions(new.body))}
    changed, lost = False, set()
    for name, node in [("", old), *definitions(old.body)]:
        text = ast.get_docstring(node, clean=False) or ""
        if ">>>" not in text:
            continue
        if name not in hosts:
            lost.add(f"{path}::{name.replace('::', '.')}")
        elif (current := ast.get_docstring(hosts[name], clean=False)) != text:
            hosts[name].body[: int(current is not None)] = [ast.Expr(ast.Constant(text))]
            changed = True
    return ast.unparse(new).encode(), changed, lost
