"""Which functions of a Python file a change adds or edits, so that a check can tell whether any test executed them."""

import ast
from collections import Counter
from collections.abc import Iterator

from gate.languages.python import syntax
from gate.languages.python.names import branches, statements
from gate.model.trace import Edit, Function

# Pairs a function of one version with the same function of the other: its dotted name, through its classes and
# enclosing functions, and how many functions of that name come before it.
_Key = tuple[str, int]


def compare(old: bytes | None, new: bytes | None) -> Edit:
    """Docstrings count only in a module that may use them, as when docopt makes a parser from one."""
    old_tree, new_tree = syntax.parsed(old), syntax.parsed(new)
    if old_tree is None or new_tree is None:
        return Edit(structural=True)
    if b"__doc__" not in (new or b""):
        _drop_docstrings(old_tree)
        _drop_docstrings(new_tree)
    old_functions, new_functions = _functions(old_tree), _functions(new_tree)
    old_lines, new_lines = (old or b"").splitlines(), (new or b"").splitlines()
    changed = []
    for key, function in new_functions.items():
        previous = old_functions.get(key)
        if previous is None or (
            _lines_of(previous, old_lines) != _lines_of(function, new_lines)
            and _own_code(previous) != _own_code(function)
        ):
            changed.append(_describe(key[0], function))
    plain_additions = [
        node for key, node in new_functions.items() if key not in old_functions and not node.decorator_list
    ]
    is_structural = (
        old is None or new is None or _at_import(old_tree.body, []) != _at_import(new_tree.body, plain_additions)
    )
    return Edit(tuple(changed), is_structural)


def _drop_docstrings(tree: ast.Module) -> None:
    for node in (tree, *(node for _, node in _definitions(tree, ""))):
        if ast.get_docstring(node, clean=False) is not None:
            del node.body[0]


def _functions(tree: ast.Module) -> dict[_Key, syntax.Function]:
    found = {}
    occurrences: Counter[str] = Counter()
    for name, node in _definitions(tree, ""):
        if isinstance(node, syntax.Function):
            found[name, occurrences[name]] = node
            occurrences[name] += 1
    return found


def _definitions(parent: ast.AST, prefix: str) -> Iterator[tuple[str, syntax.Definition]]:
    for node in (node for block in statements.blocks(parent) for node in block):
        if isinstance(node, syntax.Definition):
            yield prefix + node.name, node
            yield from _definitions(node, f"{prefix}{node.name}.")
        else:
            yield from _definitions(node, prefix)


def _own_code(function: syntax.Function) -> object:
    """All of it but the bodies of the functions inside it."""
    return statements.header_text(function), list(map(branches.shape, function.body))


def _at_import(block: list[ast.stmt], left_out: list[syntax.Function]) -> list[object]:
    return [
        (statements.header_text(node), _at_import(node.body, left_out))
        if isinstance(node, ast.ClassDef)
        else branches.shape(node)
        for node in block
        if node not in left_out
    ]


def _lines_of(function: syntax.Function, lines: list[bytes]) -> list[bytes]:
    """They include its decorators."""
    first = min(node.lineno for node in (function, *function.decorator_list))
    return lines[first - 1 : function.end_lineno]


def _describe(name: str, node: syntax.Function) -> Function:
    decorators = [decorator.func if isinstance(decorator, ast.Call) else decorator for decorator in node.decorator_list]
    return Function(name, node.lineno, tuple(map(ast.unparse, decorators)))
