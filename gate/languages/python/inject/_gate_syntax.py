"""Small questions about a syntax tree, which _gate_memo_syntax.py asks. It uses `_ast` for the same reason."""

from __future__ import annotations

import _ast

from _gate_originals import real

__builtins__ = real.builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ANY = "*"  # stands for an item, or for an attribute whose name is computed
FUNCTIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef)
_SKIPPED = (*FUNCTIONS, _ast.ClassDef, _ast.Assert, _ast.Raise, _ast.Constant, _ast.expr_context)
_LEAVES = frozenset(["ctx", "op", "ops", "id", "attr", "arg", "names", "type_comment", "conversion", "simple"])
# The kinds of node that are walked, each with the fields that may hold more of them.
_CHILDREN = {
    kind: [field for field in kind._fields if field not in _LEAVES]
    for kind in vars(_ast).values()
    if isinstance(kind, type) and issubclass(kind, _ast.AST) and not issubclass(kind, _SKIPPED)
}
_READINESS_WORDS = ("has", "contains", "load", "ready", "init", "cache")  # as in `is_loaded(key)`


def walk(nodes: list[Any]) -> list[Any]:
    """Each node comes before the nodes inside it."""
    found = []
    pending = list(nodes)
    while pending:
        node = pending.pop()
        fields = _CHILDREN.get(type(node))
        if fields is not None:
            found.append(node)
            for field in fields:
                child = getattr(node, field)
                if type(child) is list:
                    pending += child
                else:
                    pending.append(child)
    return found


def conditions_of(node: Any) -> list[Any]:
    """The parts of a node that decide whether other code runs."""
    kind = type(node)
    if kind in (_ast.If, _ast.IfExp, _ast.While):
        return [node.test]
    if kind is _ast.BoolOp:
        return list(node.values[:-1])
    if kind is _ast.Try and node.handlers:
        return list(node.body)
    if kind is _ast.With and any(called_name(getattr(i.context_expr, "func", None)) == "suppress" for i in node.items):
        return list(node.body)
    if kind is _ast.comprehension:
        return list(node.ifs)
    if kind is _ast.For and any(type(statement) is _ast.Return for statement in node.body):
        return [node.iter]
    return [node.subject] if kind.__name__ == "Match" else []


def statements_for_absence(branch: Any) -> list[Any]:
    """The statements that an `if` runs when what it tests is missing, as far as its wording shows."""
    test = branch.test
    if type(test) is _ast.UnaryOp:
        return list(branch.body)
    if type(test) is _ast.Compare and type(test.ops[0]) in (_ast.Is, _ast.NotIn):
        return list(branch.body)
    return []


def tested_slots(test: Any, parameters: set[str]) -> list[tuple[Any, str]]:
    """The object whose state a test for absence reads, with the attribute. An argument's own value is no state."""
    if type(test) is _ast.UnaryOp:
        tested = test.operand
    else:
        tested = test.comparators[0] if type(test.ops[0]) is _ast.NotIn else test.left
    if type(tested) is _ast.Call:
        name = called_name(tested.func)
        if name in ("hasattr", "getattr") and tested.args:
            return [(tested.args[0], ANY)]
        if tested.args and not has_word(name, _READINESS_WORDS):
            return []
        tested = tested.func
    if type(tested) is _ast.Attribute:
        return [(tested.value, tested.attr)]
    return [] if called_name(tested) in parameters else [(tested, ANY)]


def has_word(name: str, words: tuple[str, ...]) -> bool:
    return any(word in name.lower() for word in words)


def is_named_like_a_class(node: Any) -> bool:
    name = node.id if type(node) is _ast.Name else ""
    return name[:1].isupper() and not name.isupper()


def is_stored_into(node: Any) -> bool:
    return type(node) in (_ast.Attribute, _ast.Subscript) and type(node.ctx) is _ast.Store


def is_bare_call(statement: Any) -> bool:
    return type(statement) is _ast.Expr and type(statement.value) in (_ast.Call, _ast.Await)


def is_plain_return(statements: list[Any]) -> bool:
    """Whether the statements only return a value, without any call or choice."""
    if any(type(statement) is not _ast.Return for statement in statements):
        return False
    return not any(type(node) is _ast.Call or conditions_of(node) for node in walk(statements))


def called_name(node: Any) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")
