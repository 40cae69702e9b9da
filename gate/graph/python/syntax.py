"""Small questions about a Python file's syntax tree."""

import ast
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


def module_name(path: str, snapshot: Snapshot) -> str:
    home = next(folder for folder in paths.ancestors(path) if not folder or f"{folder}/__init__.py" not in snapshot)
    return paths.relative(path, home).removesuffix(".py").removesuffix("/__init__").replace("/", ".")
