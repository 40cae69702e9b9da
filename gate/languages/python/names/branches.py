"""Compares two versions of a function's body, and finds the branches that a test must have taken to notice."""

import ast
from collections.abc import Iterator
from itertools import zip_longest

from gate.languages.python import syntax
from gate.languages.python.names import statements
from gate.languages.python.names.statements import Compound


def changed(old: syntax.Function, new: syntax.Function) -> Iterator[int]:
    """Gives keys of the old version's trace. A test that has none of them runs the same code in both versions."""
    if _resolves_a_name_differently(old, new):
        yield old.lineno
    yield from _in_block(_without_docstring(old), _without_docstring(new), old.lineno, is_branch=False)


def is_generator(function: syntax.Function) -> bool:
    return statements.scope_of(function.body).yields


def _without_docstring(function: syntax.Function) -> list[ast.stmt]:
    return function.body if ast.get_docstring(function, clean=False) is None else function.body[1:]


def _resolves_a_name_differently(old: syntax.Function, new: syntax.Function) -> bool:
    """An assignment or a declaration decides what a name means in the whole function, even where it never runs."""
    before, after = statements.scope_of(old.body), statements.scope_of(new.body)
    if (before.global_names, before.nonlocal_names) != (after.global_names, after.nonlocal_names):
        return True
    differing = before.bound ^ after.bound
    return bool(differing and differing & _names(old) & _names(new))


def _names(function: syntax.Function) -> set[str]:
    return {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}


def _in_block(old: list[ast.stmt], new: list[ast.stmt], guard: int, is_branch: bool) -> Iterator[int]:
    for reached, after in zip_longest(statements.guarded(old, guard, is_branch), new):
        before, guard = reached or (None, guard)
        if before is None or after is None or _outside(before) != _outside(after):
            yield guard  # Whoever runs the rest of the block has come through here.
            return
        if isinstance(before, Compound):
            for old_block, new_block in zip(statements.blocks(before), statements.blocks(after), strict=True):
                yield from _in_block(old_block, new_block, guard, is_branch=True)
        else:
            for functions in zip(statements.functions_in(before), statements.functions_in(after), strict=True):
                yield from changed(*functions)


def _outside(node: ast.stmt) -> object:
    """What a statement does before any of its branches, and apart from the bodies of the functions that it defines."""
    if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and node.value:
        node = ast.Assign([node.target], node.value)  # The annotation of a local variable is never evaluated.
    return statements.header_text(node) if isinstance(node, Compound) else shape(node)


def shape(node: ast.stmt) -> object:
    """Is the same for two statements that differ only inside the bodies of their functions."""
    if isinstance(node, syntax.Function):
        return statements.header_text(node), ast.get_docstring(node, clean=False), is_generator(node)
    return statements.header_text(node), tuple(tuple(map(shape, block)) for block in statements.blocks(node))
