"""Splits a module into the statements that run when it is imported, and a function into its branches."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from gate.languages.python import syntax
from gate.model.trace import BRANCH

Compound = ast.If | ast.For | ast.AsyncFor | ast.While | ast.Try | ast.TryStar | ast.With | ast.AsyncWith | ast.Match
_BLOCK_FIELDS = ("body", "orelse", "finalbody")


class Kind(StrEnum):
    IMPORT = "import"  # of one name
    FUNCTION = "function"
    CLASS = "class"  # its header only; each statement of its body is a member
    MAIN = "main"  # `if __name__ == "__main__":`, which does not run at import
    OTHER = "other"


@dataclass(frozen=True)
class Part:
    """A statement of a module's top level, or of the body of a class there."""

    kind: Kind
    node: ast.stmt
    top_line: int  # that of the module's own statement which holds it
    owner: int | None = None  # for a member, the index of its class among the parts


def split(module: ast.Module) -> list[Part]:
    parts: list[Part] = []
    if (docstring := ast.get_docstring(module, clean=False)) is not None:
        assignment = ast.Assign([ast.Name("__doc__", ast.Store())], ast.Constant(docstring), lineno=1)
        parts.append(Part(Kind.OTHER, assignment, top_line=0))
    for top in module.body:
        for node in _effective([top]):
            if isinstance(node, syntax.Import):
                parts += [Part(Kind.IMPORT, single, top.lineno) for single in _one_for_each_name(node)]
            elif isinstance(node, ast.ClassDef):
                owner = len(parts)
                parts.append(Part(Kind.CLASS, node, top.lineno))
                parts += [Part(_kind(member), member, top.lineno, owner) for member in _effective(node.body)]
            else:
                parts.append(Part(_kind(node), node, top.lineno))
    return parts


def _effective(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Leaves out what does nothing: `pass`, docstrings, and code that is only for type checkers."""
    for node in block:
        if isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING":
            yield from _effective(node.orelse)
        elif not isinstance(node, ast.Pass) and not is_constant(node):
            yield node


def _kind(node: ast.stmt) -> Kind:
    if isinstance(node, syntax.Function):
        return Kind.FUNCTION
    return Kind.MAIN if isinstance(node, ast.If) and syntax.is_main_guard(node) and not node.orelse else Kind.OTHER


def _one_for_each_name(node: syntax.Import) -> Iterator[ast.stmt]:
    for alias in node.names:
        single = (
            ast.Import([alias]) if isinstance(node, ast.Import) else ast.ImportFrom(node.module, [alias], node.level)
        )
        yield ast.copy_location(single, node)


def is_constant(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def last_name(node: ast.AST) -> str:
    """`b` for both `b` and `a.b`, and empty for any other expression."""
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def postpones_annotations(module: ast.Module) -> bool:
    futures = (node for node in module.body if isinstance(node, ast.ImportFrom) and node.module == "__future__")
    return any(alias.name == "annotations" for node in futures for alias in node.names)


def blocks(node: ast.AST) -> list[list[ast.stmt]]:
    """The blocks directly inside a statement, the empty ones too."""
    found = [getattr(node, name) for name in _BLOCK_FIELDS if hasattr(node, name)]
    return found + [clause.body for clause in _clauses(node)]


def header(node: ast.AST) -> list[ast.AST]:
    """All the children of a statement that are not in its blocks."""
    found: list[ast.AST] = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ExceptHandler | ast.match_case):
            found += header(child)
        elif not isinstance(child, ast.stmt):
            found.append(child)
    return found


def header_text(node: ast.AST) -> str:
    """Is the same for two statements that differ only inside their blocks."""
    clauses = [header_text(clause) for clause in _clauses(node)]
    fields = [
        (name, value) for name, value in ast.iter_fields(node) if name not in (*_BLOCK_FIELDS, "handlers", "cases")
    ]
    return repr((type(node).__name__, [(name, _dump(value)) for name, value in fields], clauses))


def _dump(value: object) -> object:
    if isinstance(value, list):
        return [_dump(item) for item in value]
    return ast.dump(value) if isinstance(value, ast.AST) else value


def _clauses(node: ast.AST) -> list[ast.ExceptHandler | ast.match_case]:
    return [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]


def guarded(block: list[ast.stmt], guard: int, is_branch: bool) -> Iterator[tuple[ast.stmt, int]]:
    """Each statement of a block inside a function, with the key that a trace has for every test that reached it.

    `guard` is the key of the code around the block. `is_branch` is False for the function's own body. This has to agree
    with where the recorder puts its probes.
    """
    has_a_probe = is_branch
    for node in block:
        if has_a_probe:
            guard = BRANCH + node.lineno
        yield node, guard
        has_a_probe = isinstance(node, Compound)


def functions_in(node: ast.AST) -> Iterator[syntax.Function]:
    """The functions that a statement defines, and not those that they define in their turn."""
    if isinstance(node, syntax.Function):
        yield node
        return
    for block in blocks(node):
        for child in block:
            yield from functions_in(child)


def in_scope(nodes: list[ast.stmt]) -> Iterator[ast.AST]:
    """Every node that runs in the same scope as these statements. A comprehension's variable is left out."""
    pending: list[ast.AST] = list(nodes)
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, syntax.Definition):
            pending += header(node)
        elif isinstance(node, ast.comprehension):
            pending += [node.iter, *node.ifs]
        elif not isinstance(node, ast.Lambda | ast.Name | ast.Constant):
            pending += ast.iter_child_nodes(node)


@dataclass
class Scope:
    """What some statements do to the names of the function, class or module that they are in."""

    bound: set[str]
    global_names: set[str]
    nonlocal_names: set[str]
    yields: bool = False


def scope_of(nodes: list[ast.stmt]) -> Scope:
    scope = Scope(set(), set(), set())
    for node in in_scope(nodes):
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                scope.bound.add(node.id)
        elif isinstance(node, syntax.Definition | ast.ExceptHandler | ast.MatchAs | ast.MatchStar):
            scope.bound.add(node.name or "")
        elif isinstance(node, ast.MatchMapping):
            scope.bound.add(node.rest or "")
        elif isinstance(node, ast.alias):
            scope.bound.update(syntax.bound_names(node))
        elif isinstance(node, ast.Global):
            scope.global_names.update(node.names)
        elif isinstance(node, ast.Nonlocal):
            scope.nonlocal_names.update(node.names)
        elif isinstance(node, ast.Yield | ast.YieldFrom):
            scope.yields = True
    scope.bound.discard("")
    return scope


def parameters(function: syntax.Function) -> list[ast.arg]:
    return [node for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)]


def annotations(function: syntax.Function) -> list[ast.expr | None]:
    return [*(parameter.annotation for parameter in parameters(function)), function.returns]


def defaults(function: syntax.Function) -> list[ast.expr]:
    return [default for default in (*function.args.defaults, *function.args.kw_defaults) if default]
