"""How two versions of a Python file differ: in function bodies only, or in something that loading it can show."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gate.graph.python.facts import parse
from gate.graph.python.syntax import Function as Def
from gate.graph.python.syntax import Import, bound_names
from gate.model.trace import Edit, Function

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_GENERICS = {"list", "dict", "set", "frozenset", "tuple"}
_BUILTINS = {"int", "str", "bytes", "float", "bool", "object", *_GENERICS}
_ENUMERATES = re.compile(rb"\b(dir|vars|globals|locals|getmembers\w*)\(|\b__dict__\b")
# Methods that the standard library calls on any object that has them.
_PROTOCOLS = frozenset(name for kind in (dict, list, set, str, io.StringIO) for name in dir(kind)) | {
    "fileno",
    "send",
    "throw",
}


@dataclass
class _Function:
    node: Def
    body: list[ast.stmt]  # taken out of the node, which keeps all that a caller can see without calling
    text: list[bytes]
    owner: ast.AST


def compare(
    old: bytes | None, new: bytes | None, version: tuple[int, int] | None = None, docstrings: bool = True
) -> Edit:
    """`version` is that of the Python which must load the file."""
    try:
        before, after = parse(old or b""), parse(new or b"")
    except SyntaxError:
        return Edit(structural=True)
    if not docstrings:
        _drop_docstrings(before, after)
    loads = old is not None and new is not None and _loads_as_well(old, new, version)
    olds, news = _take_bodies(before, old or b""), _take_bodies(after, new or b"")
    differing = [key for key, one in news.items() if key in olds and one.text != olds[key].text]
    bodies = [key for key in differing if _dump(olds[key].body) != _dump(news[key].body)]
    fresh = [key for key in news if key not in olds]
    changed = {*bodies, *fresh, *(key for key in differing if ast.dump(olds[key].node) != ast.dump(news[key].node))}
    functions = tuple(_describe(key[0], one.node) for key, one in news.items() if key in changed)
    added = [news[key] for key in fresh if key[1] == 0 and _only_binds(news[key], after, version)]
    for one in added:
        one.owner.body.remove(one.node)  # type: ignore[attr-defined]
    structural = not loads or not _same(before, after, (old or b"").splitlines(), (new or b"").splitlines())
    return Edit(
        tuple(olds[key].node.lineno for key in bodies),
        tuple(key[0] for key in fresh if news[key] in added),
        structural,
        functions,
    )


def enumerators(source: bytes) -> list[int] | None:
    """The functions that list an object's attributes, and so would see a new one. None if the module itself does."""
    lines = [number for number, line in enumerate(source.splitlines(), 1) if _ENUMERATES.search(line)]
    try:
        functions = [node for node in ast.walk(parse(source)) if isinstance(node, Def)] if lines else []
    except SyntaxError:
        return None
    holders = [[node.lineno for node in functions if node.lineno <= line <= (node.end_lineno or 0)] for line in lines]
    return [max(found) for found in holders] if all(holders) else None


def mentions(name: str) -> re.Pattern[bytes]:
    """Matches code that could come to `name`: the word itself, or a string from which it may be put together."""
    owner, _, name = name.rpartition(".")
    cuts = [at for at, letter in enumerate(name) if letter == "_" and 0 < at < len(name) - 1]
    parts = [f"['\"]{name[: at + 1]}[{{%'\"]" for at in cuts] + [f"(?:['\"}}]|%s){name[at:]}['\"]" for at in cuts]
    inner = range(2, len(name))  # without an underscore to cut at, only a string that is plainly joined to something
    parts += [rf"['\"]{name[:at]}(?:['\"]\s*\+|[{{%])" for at in inner]
    parts += [rf"(?:\+\s*['\"]|}}|%s){name[-at:]}['\"]" for at in inner]
    parts += [rf"\bclass \w+[(\[][^:]*\b{owner}\b"] if owner else []  # a subclass may bring a base that calls it
    return re.compile("|".join([rf"\b{name}\b", *parts]).encode())


def _loads_as_well(old: bytes, new: bytes, version: tuple[int, int] | None) -> bool:
    """A body that never runs can still stop its module from compiling, or make it warn."""

    def complaints(source: bytes) -> set[str]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            compile(source, "<gate>", "exec", dont_inherit=True)
        return {str(warning.message) for warning in caught}

    try:
        if version:
            parse(new, version)
        found = complaints(new)
        same_encoding = len({tokenize.detect_encoding(io.BytesIO(one).readline)[0] for one in (old, new)}) == 1
        return same_encoding and (not found or found <= complaints(old))
    except (SyntaxError, ValueError, RecursionError):
        return False


def _drop_docstrings(*trees: ast.Module) -> None:
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Module | ast.ClassDef | Def) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]


def _take_bodies(tree: ast.Module, source: bytes) -> dict[tuple[str, int], _Function]:
    """Each function by its name and how many of that name came before it."""
    found: dict[tuple[str, int], _Function] = {}
    counts: dict[str, int] = {}
    lines = source.splitlines()
    for name, node, owner in list(_functions(tree, "")):
        counts[name] = count = counts.get(name, -1) + 1
        text = lines[min(one.lineno for one in (node, *node.decorator_list)) - 1 : node.end_lineno]
        found[name, count] = _Function(node, node.body, text, owner)
        yields = b"yield" in b"".join(text) and any(map(_yields, node.body))
        node.body = [ast.Expr(ast.Constant((ast.get_docstring(node, clean=False), yields)))]  # type: ignore[arg-type]
    return found


def _functions(parent: ast.AST, prefix: str) -> Iterator[tuple[str, Def, ast.AST]]:
    for node in (child for block in _BLOCKS for child in getattr(parent, block, ())):
        if isinstance(node, Def):
            yield prefix + node.name, node, parent
        yield from _functions(node, f"{prefix}{node.name}." if isinstance(node, Def | ast.ClassDef) else prefix)


def _yields(node: ast.AST) -> bool:
    if isinstance(node, Def | ast.Lambda):
        return False
    return isinstance(node, ast.Yield | ast.YieldFrom) or any(map(_yields, ast.iter_child_nodes(node)))


def _same(one: Any, other: Any, lines: list[bytes], other_lines: list[bytes]) -> bool:
    """Whether two blocks are alike. Statements with the same text need no closer look."""

    def text(node: Any, source: list[bytes]) -> tuple[object, ...]:
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        return node.col_offset, node.end_col_offset, source[first - 1 : node.end_lineno]

    return len(one.body) == len(other.body) and all(
        text(left, lines) == text(right, other_lines) or ast.dump(left) == ast.dump(right)
        for left, right in zip(one.body, other.body, strict=True)
    )


def _dump(body: list[ast.stmt]) -> list[str]:
    return [ast.dump(statement) for statement in body]


def _only_binds(function: _Function, module: ast.Module, version: tuple[int, int] | None) -> bool:
    """Whether defining it runs nothing, and nothing outside the project would call it unasked."""
    node, owner = function.node, function.owner
    if isinstance(owner, ast.ClassDef):
        if owner.bases or owner.keywords or owner.decorator_list or owner.col_offset or node.name in _PROTOCOLS:
            return False
    elif not isinstance(owner, ast.Module):
        return False
    plain = all(getattr(one, "id", None) in ("staticmethod", "classmethod") for one in node.decorator_list)
    defaults = [default for default in (*node.args.defaults, *node.args.kw_defaults) if default]
    if ">>>" in ast.dump(node.body[0]):
        return False  # a doctest is a new test
    special = node.name.endswith("_") or node.name.lower().startswith(("pytest_", "test", "setup", "teardown"))
    return (
        plain
        and not special
        and all(isinstance(default, ast.Constant) for default in defaults)
        and _safely_annotated(node, module, version)
    )


def _safely_annotated(node: Def, module: ast.Module, version: tuple[int, int] | None) -> bool:
    """Annotations are evaluated as the module loads, so only those that cannot fail will do."""
    earlier = [one for one in module.body if (one.end_lineno or 0) < node.lineno]
    futures = (
        alias.name
        for one in earlier
        if isinstance(one, ast.ImportFrom) and one.module == "__future__"
        for alias in one.names
    )
    if "annotations" in futures:
        return True
    unbinds = any(isinstance(one, ast.Delete) for statement in earlier for one in ast.walk(statement))
    bound = {name for one in earlier if isinstance(one, Import | ast.ClassDef) for name in bound_names(one)}
    shadowed = {name for one in earlier for name in bound_names(one)}

    def is_builtin(part: ast.expr) -> bool:
        if isinstance(part, ast.Subscript):
            inside = part.slice.elts if isinstance(part.slice, ast.Tuple) else [part.slice]
            return getattr(part.value, "id", None) in _GENERICS - shadowed and all(map(is_safe, inside))
        if isinstance(part, ast.BinOp) and isinstance(part.op, ast.BitOr) and (version or (0, 0)) >= (3, 10):
            is_none = isinstance(part.right, ast.Constant) and part.right.value is None
            return is_builtin(part.left) and (is_none or is_builtin(part.right))
        return getattr(part, "id", None) in _BUILTINS - shadowed

    def is_safe(part: ast.expr) -> bool:
        return (
            isinstance(part, ast.Constant) or is_builtin(part) or (getattr(part, "id", None) in bound and not unbinds)
        )

    arguments = (one.annotation for one in ast.walk(node.args) if isinstance(one, ast.arg))
    return all(is_safe(one) for one in (node.returns, *arguments) if one)


def _describe(name: str, node: Def) -> Function:
    decorators = (ast.unparse(one.func if isinstance(one, ast.Call) else one) for one in node.decorator_list)
    return Function(name, node.lineno, tuple(decorators))
