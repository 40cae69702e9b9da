"""How two versions of a Python file differ: only inside functions, or in something that loading the file can show.

The body of every function is taken out of both syntax trees. The bodies are then compared one by one, and any other
difference between the trees is structural.
"""

import ast
import io
import tokenize
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gate.languages.python import added_names, syntax
from gate.languages.python.graph.facts import compiler_warnings, parse
from gate.model.trace import Edit, Function

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


class _Key(NamedTuple):
    """Pairs a function of one version with the same function of the other."""

    name: str  # dotted, through its classes and enclosing functions
    occurrence: int  # how many functions of that name come before it


class _Definition(NamedTuple):
    name: str
    node: syntax.Function
    owner: ast.AST  # the module, class or statement that holds it


@dataclass
class _Function:
    node: syntax.Function  # without its body: all that a caller can see without calling it
    owner: ast.AST
    body: list[ast.stmt]
    docstring: str
    text: list[bytes]


def compare(
    old: bytes | None, new: bytes | None, version: tuple[int, int] | None = None, docstrings: bool = True
) -> Edit:
    """`version` is that of the Python which must load the file. `docstrings` says whether an edit to one counts."""
    old_source, new_source = old or b"", new or b""
    try:
        old_tree, new_tree = parse(old_source), parse(new_source)
    except SyntaxError:
        return Edit(structural=True)
    if not docstrings:
        _drop_docstrings(old_tree)
        _drop_docstrings(new_tree)
    old_functions, new_functions = _take_bodies(old_tree, old_source), _take_bodies(new_tree, new_source)

    edited_bodies = []
    changed = []
    harmless_additions = []
    for key, function in new_functions.items():
        previous = old_functions.get(key)
        if previous is None:
            changed.append(_describe(key.name, function.node))
            if key.occurrence == 0 and _is_harmless_addition(function, new_tree, version):
                harmless_additions.append(key)
        elif function.text != previous.text:
            body_differs = _dump(previous.body) != _dump(function.body)
            if body_differs:
                edited_bodies.append(previous.node.lineno)
            if body_differs or ast.dump(previous.node) != ast.dump(function.node):
                changed.append(_describe(key.name, function.node))

    for key in harmless_additions:
        function = new_functions[key]
        function.owner.body.remove(function.node)  # type: ignore[attr-defined]
    loads = old is not None and new is not None and _loads_as_well(old, new, version)
    return Edit(
        bodies=tuple(edited_bodies),
        added=tuple(key.name for key in harmless_additions),
        structural=not (loads and _same_statements(old_tree, new_tree, old_source, new_source)),
        functions=tuple(changed),
    )


def _is_harmless_addition(function: _Function, module: ast.Module, version: tuple[int, int] | None) -> bool:
    if ">>>" in function.docstring:
        return False  # A doctest is a new test.
    return added_names.only_binds_its_name(function.node, function.owner, module, version)


def _loads_as_well(old: bytes, new: bytes, version: tuple[int, int] | None) -> bool:
    """A body that never runs can still stop its module from compiling, or make it warn."""
    try:
        if version:
            parse(new, version)
        new_warnings = compiler_warnings(new)
        if _encoding(old) != _encoding(new):
            return False
        return not new_warnings or new_warnings <= compiler_warnings(old)
    except (SyntaxError, ValueError, RecursionError):
        return False


def _encoding(source: bytes) -> str:
    return tokenize.detect_encoding(io.BytesIO(source).readline)[0]


def _drop_docstrings(tree: ast.Module) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | syntax.Definition) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]


def _take_bodies(tree: ast.Module, source: bytes) -> dict[_Key, _Function]:
    """Each function is left with what shows from outside: its docstring, and whether it is a generator."""
    functions = {}
    occurrences: Counter[str] = Counter()
    lines = source.splitlines()
    for definition in list(_definitions(tree, "")):
        node = definition.node
        text = _lines_of(node, lines)
        docstring = ast.get_docstring(node, clean=False)
        is_generator = b"yield" in b"".join(text) and any(map(_yields, node.body))
        key = _Key(definition.name, occurrences[definition.name])
        occurrences[definition.name] += 1
        functions[key] = _Function(node, definition.owner, node.body, docstring or "", text)
        node.body = [ast.Expr(ast.Constant(docstring)), ast.Expr(ast.Constant(is_generator))]
    return functions


def _definitions(parent: ast.AST, prefix: str) -> Iterator[_Definition]:
    for block in _BLOCKS:
        for node in getattr(parent, block, ()):
            if isinstance(node, syntax.Function):
                yield _Definition(prefix + node.name, node, parent)
            yield from _definitions(node, f"{prefix}{node.name}." if isinstance(node, syntax.Definition) else prefix)


def _yields(node: ast.AST) -> bool:
    if isinstance(node, syntax.Function | ast.Lambda):
        return False
    return isinstance(node, ast.Yield | ast.YieldFrom) or any(map(_yields, ast.iter_child_nodes(node)))


def _same_statements(old_tree: ast.Module, new_tree: ast.Module, old_source: bytes, new_source: bytes) -> bool:
    if len(old_tree.body) != len(new_tree.body):
        return False
    old_lines, new_lines = old_source.splitlines(), new_source.splitlines()
    for old, new in zip(old_tree.body, new_tree.body, strict=True):
        # Dumping a tree is slow, and statements with the same text need no closer look.
        same_columns = (old.col_offset, old.end_col_offset) == (new.col_offset, new.end_col_offset)
        same_text = same_columns and _lines_of(old, old_lines) == _lines_of(new, new_lines)
        if not same_text and ast.dump(old) != ast.dump(new):
            return False
    return True


def _lines_of(statement: ast.stmt, lines: list[bytes]) -> list[bytes]:
    """They include its decorators."""
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return lines[first - 1 : statement.end_lineno]


def _dump(body: list[ast.stmt]) -> list[str]:
    return [ast.dump(statement) for statement in body]


def _describe(name: str, node: syntax.Function) -> Function:
    decorators = [decorator.func if isinstance(decorator, ast.Call) else decorator for decorator in node.decorator_list]
    return Function(name, node.lineno, tuple(map(ast.unparse, decorators)))
