"""Whether a statement that runs at import does anything besides binding its names."""

import datetime
import pathlib
import re
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from gate.languages.python.names import classes
from gate.languages.python.names.mentions import UNKNOWN_OBJECT, Code
from gate.languages.python.names.outline import Branch, Statement
from gate.languages.python.names.program import Definition, Name, Program, is_among, is_standard
from gate.languages.python.names.statements import Kind
from gate.model.radius_settings import PythonGraph

# Python calls these methods of a class, or of an object that has just been made, without the code naming them.
_UNNAMED_METHODS = ("__new__", "__init__", "__post_init__", "__call__", "__set_name__", "__setattr__", "__enter__")

# Methods with these names leave their object as it was, in every class of the standard library that has them.
_READING_METHODS = {"get", "keys", "values", "items", "copy", "read", "getChild", "_replace", "_asdict"}.union(
    *map(dir, (str, bytes, int, float, tuple, frozenset, re.Pattern, re.Match, pathlib.Path, datetime.datetime))
)


@dataclass
class Effect:
    is_unbounded: bool = False  # It may change something that a test can see without mentioning any of these names.
    written: set[Name] = field(default_factory=set)  # what it changes, if that is bounded


class Effects:
    """Follows the calls of a statement through the project's functions, without knowing which of them will be taken."""

    def __init__(self, program: Program, settings: PythonGraph) -> None:
        self.program = program
        self.settings = settings
        self._found: dict[Definition, Effect] = {}
        self._branches: dict[str, dict[int, list[Branch]]] = {}

    def of(self, definition: Definition) -> Effect:
        if definition not in self._found:
            self._found[definition] = _Walk(self).effect_of(definition)
        return self._found[definition]

    def branches(self, path: str, functions: Iterable[int]) -> list[Branch]:
        """Those of the functions on these lines, and of the functions inside them."""
        if path not in self._branches:
            by_function = self._branches[path] = defaultdict(list)
            for branch in self.program.outline(path).branches:
                by_function[branch.function].append(branch)
        return [branch for line in functions for branch in self._branches[path].get(line, ())]

    def is_harmless(self, dotted_name: str) -> bool:
        """Whether calling something outside the project only gives a result."""
        settings = self.settings
        if is_standard(dotted_name):
            registers = dotted_name.rpartition(".")[2] == "register"
            acting = (*settings.state.process_calls, *settings.names.code_runners)
            return not registers and not is_among(dotted_name, acting)
        return is_among(dotted_name, settings.names.harmless_libraries)


class _Walk:
    def __init__(self, effects: Effects) -> None:
        self._effects = effects
        self._program = effects.program
        self._effect = Effect()
        self._seen: set[Definition] = set()
        self._pending: deque[tuple[str, Code]] = deque()
        self._classes: list[Definition] = []  # those whose methods may be called
        self._methods: set[str] = set(_UNNAMED_METHODS)
        self._sent: set[str] = set()  # those of them that are called on an object which was there before

    def effect_of(self, definition: Definition) -> Effect:
        path, statement = definition
        self._effect.is_unbounded = statement.acts
        for reference in (*statement.decorators, *statement.metaclasses):
            self._decorate(path, reference)
        if statement.bases:
            self._subclass(definition)
        self._visit(path, statement, is_own=True)
        while self._pending and not self._effect.is_unbounded:
            while self._pending and not self._effect.is_unbounded:
                self._visit(*self._pending.popleft(), is_own=False)
            for class_path, header in self._classes:
                for member in self._program.members(class_path, header):
                    if not self._methods.isdisjoint(member.names):
                        self._enter(Definition(class_path, member))
        members = (member for definition in self._classes for member in self._program.members(*definition))
        followed = {name for member in members if member.functions for name in member.names}
        self._effect.is_unbounded |= not self._sent <= _READING_METHODS | followed
        return self._effect

    def _decorate(self, path: str, reference: str) -> None:
        """A decorator that is the method of an object, like `app.route`, is there to register what it is given."""
        found = self._program.resolve(path, reference)
        is_a_method = bool(found.attributes) and any(other.kind != Kind.CLASS for _, other in found.definitions)
        if is_a_method:
            self._write(path, reference, is_own=False)
        self._call(path, reference)

    def _subclass(self, definition: Definition) -> None:
        for path, ancestor in classes.lineage(self._program, definition):
            self._effect.is_unbounded |= ancestor.kind != Kind.CLASS
            for reference in ancestor.bases:
                outside = self._program.resolve(path, reference).outside
                self._effect.is_unbounded |= not all(map(self._effects.is_harmless, outside))
            for reference in ancestor.metaclasses:
                self._call(path, reference)
            for member in self._program.members(path, ancestor) if ancestor is not definition.statement else ():
                if "__init_subclass__" in member.names:
                    self._enter(Definition(path, member))

    def _visit(self, path: str, code: Code, is_own: bool) -> None:
        for reference in code.writes:
            self._write(path, reference, is_own)
        self._methods.update(code.methods)
        self._sent.update(code.sends)
        for reference in code.discards:  # A call whose result is not wanted is made for what it does.
            self._effect.is_unbounded |= bool(self._program.resolve(path, reference).outside)
        for reference in code.calls:
            self._call(path, reference)
        if code.sends or any(self._may_call_back(path, reference) for reference in code.calls):
            for reference in code.values:
                for definition in self._program.resolve(path, reference).definitions:
                    self._enter(definition)

    def _may_call_back(self, path: str, reference: str) -> bool:
        """Whether a function may call what it is given."""
        return not classes.leads_to(self._program, path, reference, self._effects.settings.names.harmless_libraries)

    def _write(self, path: str, reference: str, is_own: bool) -> None:
        """It is bounded only if the statement itself changes an object that its own module has made."""
        found = None if reference == UNKNOWN_OBJECT else self._program.resolve(path, reference)
        if found is None or not found.definitions:
            self._effect.is_unbounded = True
            return
        self._effect.written.update(found.defined_names())
        is_own_object = all(home == path and other.is_fresh for home, other in found.definitions)
        self._effect.is_unbounded |= not (is_own and is_own_object) or bool(found.outside or found.attributes)

    def _call(self, path: str, reference: str) -> None:
        found = self._program.resolve(path, reference)
        self._effect.is_unbounded |= not all(map(self._effects.is_harmless, found.outside))
        self._methods.update(found.attributes)
        if found.attributes and any(other.kind != Kind.FUNCTION for _, other in found.definitions):
            self._sent.add(reference.rpartition(".")[2])
        for definition in found.definitions:
            self._enter(definition)

    def _enter(self, definition: Definition) -> None:
        if definition in self._seen:
            return
        self._seen.add(definition)
        path, statement = definition
        if statement.kind == Kind.CLASS:
            self._enter_class(definition)
            return
        # For a variable this leads to the class, or the library, that its value comes from.
        self._pending.append((path, _without_writes(statement)))
        self._pending += [(path, branch) for branch in self._effects.branches(path, statement.functions)]

    def _enter_class(self, definition: Definition) -> None:
        for path, ancestor in classes.lineage(self._program, definition):
            self._classes.append(Definition(path, ancestor))
            self._pending.append((path, Code(calls=ancestor.bases)))


def _without_writes(statement: Statement) -> Code:
    """A statement that another one depends on has run already, so only where its value comes from is of interest."""
    return Code(calls=[*statement.calls, *statement.values, *statement.decorators], methods=statement.methods)
