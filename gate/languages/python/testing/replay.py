"""Makes the base's version of a test file, or of a doctest, runnable on the head's code."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gate.languages.python.newer_syntax import lowering
from gate.languages.python.syntax import Definition, Import, bound_names, definitions, module_name, parsed
from gate.model import paths
from gate.model.change import Change

_GUARD = """
try: pass
except (ImportError, NameError, AttributeError) as _gate_error: __import__("_gate_gone").absorb(_gate_error, *{bound})
"""


class _Name(NamedTuple):
    scope: str  # the class or the function that has it, as in an id; "" for the module
    name: str


def removed_names(change: Change, path: str) -> set[str]:
    """The names that a module no longer offers. A function or a class that lost one is listed too, as `name()`."""
    before, after = parsed(change.before.read(path)), parsed(change.after.read(path))
    if before is None or after is None:
        return set()
    lost = _offered_names(before) - _offered_names(after)
    removed = {entry.name for entry in lost}
    removed.update(f"{entry.scope.rpartition('::')[2]}()" for entry in lost if entry.scope)
    if path not in change.after:
        removed.add(paths.name(path).removesuffix(".py"))
        for folder in paths.ancestors(path):
            if folder and paths.join(folder, "__init__.py") not in change.after:
                removed.add(paths.name(folder))
    return removed


def _offered_names(tree: ast.Module) -> set[_Name]:
    """What a module offers its users: definitions, variables, attributes and parameters."""
    names = {_Name("", name) for statement in tree.body for name in bound_names(statement)}
    for scope, node in definitions(tree.body):
        if isinstance(node, ast.ClassDef):
            names.update(_Name(scope, name) for statement in node.body for name in bound_names(statement))
            for inner in ast.walk(node):
                if isinstance(inner, ast.Attribute) and isinstance(inner.ctx, ast.Store):
                    names.add(_Name(scope, inner.attr))
        elif not node.name.startswith("_") or node.name == "__init__":
            parameters = [parameter.arg for parameter in (*node.args.args, *node.args.kwonlyargs)]
            names.update(_Name(scope, name) for name in parameters if name not in ("self", "cls"))
    return names


def moved_names(change: Change, code: list[str], removed: frozenset[str]) -> dict[str, str]:
    """For each removed name that the change defines in one new place: the statement that imports it from there."""
    imports: dict[str, list[str]] = {}
    for path in code:
        if removed and path in change.after:
            added = _defined_names(change.after.read(path)) - _defined_names(change.before.read(path))
            for name in added & removed:
                imports.setdefault(name, []).append(f"from {module_name(path, change.after)} import {name}")
    for old_path, path in change.renames.items():
        if old_path in code and path.endswith(".py"):
            old_name = module_name(old_path, change.before).rpartition(".")[2]
            imports.setdefault(old_name, []).append(f"import {module_name(path, change.after)}")
    # A path such as my-scripts/run.py gives a statement that does not parse.
    return {name: found[0] for name, found in imports.items() if len(found) == 1 and parsed(found[0].encode())}


def _defined_names(source: bytes | None) -> set[str]:
    tree = parsed(source)
    statements = [statement for statement in tree.body if not isinstance(statement, Import)] if tree else []
    return {name for statement in statements for name in bound_names(statement)}


def tolerant(source: bytes, removed: frozenset[str], moved: dict[str, str]) -> bytes:
    """Rewrites a test file so that a removed name costs only the statements that use it, and a moved one nothing."""
    tree = parsed(source) if any(name.encode() in source for name in removed) else None
    if tree is None or not any(isinstance(node, ast.alias) for node in ast.walk(tree)):
        return source
    tree.body = list(_guarded(tree.body, moved))
    return lowering.unparse(tree).encode()


def is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _guarded(body: list[ast.stmt], moved: dict[str, str]) -> Iterator[ast.stmt]:
    """Puts each statement of a module or a class in a `try` of its own."""
    for statement in body:
        if getattr(statement, "module", None) == "__future__" or is_docstring(statement):
            yield statement
            continue
        if isinstance(statement, ast.ClassDef):
            statement.body = list(_guarded(statement.body, moved))
        for part in _one_name_at_a_time(statement):
            guard = ast.parse(_GUARD.format(bound=bound_names(part))).body[0]
            assert isinstance(guard, ast.Try)
            guard.body = [_with_fallback(part, moved)]
            yield guard


def _one_name_at_a_time(statement: ast.stmt) -> Iterator[ast.stmt]:
    """Splits `import a, b` in two. Any other statement stays whole."""
    if not isinstance(statement, Import):
        yield statement
        return
    for alias in statement.names:
        part = copy.copy(statement)
        part.names = [alias]
        yield part


def _with_fallback(statement: ast.stmt, moved: dict[str, str]) -> ast.stmt:
    """An import of a name that has moved tries the new place if the old one fails."""
    if not isinstance(statement, ast.ImportFrom) or statement.names[0].name not in moved:
        return statement
    alias = statement.names[0]
    fallback = f"{moved[alias.name]} as {alias.asname or alias.name}"
    return ast.parse(f"try: {ast.unparse(statement)}\nexcept ImportError: {fallback}").body[0]


@dataclass(frozen=True)
class Doctests:
    """What became of a module's doctests."""

    source: bytes | None = None  # the head's module with the base's doctests, if any of them differs
    lost: tuple[str, ...] = ()  # the functions and classes that had one and are gone; "" is the module itself


def restore_doctests(before: bytes | None, after: bytes | None) -> Doctests:
    old, new = parsed(before), parsed(after)
    if old is None or new is None:
        return Doctests()
    owners: dict[str, ast.Module | Definition] = {} if after is None else {"": new, **dict(definitions(new.body))}
    differs, lost = False, []
    for name, node in [("", old), *definitions(old.body)]:
        old_text = ast.get_docstring(node, clean=False) or ""
        if ">>>" not in old_text:
            continue
        if name not in owners:
            lost.append(name)
            continue
        new_text = ast.get_docstring(owners[name], clean=False)
        if new_text != old_text:
            rest = owners[name].body if new_text is None else owners[name].body[1:]
            owners[name].body = [ast.Expr(ast.Constant(old_text)), *rest]
            differs = True
    return Doctests(lowering.unparse(new).encode() if differs else None, tuple(lost))
