"""Reads from a Python file's source the tests that it declares under pytest's default naming."""

import ast
import math
import re
from collections.abc import Iterator, Mapping

from gate.engine.rollcall import ANYTHING, Expected
from gate.languages.common.expected import Suite
from gate.languages.python.syntax import Function, parsed

# Settings by which a project leaves tests out, and which are not followed here.
_OWN_SELECTION = re.compile(r"python_(functions|classes)|--deselect|[\s\"']-k\b")
_MARKER_FILTER = re.compile(r"(?<!python )(?<![\w-])-m\b(.*)")  # pytest's -m, and not Python's


def tests(suite: Suite, file: str, source: bytes) -> Iterator[Expected]:
    module = parsed(source) if file.endswith(".py") else None
    if module is None:
        return
    declared = dict(_functions(module.body, _classes(module), "", []))
    if _OWN_SELECTION.search(suite.settings):
        if declared:
            yield Expected(ANYTHING)
        return
    filters = " ".join(_MARKER_FILTER.findall(suite.settings))
    left_out = set(re.findall(r"\w+", filters)) if "not" in filters else set()
    for name, marks in declared.items():
        markers = {marker for mark in marks for marker in re.findall(r"mark\.(\w+)", ast.unparse(mark))}
        if markers.isdisjoint(left_out):
            yield Expected(name, math.prod(_parameter_sets(mark, module) for mark in marks))


def _classes(module: ast.Module) -> dict[str, ast.ClassDef]:
    return {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}


def _functions(
    body: list[ast.stmt], classes: Mapping[str, ast.ClassDef], prefix: str, outer_marks: list[ast.expr]
) -> Iterator[tuple[str, list[ast.expr]]]:
    """Each test's name, with the marks on it and around it."""
    is_a_test = _assigned(body, "__test__")
    if isinstance(is_a_test, ast.Constant) and not is_a_test.value:
        return
    marks = list(outer_marks)
    if pytestmark := _assigned(body, "pytestmark"):
        marks.append(pytestmark)
    for node in body:
        if isinstance(node, Function) and node.name.startswith("test"):
            if not any("fixture" in ast.unparse(_callee(decorator)) for decorator in node.decorator_list):
                yield prefix + node.name, [*marks, *node.decorator_list]
        elif isinstance(node, ast.ClassDef):
            lineage = _lineage(node, classes)
            members = [member for ancestor in lineage for member in ancestor.body]
            is_unittest = any(ast.unparse(base).endswith("TestCase") for cls in lineage for base in cls.bases)
            has_constructor = any(isinstance(member, Function) and member.name == "__init__" for member in members)
            if is_unittest or (node.name.startswith("Test") and not has_constructor):
                yield from _functions(members, {}, f"{prefix}{node.name}::", [*marks, *node.decorator_list])


def _lineage(node: ast.ClassDef, classes: Mapping[str, ast.ClassDef]) -> list[ast.ClassDef]:
    """The class, after those of the same file that it inherits from."""
    others = {name: other for name, other in classes.items() if name != node.name}
    bases = (others[base.id] for base in node.bases if isinstance(base, ast.Name) and base.id in others)
    return [*(ancestor for base in bases for ancestor in _lineage(base, others)), node]


def _parameter_sets(mark: ast.expr, module: ast.Module) -> int:
    """How many cases a mark makes of a test: 1 unless it is `parametrize` with values that are written out."""
    if not (isinstance(mark, ast.Call) and ast.unparse(mark.func).endswith("parametrize") and len(mark.args) > 1):
        return 1
    given = mark.args[1]
    values = _assigned(module.body, given.id) if isinstance(given, ast.Name) else given
    if isinstance(values, ast.List | ast.Tuple):
        return max(1, sum(not isinstance(value, ast.Starred) for value in values.elts))
    if isinstance(values, ast.Call) and (count := re.fullmatch(r"range\((\d+)\)", ast.unparse(values))):
        return max(1, int(count[1]))
    return 1


def _assigned(body: list[ast.stmt], name: str) -> ast.expr | None:
    """The last value that a block gives to a name."""
    assignments = (node for node in reversed(body) if isinstance(node, ast.Assign))
    return next((node.value for node in assignments if name in map(ast.unparse, node.targets)), None)


def _callee(decorator: ast.expr) -> ast.expr:
    return decorator.func if isinstance(decorator, ast.Call) else decorator
