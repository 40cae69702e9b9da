"""Changes that show only to code which both has an object and looks into it.

These are changes to one member of a class, to a docstring and to an annotation. Whoever has the object is found by
supposing that all of it has changed.
"""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from gate.languages.python.names import classes
from gate.languages.python.names.classes import Openness
from gate.languages.python.names.outline import Statement
from gate.languages.python.names.program import Definition, Name
from gate.languages.python.names.recorded import Recorded, Scope, loading
from gate.languages.python.names.spread import Spread
from gate.languages.python.names.statements import Kind
from gate.model.trace import FIXTURES_OF_LIBRARIES, LOADING


class _Holders(Spread):
    """The scopes that may have some object."""

    def acted(self, definition: Definition, written: Iterable[Name]) -> None:
        super().acted(definition, written)
        for name in written:  # The object may have been put there.
            self.name(name)

    def among(self, scopes: Collection[Scope]) -> set[Scope]:
        """A fixture or a memo has whatever a test that uses it has."""
        self.finish()
        users = self.recorded.trace.fixtures

        def holds(scope: Scope) -> bool:
            if scope in self.scopes:
                return True
            if isinstance(scope, str) and scope.startswith(LOADING):
                return False
            return bool(self.unbounded) or (isinstance(scope, str) and not self.scopes.isdisjoint(users.get(scope, [])))

        return set(filter(holds, scopes))


class ReflectiveSpread(Spread):
    def __init__(self, recorded: Recorded) -> None:
        super().__init__(recorded)
        self._holders_of_classes: dict[Definition, _Holders] = {}

    def kept_by_a_member(self, definition: Definition) -> None:
        path, statement = definition
        is_method = statement.kind == Kind.FUNCTION
        self.member(Definition(path, self._program.header_of(path, statement)), statement.names, is_method)

    def member(self, owner: Definition, names: Collection[str], is_plain_method: bool) -> None:
        """The members with these names are new, gone or different."""
        is_used_unasked = any(map(classes.is_special, names)) or self.is_read_by_a_runner(names)
        if is_used_unasked or not names or not self._interface_names.isdisjoint(names):
            self.statement(owner)
            return
        self._widen_open_classes(owner, Openness.OPEN if is_plain_method else Openness.RECORD)
        index = self.recorded.index
        named = [site for name in names for table in (index.attributes, index.methods) for site in table.get(name, ())]
        readers = self.recorded.scopes_of(named) | self._attribute_readers | self._library_users(owner)
        self._affect(readers, lambda: self._holders_of_class(owner), owner.path)

    def description(self, definition: Definition, readers: Collection[str]) -> None:
        """Its docstring or its annotations differ. `readers` lists the names that read them."""
        path, statement = definition
        owner = Definition(path, self._program.header_of(path, statement))
        index, recorded = self.recorded.index, self.recorded
        describers = recorded.scopes_of(index.using(readers) | index.using(self._rules.code_runners))
        if owner.statement.kind != Kind.CLASS:
            self._affect(describers | self._library_users(owner), lambda: self._holders_of_function(owner), path)
        else:
            is_method = statement.kind == Kind.FUNCTION
            if is_method and not any(map(classes.is_special, statement.names)):
                named = [site for name in statement.names for site in index.attributes.get(name, ())]
                getters = recorded.scopes_of(named) | self._attribute_readers
                describers = self._in_both(describers, getters)
            is_field = statement.kind == Kind.OTHER
            self._widen_open_classes(owner, Openness.RECORD if is_field else Openness.OPEN)
            self._affect(describers | self._library_users(owner), lambda: self._holders_of_class(owner), path)
        if path in recorded.graph.tests:  # The runner has the test's function, and may hand it to a plugin.
            for line in statement.functions:
                self.executed(path, line)
        self.scopes.update(recorded.tests_without_source(path))

    def moved(self, path: str, functions: Iterable[int]) -> None:
        """The functions are on other lines, which shows to the code that asks for line numbers while they run."""
        running = {scope for line in functions for scope in self.recorded.scopes(path, line)}
        readers = self.recorded.scopes_of(self.recorded.index.using(self._rules.line_readers))
        self.ran(self._in_both(running, readers), path)

    def _in_both(self, first: set[Scope], second: set[Scope]) -> set[Scope]:
        return self.recorded.with_users(first) & self.recorded.with_users(second)

    def _affect(self, readers: set[Scope], holders: Callable[[], _Holders], path: str) -> None:
        if readers:
            self.ran(holders().among(readers), path)

    def _widen_open_classes(self, owner: Definition, limit: Openness) -> None:
        """A class that is at least this open has changed as a whole, and a subclass may be more open than its base."""
        family = [owner]
        for definition in family:
            family += [
                other for other in self.recorded.index.subclasses.get(definition.statement, ()) if other not in family
            ]
            if definition.path in self.recorded.graph.tests:
                self.reloaded.add(definition.path)  # It may have inherited a new test.
            if classes.openness(self._program, definition, self._rules) >= limit:
                self.statement(definition)

    def _holders_of_class(self, owner: Definition) -> _Holders:
        if owner not in self._holders_of_classes:
            holders = self._holders_of_classes[owner] = _Holders(self.recorded)
            holders.statement(owner)
        return self._holders_of_classes[owner]

    def _holders_of_function(self, definition: Definition) -> _Holders:
        holders = _Holders(self.recorded)
        for bound in definition.statement.names:
            holders.name_as_value(Name(definition.path, bound))
        return holders

    @cached_property
    def _attribute_readers(self) -> set[Scope]:
        """The scopes that read attributes without naming them."""
        index = self.recorded.index
        return self.recorded.scopes_of(
            index.using(self._rules.attribute_readers) | index.using(self._rules.code_runners)
        )

    def _library_users(self, owner: Definition) -> set[Scope]:
        """A library may read anything from what it is given. No class can be given to one in its own body."""
        return self._all_library_users - {loading(*owner)}

    @cached_property
    def _all_library_users(self) -> set[Scope]:
        index = self.recorded.index
        holders = _Holders(self.recorded)
        holders.sites(index.library_users)
        holders.ran([FIXTURES_OF_LIBRARIES], "")
        holders.finish()
        tests = {scope for scope in holders.scopes if isinstance(scope, int)}
        return tests | self.recorded.scopes_of(index.library_calls)

    @cached_property
    def _interface_names(self) -> set[str]:
        """The members of protocols and the abstract ones. Python checks for these when it makes or tests an object."""
        names: set[str] = set()
        for path in self.recorded.loaded:
            statements = self._program.outline(path).statements
            for statement in (statement for statement in statements if statement.owner is not None):
                if _is_of_an_interface(statement, self._program.header_of(path, statement)):
                    names.update(statement.names)
        return names


def _is_of_an_interface(member: Statement, header: Statement) -> bool:
    is_checked_protocol = any(name.endswith("runtime_checkable") for name in header.decorators)
    return is_checked_protocol or classes.is_abstract(member)
