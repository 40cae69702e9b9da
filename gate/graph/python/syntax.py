"""Small questions about a Python file's syntax tree."""

import ast
import sys
from collections.abc import Iterator

from gate.graph.python.facts import parse
from gate.model import paths
from gate.model.change import Snapshot

Function = ast.FunctionDef | ast.AsyncFunctionDef
Import = ast.Import | ast.ImportFrom
Definition = Function | ast.ClassDef


def parsed(source: bytes | None) -> ast.Module | None:
    try:
        return parse(source or b"")
    except SyntaxError:
        return None


def definitions(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, Definition]]:
    for node in body:
        if isinstance(node, Definition):
            yield prefix + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from definitions(node.body, f"{prefix}{node.name}::")
        elif isinstance(node, ast.If | ast.Try | ast.With):
            yield from definitions([*node.body, *getattr(node, "orelse", [])], prefix)


def bound_names(statement: ast.AST) -> list[str]:
    if isinstance(statement, Definition):
        return [statement.name]
    if isinstance(statement, ast.alias):
        return [statement.asname or statement.name.partition(".")[0]]
    if isinstance(statement, ast.Name) and isinstance(statement.ctx, ast.Store):
        return [statement.id]
    return [name for child in ast.iter_child_nodes(statement) for name in bound_names(child)]


def imported(source: bytes | None) -> set[str]:
    """What its top level imports from outside the standard library."""
    tree = parsed(source)
    statements = (one for one in (tree.body if tree else ()) if isinstance(one, Import))
    names = (
        f"{'.' * getattr(one, 'level', 0)}{getattr(one, 'module', None) or alias.name} {alias.name}"
        for one in statements
        for alias in one.names
    )
    return {name for name in names if name.split()[0].partition(".")[0] not in sys.stdlib_module_names}


def may_define(source: bytes | None, name: str) -> bool:
    tree = parsed(source)
    return tree is not None and not {name, "*", "__getattr__"}.isdisjoint(bound_names(tree))


def module_name(path: str, snapshot: Snapshot) -> str:
    home = next(folder for folder in paths.ancestors(path) if not folder or f"{folder}/__init__.py" not in snapshot)
    return paths.relative(path, home).removesuffix(".py").removesuffix("/__init__").replace("/", ".")
