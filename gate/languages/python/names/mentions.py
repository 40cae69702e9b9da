"""Reads which names and attributes a stretch of code mentions.

A reference is a dotted name. It starts with a global name of its module, as in `os.path.join`, or else with IMPORTED
and the name of a module, as in `:shop.price.double` or `:..price`. OWN_MODULE refers to the module's whole namespace.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from gate.languages.python import syntax
from gate.languages.python.names import statements
from gate.languages.python.names.statements import last_name
from gate.model.radius_settings import PythonGraph

IMPORTED = ":"
QUOTED = "'"  # in the place of IMPORTED, for a string that may or may not be such a name
OWN_MODULE = ""
UNKNOWN_OBJECT = "?"  # among the writes, for an object that is not reached from a global name

_DOTTED_NAME = re.compile(r"[^\W\d]\w*([.:][^\W\d]\w*)*")
_FORMAT_FIELD = re.compile(r"\{[\w.\[\]]+")  # as in "{0.size}"
_MANGLED = re.compile(r"_[^\W_]\w*?(__\w+)")  # as `_Box__size` is for `__size`
_WORD = re.compile(r"[^\W\d][\w.]*")
_ATTRIBUTE_FUNCTIONS = ("getattr", "hasattr", "setattr", "delattr", "object")  # The last is `mock.patch.object`.
_NAMESPACES = ("__dict__", "__globals__", "f_globals")
_TAKE_ONLY_A_NAME = ("getLogger", "get_logger", "format")  # given `__name__`, they do not look the module up


@dataclass(eq=False)
class Code:
    """What a statement or a branch mentions."""

    values: list[str] = field(default_factory=list)  # references that it uses other than by calling them
    calls: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    annotations: list[str] = field(default_factory=list)  # references in those that the definition keeps
    attributes: list[str] = field(default_factory=list)  # of any object, read other than to call them
    methods: list[str] = field(default_factory=list)  # attributes that it calls or assigns
    writes: list[str] = field(default_factory=list)  # references to the objects that it changes
    sends: list[str] = field(default_factory=list)  # methods that it calls on objects which it did not make
    discards: list[str] = field(default_factory=list)  # references that it calls without using the result


@dataclass(frozen=True)
class Locals:
    """The names that are not global where some code stands."""

    names: Mapping[str, list[str]] = field(default_factory=dict)  # each with the references that it is imported from
    fresh: frozenset[str] = frozenset()  # those that only ever hold an object which this call has made
    function: syntax.Function | None = None


def imported_names(node: syntax.Import) -> Iterator[tuple[str, str, str]]:
    """For each name that is imported: the name that it binds, a reference to its value, and one to what is loaded."""
    for alias in node.names:
        if isinstance(node, ast.Import):
            top = alias.name.partition(".")[0]
            yield alias.asname or top, IMPORTED + (alias.name if alias.asname else top), IMPORTED + alias.name
        else:
            (module,) = imported_modules(node)
            reference = module if alias.name == "*" else f"{module}{'.' if node.module else ''}{alias.name}"
            yield alias.asname or alias.name, reference, reference


def imported_modules(node: syntax.Import) -> list[str]:
    if isinstance(node, ast.Import):
        return [IMPORTED + alias.name for alias in node.names]
    return [IMPORTED + "." * node.level + (node.module or "")]


class Reader:
    """Adds what expressions mention to one `Code`."""

    def __init__(self, code: Code, scope: Locals, settings: PythonGraph, keeps_lambdas: bool = False) -> None:
        """With `keeps_lambdas`, they are only kept for later, so what they would do is no effect of this code."""
        self.code = code
        self._keeps_lambdas = keeps_lambdas
        self._scope = scope
        self._settings = settings

    def read(self, node: ast.AST) -> None:
        if isinstance(node, ast.Name | ast.Attribute):
            self._dotted(node, is_called=False)
        elif isinstance(node, ast.Constant):
            if isinstance(node.value, str):
                self._string(node.value)
        elif isinstance(node, ast.Call):
            self._call(node)
        elif isinstance(node, ast.Lambda) and self._keeps_lambdas:
            inner = Reader(Code(), self._scope, self._settings)
            inner.read(node)
            self.code.values += [*inner.code.values, *inner.code.calls]
            self.code.attributes += [*inner.code.attributes, *inner.code.methods]
        elif isinstance(node, ast.Subscript) and self._looks_up_one_name(node.value, node.slice):
            self._note_a_store(node)
        else:
            self._note_a_store(node)
            self.code.attributes += getattr(node, "kwd_attrs", ())  # those that a `case` matches
            for child in ast.iter_child_nodes(node):
                self.read(child)

    def read_call(self, function: ast.expr) -> None:
        """Reads an expression whose value is called, such as a decorator."""
        if isinstance(function, ast.Name | ast.Attribute):
            self._dotted(function, is_called=True)
        else:
            self.read(function)

    def read_annotation(self, annotation: ast.AST) -> None:
        inner = Reader(Code(), self._scope, self._settings)
        inner.read(annotation)
        self.code.annotations += [*inner.code.values, *inner.code.calls]
        for node in ast.walk(annotation):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                self.code.annotations += _WORD.findall(node.value)

    def references(self, node: ast.AST) -> list[str]:
        """What a dotted name refers to. There is nothing for a local variable, or for any other expression."""
        attributes = ""
        while isinstance(node, ast.Attribute):
            attributes = f".{node.attr}{attributes}"
            node = node.value
        if not isinstance(node, ast.Name):
            return []
        return [root + attributes for root in self._scope.names.get(node.id, [node.id])]

    def note_what_it_does(self, statement: ast.stmt) -> None:
        """Notes the effects that a statement has as a whole."""
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            self.code.discards += self.references(statement.value.func)
        elif isinstance(statement, ast.AugAssign):
            self.code.values += self.references(statement.target)
            # With anything but a number or a string, it may change a list or the like in place.
            if not isinstance(statement.value, ast.Constant | ast.JoinedStr):
                self.note_a_write(statement.target)

    def note_a_write(self, target: ast.AST) -> None:
        """`target` is the object that is changed."""
        if self._is_fresh(target):
            return
        while isinstance(target, ast.Subscript):
            self.code.writes.append(UNKNOWN_OBJECT)  # An item may be shared although its container is not.
            target = target.value
        is_namespace = isinstance(target, ast.Call) and last_name(target.func) == "globals"
        self.code.writes += [OWN_MODULE] if is_namespace else self.references(target) or [UNKNOWN_OBJECT]

    def _is_fresh(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id in self._scope.fresh

    def _dotted(self, node: ast.Name | ast.Attribute, is_called: bool) -> None:
        code = self.code
        is_stored = not isinstance(node.ctx, ast.Load)
        if isinstance(node, ast.Name) and is_stored and self._scope.function is None:
            return
        (code.calls if is_called else code.values).extend(self.references(node))
        self._note_a_store(node)
        inner: ast.expr = node
        is_only_used = is_called or is_stored
        while isinstance(inner, ast.Attribute):
            # An instance's dictionary does not hold the members of its class, and a class's cannot be changed.
            is_of_an_instance = inner.attr == "__dict__" and (
                last_name(inner.value) == "self" or last_name(node) in self._settings.state.mutating_methods
            )
            (code.methods if is_only_used or is_of_an_instance else code.attributes).append(inner.attr)
            if inner.attr.startswith("_") and (mangled := _MANGLED.fullmatch(inner.attr)):
                code.attributes.append(mangled[1])
            inner, is_only_used = inner.value, False
        if not isinstance(inner, ast.Name):
            self.read(inner)

    def _note_a_store(self, node: ast.AST) -> None:
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            function = self._scope.function
            is_constructor = function is not None and function.name in ("__init__", "__post_init__", "__new__")
            if not (is_constructor and isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"):
                self.note_a_write(node.value)

    def _string(self, text: str) -> None:
        if _DOTTED_NAME.fullmatch(text):
            parts = text.replace(":", ".").split(".")
            self.code.attributes += parts
            self.code.values.append(QUOTED + ".".join(parts))
        elif "{" in text:
            self.code.attributes += re.findall(r"\.(\w+)", " ".join(_FORMAT_FIELD.findall(text)))

    def _call(self, call: ast.Call) -> None:
        name, state = last_name(call.func), self._settings.state
        if isinstance(call.func, ast.Attribute) and name in state.mutating_methods:
            self.note_a_write(call.func.value)
        elif isinstance(call.func, ast.Name) and name in state.mutating_functions and call.args:
            self.note_a_write(call.args[0])
        elif isinstance(call.func, ast.Attribute) and not (
            self.references(call.func) or self._is_fresh(call.func.value)
        ):
            self.code.sends.append(name)
        arguments = self._after_a_known_name(call)
        if arguments is None:
            arguments = call.args
            self.read_call(call.func)
        is_at_import = self._scope.function is None
        if name == "globals" or (is_at_import and name in ("locals", "vars", "dir") and not call.args):
            self.code.values.append(OWN_MODULE)
        for argument in (*arguments, *(keyword.value for keyword in call.keywords)):
            if getattr(argument, "id", "") == "__name__" and name not in _TAKE_ONLY_A_NAME:
                self.code.values.append(OWN_MODULE)
            self.read(argument)

    def _after_a_known_name(self, call: ast.Call) -> list[ast.expr] | None:
        """Reads a call that looks up a name which is written out, and gives its other arguments. Otherwise None."""
        name, arguments = last_name(call.func), call.args
        if name in _ATTRIBUTE_FUNCTIONS and len(arguments) > 1:
            if attribute := _text(arguments[1]):
                self.read(ast.Attribute(arguments[0], attribute, ast.Load()))
                return arguments[2:]
            function = self._scope.function
            if function and function.name.endswith("attr__") and last_name(arguments[1]) == _second_parameter(function):
                return [arguments[0], *arguments[2:]]  # It passes on the name that its caller mentioned.
        if name in ("attrgetter", "methodcaller") and arguments and _text(arguments[0]):
            return arguments if name == "methodcaller" or all(map(_text, arguments)) else None
        if name in self._settings.loaders and arguments and (module := _text(arguments[0])):
            self.code.values.append(IMPORTED + module.replace(":", "."))
            return arguments[1:]
        if isinstance(call.func, ast.Attribute) and name == "get" and arguments:
            return arguments[1:] if self._looks_up_one_name(call.func.value, arguments[0]) else None
        return None

    def _looks_up_one_name(self, container: ast.expr, key: ast.expr) -> bool:
        """Reads `globals()["size"]` and the like as a mention of that one name. Gives False for any other lookup."""
        name = _text(key)
        if isinstance(container, ast.Attribute) and (last_name(container.value), container.attr) == ("sys", "modules"):
            if not name and getattr(key, "id", "") != "__name__":
                return False
            self.code.values.append(IMPORTED + name if name else OWN_MODULE)
        elif name.isidentifier() and isinstance(container, ast.Call) and last_name(container.func) == "globals":
            self.code.values.append(name)
        elif name and isinstance(container, ast.Attribute) and container.attr in _NAMESPACES:
            if container.attr != "__dict__" and not name.startswith("__"):
                return False  # It is a global name of a module that could be any.
            self.read(ast.Attribute(container.value, name, ast.Load()))
        else:
            return False
        return True


def _text(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _second_parameter(function: syntax.Function) -> str | None:
    names = [parameter.arg for parameter in statements.parameters(function)]
    return names[1] if len(names) > 1 else None
