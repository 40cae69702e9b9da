"""Small questions about a Python file's syntax tree."""

import ast
import sys
from collections.abc import Iterator

from gate.languages.python.graph.facts import parse
from gate.model import paths
from gate.model.change import Snapshot

Function = ast.FunctionDef | ast.AsyncFunctionDef
Import = ast.Import | ast.ImportFrom
Definition = Function | ast.ClassDef


def parsed(source: bytes | None) -> ast.Module | None:
    """Gives None for a file that does not parse."""
    try:
        return parse(source or b"")
    except SyntaxError:
        return None


def definitions(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, Definition]]:
    """The functions and classes outside any function, with names as in a test's id, such as `TestCart::test_total`."""
    for node in body:
        if isinstance(node, Definition):
            yield prefix + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from definitions(node.body, f"{prefix}{node.name}::")
        elif isinstance(node, ast.If | ast.Try | ast.With):
            yield from definitions([*node.body, *getattr(node, "orelse", [])], prefix)


def is_main_guard(node: ast.If) -> bool:
    return isinstance(node.test, ast.Compare) and ast.unparse(node.test) == "__name__ == '__main__'"


def bound_names(statement: ast.AST) -> list[str]:
    """The names that a statement assigns, defines or imports."""
    if isinstance(statement, Definition):
        return [statement.name]
    if isinstance(statement, ast.alias):
        return [statement.asname or statement.name.partition(".")[0]]
    if isinstance(statement, ast.Name) and isinstance(statement.ctx, ast.Store):
        return [statement.id]
    return [name for child in ast.iter_child_nodes(statement) for name in bound_names(child)]


def imported(source: bytes | None) -> set[tuple[str, str]]:
    """What the top level of a file imports from outside the standard library, as pairs of a module and a name."""
    tree = parsed(source)
    found: set[tuple[str, str]] = set()
    for statement in tree.body if tree else ():
        if isinstance(statement, ast.Import):
            found.update((alias.name, alias.name) for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            dots = "." * statement.level
            found.update((dots + (statement.module or alias.name), alias.name) for alias in statement.names)
    return {(module, name) for module, name in found if module.partition(".")[0] not in sys.stdlib_module_names}


def may_define(source: bytes | None, name: str) -> bool:
    """A star import or a module's __getattr__ may provide any name."""
    tree = parsed(source)
    return tree is not None and not {name, "*", "__getattr__"}.isdisjoint(bound_names(tree))


def module_name(path: str, snapshot: Snapshot) -> str:
    """The file's dotted name, counted from the nearest folder that is not a package."""
    home = next(folder for folder in paths.ancestors(path) if not folder or f"{folder}/__init__.py" not in snapshot)
    return paths.relative(path, home).removesuffix(".py").removesuffix("/__init__").replace("/", ".")
