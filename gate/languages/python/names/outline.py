"""All that selection by name needs to know about one version of one file. It is cached by the file's content."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from gate.languages.python import syntax
from gate.languages.python.graph.facts import parse
from gate.languages.python.names import statements
from gate.languages.python.names.mentions import (
    IMPORTED,
    QUOTED,
    UNKNOWN_OBJECT,
    Code,
    Locals,
    Reader,
    imported_modules,
    imported_names,
)
from gate.languages.python.names.statements import Compound, Kind, Part, last_name
from gate.model.radius_settings import PythonGraph

_LONGEST_TEXT = 80
_NEW_OBJECTS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp, ast.Constant, ast.JoinedStr)
_CONSTRUCTORS = ("list", "dict", "set", "iter", "sorted", "defaultdict", "OrderedDict", "deque", "Counter", "__new__")
_CHOICES = Compound | ast.IfExp | ast.BoolOp | ast.comprehension | ast.Subscript
_COMPUTED = "computed"  # stands for a base class or a decorator that is not a dotted name


class Use(Enum):
    """The ways in which code mentions something."""

    VALUE = auto()
    CALL = auto()
    DEFINITION = auto()  # as a decorator, a base class or a metaclass of a statement that runs at import
    IMPORT = auto()
    ANNOTATION = auto()
    ATTRIBUTE = auto()
    METHOD = auto()


def words_of(reference: str) -> list[str]:
    return reference.lstrip(IMPORTED + QUOTED + ".").split(".")


@dataclass(eq=False)
class Branch(Code):
    """The code of a function that a test runs if its trace has `key`."""

    key: int = 0
    function: int = 0  # the line of the outermost function that it is in


@dataclass(eq=False)
class Statement(Code):
    """A statement that runs at import. What it mentions does not include the bodies of its functions."""

    kind: str = Kind.OTHER
    line: int = 0
    top_line: int = 0
    owner: int | None = None  # for a member, the index of its class
    text: str = ""
    names: list[str] = field(default_factory=list)  # those that it binds
    functions: list[int] = field(default_factory=list)  # the lines of those that it defines, at any depth
    decorators: list[str] = field(default_factory=list)  # references, as are the next two
    bases: list[str] = field(default_factory=list)
    metaclasses: list[str] = field(default_factory=list)
    imported_modules: list[str] = field(default_factory=list)  # without the names that it takes from them
    conditions: list[str] = field(default_factory=list)  # the references that decide whether its marks skip a test
    is_fresh: bool = False  # it binds an object that it makes itself
    acts: bool = False  # it is there for what it does, like a bare call, and not only for what it binds


@dataclass
class Outline:
    statements: list[Statement] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    imports: dict[str, list[str]] = field(default_factory=dict)  # for each imported name, and for `*`, references
    postpones_annotations: bool = False

    @cached_property
    def by_word(self) -> dict[str, list[tuple[Code, Use, str]]]:
        """Each mention, under every word in it. All those that import or are imported are also under IMPORTED."""
        found = defaultdict(list)
        for code in (*self.statements, *self.branches):
            for use, references in _mentions_of(code):
                for reference in references:
                    mention = (code, use, reference)
                    for word in words_of(reference):
                        found[word].append(mention)
                    if reference.startswith(IMPORTED):
                        found[IMPORTED].append(mention)
        return dict(found)

    def to_json(self) -> dict[str, Any]:
        return {
            "imports": self.imports,
            "postpones_annotations": self.postpones_annotations,
            "statements": [_without_defaults(statement) for statement in self.statements],
            "branches": [_without_defaults(branch) for branch in self.branches],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Outline":
        found = [Statement(**row) for row in stored["statements"]]
        branches = [Branch(**row) for row in stored["branches"]]
        return cls(found, branches, stored["imports"], stored["postpones_annotations"])


def _mentions_of(code: Code) -> Iterator[tuple[Use, list[str]]]:
    yield Use.VALUE, code.values
    yield Use.CALL, code.calls
    yield Use.IMPORT, code.imports
    yield Use.ANNOTATION, code.annotations
    yield Use.ATTRIBUTE, code.attributes
    yield Use.METHOD, code.methods
    if isinstance(code, Statement):
        yield Use.DEFINITION, [*code.decorators, *code.bases, *code.metaclasses]


def _without_defaults(code: Code) -> dict[str, Any]:
    return {
        name: list(dict.fromkeys(value)) if isinstance(value, list) else value
        for name, value in vars(code).items()
        if value or (name == "owner" and value is not None)
    }


def read(source: bytes, settings: PythonGraph) -> Outline | None:
    """Gives None for a file that cannot be read."""
    try:
        return _Builder(source, settings).build()
    except (SyntaxError, RecursionError):
        return None


class _Builder:
    def __init__(self, source: bytes, settings: PythonGraph) -> None:
        self._tree = parse(source)
        self._lines = source.splitlines()
        self._has_skips = b"skip" in source
        self._settings = settings
        self._outline = Outline(postpones_annotations=statements.postpones_annotations(self._tree))
        self._branches: dict[int, Branch] = {}
        self._statement = Statement()  # the one that is being read
        self._outermost_function = 0

    def build(self) -> Outline:
        for part in statements.split(self._tree):
            self._outline.statements.append(self._read_part(part))
        self._outline.branches = list(self._branches.values())
        return self._outline

    def _read_part(self, part: Part) -> Statement:
        node = part.node
        statement = self._statement = Statement(
            kind=part.kind, line=node.lineno, top_line=part.top_line, owner=part.owner
        )
        text = self._lines[node.lineno - 1].decode(errors="replace").strip()
        statement.text = text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "..."
        statement.names = sorted(statements.scope_of([node]).bound)
        statement.is_fresh = isinstance(node, syntax.Definition) or _is_new_object(getattr(node, "value", None))
        reader = Reader(statement, Locals(), self._settings)
        if isinstance(node, syntax.Definition) and part.kind is not Kind.OTHER:
            self._read_definition(node, reader)
        else:
            self._read_at_import(node, reader)
        if self._has_skips:
            statement.conditions = self._conditions(node)
        if part.owner is not None:  # A name in the body of a class may be another of its members.
            statement.attributes += [name.partition(".")[0] for name in (*statement.values, *statement.calls)]
        return statement

    def _conditions(self, statement: ast.stmt) -> list[str]:
        nodes = set(statements.in_scope([statement]))
        if not any(last_name(node) in ("skip", "skipif") for node in nodes):
            return []
        marks = [node for node in nodes if isinstance(node, ast.Call) and last_name(node.func) == "skipif"]
        conditions = [condition for mark in marks for condition in mark.args]
        outside_them = nodes.difference(node for condition in conditions for node in ast.walk(condition))
        chooses_a_mark = any(isinstance(node, _CHOICES) for node in outside_them)
        if chooses_a_mark or not all(mark.args for mark in marks):
            return [UNKNOWN_OBJECT]
        reader = Reader(Code(), Locals(), self._settings)
        for condition in conditions:
            reader.read(condition)
        return [*reader.code.values, *reader.code.calls]

    def _read_definition(self, node: syntax.Definition, reader: Reader) -> None:
        """Its decorators and bases are kept apart, since what they are decides how its parts are treated."""
        statement = self._statement

        def references(expression: ast.expr) -> list[str]:
            if found := reader.references(expression):
                statement.attributes += [name for reference in found for name in reference.split(".")[1:]]
                return found
            reader.read(expression)
            return [_COMPUTED]

        for decorator in node.decorator_list:
            function = decorator.func if isinstance(decorator, ast.Call) else decorator
            if isinstance(function, ast.Attribute) and last_name(function.value) == node.name:
                statement.decorators.append("property")  # It is the setter of one, or the like.
                continue
            statement.decorators += references(function)
            if isinstance(decorator, ast.Call):
                gives_cases = last_name(function) == "parametrize"
                for argument in (*decorator.args, *decorator.keywords):
                    Reader(statement, Locals(), self._settings, keeps_lambdas=gives_cases).read(argument)
                options = {keyword.arg for keyword in decorator.keywords}
                # Tests get such a fixture without asking for it by the function's name.
                statement.acts |= last_name(function) == "fixture" and not options.isdisjoint(["autouse", "name", None])
        if isinstance(node, syntax.Function):
            self._read_signature(node, reader)
            self._read_function(node, Locals())
            return
        for base in node.bases:
            if isinstance(base, ast.Subscript):
                reader.read_annotation(base.slice)
            statement.bases += references(base.value if isinstance(base, ast.Subscript) else base)
        for keyword in node.keywords:
            if keyword.arg == "metaclass":
                statement.metaclasses += references(keyword.value)
            else:
                reader.read(keyword.value)

    def _read_at_import(self, node: ast.stmt, reader: Reader) -> None:
        statement = self._statement
        inner = [] if isinstance(node, syntax.Function) else statements.blocks(node)
        if isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING":
            inner = [node.orelse]
        elif isinstance(node, syntax.Definition):
            self._read_definition(node, reader)
        else:
            self._read_header(node, reader, Locals(), keeps_annotations=True)
        if isinstance(node, syntax.Import):
            for name, reference, _ in imported_names(node):
                self._outline.imports.setdefault(name, []).append(reference)
                statement.acts |= name == "*"
                if statement.owner is not None:  # It becomes an attribute of the class.
                    statement.values.append(reference)
            statement.imported_modules += imported_modules(node)
        statement.acts |= isinstance(node, ast.With | ast.Expr) and not statements.is_constant(node)
        for block in inner:
            for child in block:
                self._read_at_import(child, reader)

    def _read_header(self, node: ast.stmt, reader: Reader, scope: Locals, keeps_annotations: bool) -> None:
        """Reads all of a statement but its blocks. The body of a function goes to branches of its own."""
        if isinstance(node, syntax.Import):
            reader.code.imports += [loaded for _, _, loaded in imported_names(node)]
            for name, reference, _ in imported_names(node):
                if name in scope.names.get(name, ()):  # It is declared global, so other functions can use it.
                    self._outline.imports.setdefault(name, []).append(reference)
        elif isinstance(node, syntax.Definition):
            for decorator in node.decorator_list:
                reader.read_call(decorator)
            if isinstance(node, syntax.Function):
                self._read_signature(node, reader)
                self._read_function(node, scope)
            else:
                for base in (*node.bases, *(keyword.value for keyword in node.keywords)):
                    reader.read_call(base)
                # One base, or the metaclass, may look at the members of another.
                if len(node.bases) > 1 or node.keywords:
                    reader.code.attributes.append("__dict__")
        elif isinstance(node, ast.AnnAssign):
            if keeps_annotations:
                reader.read_annotation(node.annotation)
            for child in filter(None, [node.target, node.value]):
                reader.read(child)
        elif not statements.is_constant(node):
            reader.note_what_it_does(node)
            for part in statements.header(node):
                reader.read(part)

    def _read_signature(self, function: syntax.Function, reader: Reader) -> None:
        for default in statements.defaults(function):
            reader.read(default)
        for annotation in filter(None, [*statements.annotations(function), *getattr(function, "type_params", ())]):
            reader.read_annotation(annotation)

    def _read_function(self, function: syntax.Function, outer: Locals) -> None:
        self._statement.functions.append(function.lineno)
        if outer.function is None:
            self._outermost_function = function.lineno
        found = statements.scope_of(function.body)
        entry = self._branch(function.lineno)
        entry.writes += sorted(found.global_names & found.bound)
        if found.nonlocal_names:
            entry.writes.append(UNKNOWN_OBJECT)
        self._read_block(function.body, function.lineno, _locals(function, found, outer), is_branch=False)

    def _read_block(self, block: list[ast.stmt], guard: int, scope: Locals, is_branch: bool) -> None:
        for node, key in statements.guarded(block, guard, is_branch):
            reader = Reader(self._branch(key), scope, self._settings)
            self._read_header(node, reader, scope, keeps_annotations=False)
            if isinstance(node, Compound):
                for inner in statements.blocks(node):
                    self._read_block(inner, key, scope, is_branch=True)
            elif isinstance(node, ast.ClassDef):
                self._read_local_class(node, reader, scope)

    def _read_local_class(self, node: ast.stmt, reader: Reader, scope: Locals) -> None:
        for member in (member for block in statements.blocks(node) for member in block):
            self._read_header(member, reader, scope, keeps_annotations=True)
            if not isinstance(member, syntax.Function):
                self._read_local_class(member, reader, scope)

    def _branch(self, key: int) -> Branch:
        if key not in self._branches:
            self._branches[key] = Branch(key=key, function=self._outermost_function)
        return self._branches[key]


def _locals(function: syntax.Function, scope: statements.Scope, outer: Locals) -> Locals:
    parameters = {parameter.arg for parameter in statements.parameters(function)}
    names = dict(outer.names)
    names.update((name, []) for name in (scope.bound | parameters) - scope.nonlocal_names)
    fresh: set[str] = set()
    other: set[str] = set()
    made: set[ast.AST] = set()
    updated: set[ast.AST] = set()
    for node in statements.in_scope(function.body):
        if isinstance(node, syntax.Import):
            for name, reference, _ in imported_names(node):
                names[name] = [*names.get(name, ()), reference]
        elif isinstance(node, ast.Assign | ast.AnnAssign) and _is_new_object(node.value):
            made.update(node.targets if isinstance(node, ast.Assign) else [node.target])
        elif isinstance(node, ast.AugAssign):
            updated.add(node.target)
        elif isinstance(node, syntax.Definition):
            fresh.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node not in updated:
            (fresh if node in made else other).add(node.id)
    for name in scope.global_names:
        names[name] = [*names.get(name, ()), name]
    return Locals(names, frozenset(fresh - other - parameters - scope.global_names - scope.nonlocal_names), function)


def _is_new_object(value: ast.expr | None) -> bool:
    return isinstance(value, _NEW_OBJECTS) or (isinstance(value, ast.Call) and last_name(value.func) in _CONSTRUCTORS)
