"""Changes that show only to code which both has an object and looks into it.

These are changes to one member of a class, to a docstring and to an annotation. Whoever has the object is found by
supposing that all of it has changed.
"""

from collections.abc import Collection, Iterable
from functools import cached_property

from gate.languages.python.names import classes
from gate.languages.python.names.classes import Openness
from gate.languages.python.names.index import Site
from gate.languages.python.names.mentions import UNKNOWN_OBJECT
from gate.languages.python.names.outline import Statement, Use
from gate.languages.python.names.program import Definition, Name
from gate.languages.python.names.recorded import Recorded, Scope, loading
from gate.languages.python.names.spread import Spread
from gate.languages.python.names.statements import Kind
from gate.languages.python.testing.memos import MEMO
from gate.model.results import file_of
from gate.model.trace import FIXTURES_OF_LIBRARIES, KEEPING, LASTING, LOADING, place_of


class _Holders(Spread):
    """The scopes that may have some object."""

    def _site(self, site: Site) -> None:
        super()._site(site)
        for reference in set(site.code.writes) - {UNKNOWN_OBJECT}:
            for name in self._program.resolve(site.path, reference).defined_names():
                self.name(name)

    def has_it(self, scope: Scope) -> bool:
        """Whether it is known to. A fixture has whatever a test that uses it has, and the runner has the tests."""
        self.finish()
        if scope == LASTING:
            return not self.renamed.isdisjoint(self.recorded.graph.tests) or bool(self.unbounded)
        users = self.recorded.trace.fixtures.get(scope, ()) if isinstance(scope, str) else ()
        return scope in self.scopes or not self.scopes.isdisjoint(users)

    def may_have_it(self, scope: Scope) -> bool:
        """Once the object has been put where gate cannot follow it, whatever depends on that place may have it."""
        if self.has_it(scope):
            return True
        if isinstance(scope, int):
            file = file_of(self.recorded.trace.tests[scope])
        elif scope.startswith(LOADING):
            file, _ = place_of(scope)
        else:
            return any(map(self.may_have_it, self.recorded.trace.fixtures.get(scope, ())))
        return any(file in self.recorded.dependents(path) for path in self.unbounded)


class Reflection:
    """Who has what, and who looks into things. It is the same for every edit that one recording is asked about."""

    def __init__(self, recorded: Recorded) -> None:
        self.recorded = recorded
        self._program = recorded.program
        self._rules = recorded.settings.names
        self._holders: dict[Definition, _Holders] = {}

    def holders_of(self, owner: Definition) -> _Holders:
        """Nothing is worked out until they are asked."""
        if owner not in self._holders:
            holders = self._holders[owner] = _Holders(self.recorded)
            if owner.statement.kind == Kind.CLASS:
                holders.statement(owner)
            else:
                for bound in owner.statement.names:
                    holders.name_as_value(Name(owner.path, bound))
        return self._holders[owner]

    @cached_property
    def attribute_readers(self) -> set[Site]:
        """The code that reads attributes without naming them."""
        index = self.recorded.index
        return index.using(self._rules.attribute_readers, self._rules.code_runners)

    @cached_property
    def tests_with_a_library(self) -> set[int]:
        """A library may read anything from what it is given, and a test may have one of its objects from elsewhere."""
        holders = _Holders(self.recorded)
        holders.sites(self.recorded.index.using_a_library(Use.VALUE, Use.CALL, Use.DEFINITION))
        holders.ran([FIXTURES_OF_LIBRARIES], "")
        holders.finish()
        return {scope for scope in holders.scopes if isinstance(scope, int)}

    @cached_property
    def statements_with_a_library(self) -> set[Scope]:
        scopes = self.recorded.scopes_of(self.recorded.index.using_a_library(Use.CALL))
        return {scope for scope in scopes if isinstance(scope, str) and scope.startswith(LOADING)}

    @cached_property
    def interface_names(self) -> set[str]:
        """The members of protocols and the abstract ones. Python checks for these when it makes or tests an object."""
        names: set[str] = set()
        for path in self.recorded.loaded:
            statements = self._program.outline(path).statements
            for statement in (statement for statement in statements if statement.owner is not None):
                if _is_of_an_interface(statement, self._program.header_of(path, statement)):
                    names.update(statement.names)
        return names


class ReflectiveSpread(Spread):
    def __init__(self, reflection: Reflection) -> None:
        super().__init__(reflection.recorded)
        self._reflection = reflection

    def kept_by_a_member(self, definition: Definition) -> None:
        path, statement = definition
        is_method = statement.kind == Kind.FUNCTION
        self.member(Definition(path, self._program.header_of(path, statement)), statement.names, is_method)

    def member(self, owner: Definition, names: Collection[str], is_plain_method: bool) -> None:
        """The members with these names are new, gone or different."""
        if not names or any(self._is_used_unasked(name, owner, is_plain_method) for name in names):
            self.statement(owner)
            return
        self._widen_open_classes(owner, Openness.OPEN if is_plain_method else Openness.RECORD)
        recorded, index = self.recorded, self.recorded.index
        for name in names:  # It may be a test or a fixture, and hide another of that name.
            self.scopes.update(recorded.tests_of_method(name), recorded.trace.fixtures.get(name, ()))
            if name.lower().startswith("test"):
                self.reloaded |= recorded.dependents(owner.path) & recorded.graph.tests
        named = [site for name in names for site in index.attribute(name)]
        describers = index.using(self._rules.signature_readers) if not is_plain_method else ()
        self._affect([*named, *self._reflection.attribute_readers, *describers], owner)

    def _is_used_unasked(self, name: str, owner: Definition, is_plain_method: bool) -> bool:
        if classes.is_special(name) or self.is_read_by_a_runner([name]) or name in self._reflection.interface_names:
            return True
        # Whenever the standard library called a method that was there already, the trace shows it.
        was_there = any(name in member.names for member in self._program.members(*owner))
        return name in classes.PROTOCOL_NAMES and not (is_plain_method and was_there)

    def description(self, definition: Definition, readers: Collection[str]) -> None:
        """Its docstring or its annotations differ. `readers` lists the names that read them."""
        path, statement = definition
        owner = Definition(path, self._program.header_of(path, statement))
        index, recorded = self.recorded.index, self.recorded
        describers = index.using(readers, self._rules.code_runners)
        getters = None
        if owner.statement.kind == Kind.CLASS:
            self._widen_open_classes(owner, Openness.RECORD if statement.kind == Kind.OTHER else Openness.OPEN)
            if statement.kind == Kind.FUNCTION and not any(map(classes.is_special, statement.names)):
                getters = _Holders(recorded)  # These have the method itself, and not only its class.
                getters.sites(site for name in statement.names for site in index.attribute(name, (Use.ATTRIBUTE,)))
                getters.sites(self._reflection.attribute_readers)
        self._affect(describers, owner, getters)
        if path in recorded.graph.tests:  # The runner has the test's function, and may hand it to a plugin.
            for line in statement.functions:
                self.executed(path, line)
        self.scopes.update(recorded.tests_without_source(path))

    def moved(self, path: str, functions: Iterable[int]) -> None:
        """The functions are on other lines, which shows to the code that asks for line numbers while they run."""
        running = {scope for line in functions for scope in self.recorded.scopes(path, line)}
        readers = self.recorded.scopes_of(self.recorded.index.using(self._rules.line_readers))
        self.ran(self.recorded.with_users(running) & self.recorded.with_users(readers), path)

    def _affect(self, readers: Iterable[Site], owner: Definition, getters: _Holders | None = None) -> None:
        """Whoever runs one of the readers, or uses a library, is affected if they have the class or the function."""
        holders = self._reflection.holders_of(owner)
        for site in readers:
            scopes = self.recorded.scopes_of([site])
            # A memo or a cache is affected only if the test, the fixture or the statement that filled it is.
            direct = {scope for scope in scopes if not _keeps_for_others(scope)}
            affected = {
                scope
                for scope in direct
                if holders.may_have_it(scope) and (getters is None or getters.may_have_it(scope))
            }
            if affected:
                self.ran(affected | (scopes - direct), owner.path)
        self.scopes.update(test for test in self._reflection.tests_with_a_library if holders.may_have_it(test))
        # A class is not there yet in its own body.
        at_import = self._reflection.statements_with_a_library - {loading(*owner)}
        self.ran([scope for scope in at_import if holders.has_it(scope)], owner.path)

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


def _keeps_for_others(scope: Scope) -> bool:
    return isinstance(scope, str) and scope.startswith((KEEPING, MEMO))


def _is_of_an_interface(member: Statement, header: Statement) -> bool:
    is_checked_protocol = any(name.endswith("runtime_checkable") for name in header.decorators)
    return is_checked_protocol or classes.is_abstract(member)
