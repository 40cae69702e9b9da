"""Whether adding a function to a Python module can affect code that was already there."""

import ast
import io
import re
from collections.abc import Container, Mapping, Sequence

from gate.engine.drift import NameReach
from gate.languages.python import syntax

_GENERICS = {"list", "dict", "set", "frozenset", "tuple"}
_BUILTINS = {"int", "str", "bytes", "float", "bool", "object", *_GENERICS}
_LISTS_ATTRIBUTES = re.compile(rb"\b(dir|vars|globals|locals|getmembers\w*)\(|\b__dict__\b")
# The standard library calls these methods on any object that has them.
_PROTOCOL_METHODS = {"fileno", "send", "throw"}.union(*map(dir, (dict, list, set, str, io.StringIO)))
# Test runners call functions whose names start like this.
_RUNNER_PREFIXES = ("pytest_", "test", "setup", "teardown")


def reach(names: Sequence[str], loaded: Mapping[str, bytes], dependents: Container[str]) -> NameReach | None:
    """Gives None if any loaded file may mention a new name. Otherwise only code that lists attributes can notice it."""
    patterns = [mentions(name) for name in names]
    if any(pattern.search(source) for source in loaded.values() for pattern in patterns):
        return None
    functions = {}
    modules = set()
    for path, source in loaded.items():
        if path in dependents and path.endswith(".py"):
            lines = enumerators(source)
            if lines is None:
                modules.add(path)
            else:
                functions[path] = lines
    return NameReach(functions, frozenset(modules))


def enumerators(source: bytes) -> list[int] | None:
    """The lines of the functions that list an object's attributes. None if code outside any function does so."""
    lines = [number for number, line in enumerate(source.splitlines(), 1) if _LISTS_ATTRIBUTES.search(line)]
    if not lines:
        return []
    tree = syntax.parsed(source)
    if tree is None:
        return None
    functions = [node for node in ast.walk(tree) if isinstance(node, syntax.Function)]
    innermost = []
    for line in lines:
        enclosing = [node.lineno for node in functions if node.lineno <= line <= (node.end_lineno or 0)]
        if not enclosing:
            return None
        innermost.append(max(enclosing))
    return innermost


def mentions(dotted_name: str) -> re.Pattern[bytes]:
    """Matches code that could arrive at a function's name: the word itself, or a string that may be a part of it."""
    owner, _, name = dotted_name.rpartition(".")
    patterns = [rf"\b{name}\b"]
    for index in range(1, len(name) - 1):
        if name[index] == "_":
            patterns.append(rf"""['"]{name[: index + 1]}[{{%'"]""")  # "visit_" or f"visit_{kind}"
            patterns.append(rf"""(?:['"}}]|%s){name[index:]}['"]""")  # "_handler" or f"{kind}_handler"
    # A part that is not cut at an underscore counts only where it is plainly joined to something.
    for length in range(2, len(name)):
        patterns.append(rf"""['"]{name[:length]}(?:['"]\s*\+|[{{%])""")  # "visit" + kind
        patterns.append(rf"""(?:\+\s*['"]|}}|%s){name[-length:]}['"]""")  # kind + "Handler"
    if owner:
        # A subclass may bring in another base class that calls the new method.
        patterns.append(rf"\bclass \w+[(\[][^:]*\b{owner}\b")
    return re.compile("|".join(patterns).encode())


def only_binds_its_name(
    function: syntax.Function, owner: ast.AST, module: ast.Module, version: tuple[int, int] | None
) -> bool:
    """Whether defining the function runs no code, and nothing outside the project would call it unasked."""
    if isinstance(owner, ast.ClassDef):
        if not _is_plain_class(owner) or function.name in _PROTOCOL_METHODS:
            return False
    elif not isinstance(owner, ast.Module):
        return False
    if function.name.endswith("_") or function.name.lower().startswith(_RUNNER_PREFIXES):
        return False
    if any(_name(decorator) not in ("staticmethod", "classmethod") for decorator in function.decorator_list):
        return False
    defaults = [default for default in (*function.args.defaults, *function.args.kw_defaults) if default]
    if not all(isinstance(default, ast.Constant) for default in defaults):
        return False
    return _has_safe_annotations(function, module, version)


def _is_plain_class(node: ast.ClassDef) -> bool:
    """A top-level class with no base, metaclass or decorator that could look at its methods."""
    return not (node.bases or node.keywords or node.decorator_list or node.col_offset)


def _has_safe_annotations(function: syntax.Function, module: ast.Module, version: tuple[int, int] | None) -> bool:
    """Annotations are evaluated as the module loads, so they must be of a kind that cannot fail."""
    earlier = [statement for statement in module.body if (statement.end_lineno or 0) < function.lineno]
    if any(map(_postpones_annotations, earlier)):
        return True
    deletes_a_name = any(isinstance(node, ast.Delete) for statement in earlier for node in ast.walk(statement))
    shadowed = {name for statement in earlier for name in syntax.bound_names(statement)}
    definitions = [statement for statement in earlier if isinstance(statement, syntax.Import | ast.ClassDef)]
    defined_types = {name for statement in definitions for name in syntax.bound_names(statement)}
    has_union_operator = version is not None and version >= (3, 10)

    def is_builtin_type(node: ast.expr) -> bool:
        if isinstance(node, ast.Subscript):
            parameters = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            return _name(node.value) in _GENERICS - shadowed and all(map(is_safe, parameters))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr) and has_union_operator:
            is_optional = isinstance(node.right, ast.Constant) and node.right.value is None
            return is_builtin_type(node.left) and (is_optional or is_builtin_type(node.right))
        return _name(node) in _BUILTINS - shadowed

    def is_safe(node: ast.expr) -> bool:
        if isinstance(node, ast.Constant) or is_builtin_type(node):
            return True
        return _name(node) in defined_types and not deletes_a_name

    of_arguments = [node.annotation for node in ast.walk(function.args) if isinstance(node, ast.arg)]
    return all(is_safe(annotation) for annotation in (function.returns, *of_arguments) if annotation)


def _postpones_annotations(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.ImportFrom) or statement.module != "__future__":
        return False
    return any(alias.name == "annotations" for alias in statement.names)


def _name(node: ast.expr) -> str | None:
    return node.id if isinstance(node, ast.Name) else None
