"""Follows a change from names to the code that mentions them, and from that code to whoever ran it.

If a test ran the code, the test is affected. If a statement ran it at import, the names which that statement binds have
changed in their turn. If a cache kept its result, so has the name of the cached function.
"""

from collections import deque
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Any

from gate.languages.python.names import classes
from gate.languages.python.names.classes import Openness
from gate.languages.python.names.index import Site
from gate.languages.python.names.mentions import OWN_MODULE, QUOTED, UNKNOWN_OBJECT
from gate.languages.python.names.outline import Branch, Statement, Use
from gate.languages.python.names.program import Definition, Name
from gate.languages.python.names.recorded import Recorded, Scope, loading
from gate.languages.python.names.statements import Kind
from gate.model.results import file_of
from gate.model.trace import BY_NAME, KEEPING, LASTING, LOADING, MAIN, OPENED, UNTRACED, place_of


class Spread:
    """Each public method says that something is affected, and `finish` works out all that follows from it."""

    def __init__(self, recorded: Recorded) -> None:
        self.recorded = recorded
        self.scopes: set[Scope] = set()
        self.unbounded: dict[str, str] = {}  # the files for which only the graph can answer, each with the reason
        self.reloaded: set[str] = set()  # the files in which importing may now go differently
        self.renamed: set[str] = set()  # the files in which some name has another meaning
        self._program = recorded.program
        self._rules = recorded.settings.names
        self._pending: deque[tuple[Callable[..., None], tuple[Any, ...]]] = deque()
        self._seen: set[object] = set()

    def finish(self) -> None:
        while self._pending:
            step, arguments = self._pending.popleft()
            step(*arguments)

    def executed(self, path: str, key: int) -> None:
        """Whoever has this key in their trace."""
        if UNTRACED in self.recorded.trace.touches.get(path, {}) and key > 0:
            self.give_up(path, f"{path} ran without being traced")
        self.ran(self.recorded.scopes(path, key), path)

    def ran(self, scopes: Iterable[Scope], path: str) -> None:
        """`path` is the file to give up on if one of the scopes says nothing of where its work went."""
        for scope in scopes:
            if scope == LASTING:
                self.give_up(path, f"the test runner or a library uses {path} outside any test")
            elif isinstance(scope, str):
                self._later(self._shared_scope, scope)
            self.scopes.add(scope)

    def sites(self, sites: Iterable[Site]) -> None:
        for site in sites:
            self._later(self._site, site)

    def statement(self, definition: Definition) -> None:
        """All that it binds or does may differ. For a member, that is its whole class."""
        self._later(self._statement, definition)

    def name(self, name: Name) -> None:
        """Its value may differ."""
        self._later(self._name, name, True)

    def name_as_value(self, name: Name) -> None:
        """It is a function that differs in a way which calling it does not show."""
        self._later(self._name, name, False)

    def presence(self, name: Name) -> None:
        """It is bound in only one version, so importing it may fail, or bring in a new test."""
        self._later(self._presence, name)

    def kept_by_a_member(self, definition: Definition) -> None:
        """The value that a cached method or property gives may differ."""
        self.statement(definition)

    def give_up(self, path: str, reason: str) -> None:
        self.unbounded.setdefault(path, reason)

    def is_read_by_a_runner(self, names: Iterable[str]) -> bool:
        return any(fnmatchcase(name, pattern) for name in names for pattern in self._rules.read_by_runners)

    def _later(self, step: Callable[..., None], *arguments: object) -> None:
        if (step.__name__, arguments) not in self._seen:
            self._seen.add((step.__name__, arguments))
            self._pending.append((step, arguments))

    def _shared_scope(self, scope: str) -> None:
        if scope.startswith(LOADING):
            path, line = place_of(scope)
            statements = self.recorded.statements_at(path, line)
            if not statements:
                self.give_up(path, f"{path}:{line} runs the changed code at import, and gate cannot read that file")
            for statement in statements:
                self.statement(Definition(path, statement))
        elif scope.startswith(KEEPING):
            self._kept(*place_of(scope))
        else:
            self.scopes.update(self.recorded.trace.fixtures.get(scope, ()))

    def _kept(self, path: str, line: int) -> None:
        """The function on this line may have kept what it computed, in a cache or in a global variable."""
        outline = self._program.outline(path)
        entry = next((branch for branch in outline.branches if branch.key == line), None)
        if entry is None:
            self.give_up(path, f"{path}:{line} keeps a result of the changed code, and gate cannot read that file")
            return
        branches = self.recorded.effects.branches(path, [entry.function])
        writes = {reference for branch in branches for reference in branch.writes}
        definers = [statement for statement in outline.statements if entry.function in statement.functions]
        has_the_namespace = any(OWN_MODULE in branch.values for branch in branches)
        if OWN_MODULE in writes or (has_the_namespace and UNKNOWN_OBJECT in writes):
            self.give_up(path, f"{path}:{line} keeps a result of the changed code under a name that it computes")
        calls = {reference for branch in branches for reference in branch.calls}
        may_keep = writes or "exec" in calls or any(statement.decorators for statement in definers)
        if has_the_namespace and not may_keep:
            return  # The recorder marks every function that calls `globals()`, and this one only reads them.
        for reference in writes - {OWN_MODULE, UNKNOWN_OBJECT}:
            for name in self._program.resolve(path, reference).defined_names() or [Name(path, reference)]:
                self.name(name)
        self.executed(path, entry.function)
        for statement in definers:
            if statement.owner is not None:
                self.kept_by_a_member(Definition(path, statement))
            elif statement.decorators:
                self.statement(Definition(path, statement))
            else:
                for bound in statement.names:
                    self.name(Name(path, bound))

    def _site(self, site: Site) -> None:
        path, code = site
        if isinstance(code, Branch):
            self.executed(path, code.key)
        elif isinstance(code, Statement) and classes.is_plain_function(self._program, path, code, self._rules):
            # The change is to a default value or a decorator's argument, which leaves it the same function.
            self._reload(path, code)
            self._later(self._described, Definition(path, code))
            for line in code.functions:
                self.executed(path, line)
            for bound in code.names if code.decorators and code.owner is None else ():
                self.name(Name(path, bound))  # What the decorator adds, such as `cache_info`, may differ too.
        elif isinstance(code, Statement):
            self.statement(Definition(path, code))

    def _statement(self, definition: Definition) -> None:
        path, statement = definition
        if statement.kind == Kind.MAIN:
            self.executed(path, MAIN)
            return
        if statement.kind != Kind.IMPORT:
            self._reload(path, statement)
        if statement.owner is not None:
            self.statement(Definition(path, self._program.header_of(path, statement)))
        elif self.is_read_by_a_runner(statement.names):
            self.give_up(path, read_by_a_runner(definition))
        else:
            for bound in statement.names:
                self.name(Name(path, bound))
        effect = self.recorded.effects.of(definition)
        if effect.is_unbounded:
            self.give_up(path, cannot_bound(definition))
        else:
            for name in effect.written:
                self.name(name)
        for line in statement.functions:
            self.executed(path, line)
        if statement.kind == Kind.CLASS:
            for member in self._program.members(path, statement):
                for line in member.functions:
                    self.executed(path, line)
        if statement.bases:
            self.sites(self.recorded.index.attribute("__subclasses__"))

    def _reload(self, path: str, statement: Statement) -> None:
        self.reloaded.add(path)
        self.scopes.add(loading(path, statement))

    def _name(self, name: Name, includes_calls: bool) -> None:
        index = self.recorded.index
        self.sites(index.mentions(name, Use.VALUE, Use.DEFINITION))
        if includes_calls:
            self.sites(index.mentions(name, Use.CALL))
            for site in index.mentions(name, Use.ANNOTATION):
                self._later(self._annotated, site)
        for path, code in index.mentions(name, Use.IMPORT):
            if isinstance(code, Statement) and code.kind == Kind.IMPORT:
                for bound in code.names:
                    self._later(self._name, Name(path, bound), includes_calls)
            elif includes_calls:
                self.sites([Site(path, code)])
        for importer in self.recorded.index.star_importers(name.path):
            self._later(self._name, Name(importer, name.name), includes_calls)
            if name.name == "__all__":
                self.give_up(importer, f"{importer} imports `*` from {name.path}, whose `__all__` may differ")
        if name.path in self.recorded.graph.tests and self._may_be_handed_over(name.name):
            self.give_up(name.path, f"the test runner reads `{name.name}` from {name.path}, or hands it to a fixture")
        self.scopes.update(self.recorded.tests_named(name), self.recorded.trace.fixtures.get(name.name, ()))
        self._later(self._namespace, name.path)

    def _may_be_handed_over(self, name: str) -> bool:
        """Fixtures and hooks can read the names of a test's module, as in `request.module.SERVER`."""
        index = self.recorded.index
        if self.is_read_by_a_runner([name]):
            return True
        with_a_module = {site for site in index.attribute("module") if QUOTED + "module" not in site.code.values}
        return bool(
            with_a_module and with_a_module & {*index.attribute(name), *index.using(self._rules.attribute_readers)}
        )

    def _presence(self, name: Name) -> None:
        self.name(name)
        if name.path in self.recorded.graph.tests:
            self.reloaded.add(name.path)
        for path, code in self.recorded.index.mentions(name, Use.IMPORT):
            if isinstance(code, Statement):
                self.reloaded.add(path)
        for importer in self.recorded.index.star_importers(name.path):
            self.presence(Name(importer, name.name))

    def _namespace(self, module: str) -> None:
        """Whoever has the module itself may take any name from it."""
        recorded = self.recorded
        self.renamed.add(module)
        if recorded.is_read_unseen(module):
            self.give_up(module, f"{module} is loaded in a way that does not show which of its names are used")
        self.executed(module, BY_NAME)
        self.sites(recorded.index.holding(module))
        for package in self._program.packages_of(module):
            self.ran(set(recorded.scopes(package, BY_NAME)) - {LASTING}, package)
            self.sites(recorded.index.holding(package))
        # Any function may be asked for a module that its file does not depend on, but hardly for a test's.
        dependents, is_for_tests = recorded.dependents(module), module in recorded.graph.tests
        for site in recorded.index.using(self._rules.module_finders, self._rules.code_runners):
            if site.path in dependents or (isinstance(site.code, Branch) and not is_for_tests):
                self.sites([site])
        loaders = recorded.with_users(recorded.scopes_of(recorded.index.using(self._rules.object_loaders)))
        tests = (scope for scope in loaders if isinstance(scope, int))
        self.scopes.update(test for test in tests if file_of(recorded.trace.tests[test]) in dependents)
        for text in recorded.graph.dependents.get(module, ()):
            if text not in recorded.graph.modules:  # It is a file of settings, or the like, that names the module.
                self.ran(recorded.scopes(text, OPENED), module)
        self.scopes.update(recorded.tests_without_source(module))

    def _annotated(self, site: Site) -> None:
        """An annotation mentions the change. That matters only to what reads annotations."""
        path, code = site
        if not isinstance(code, Statement):
            self.sites([site])
            return
        owner = Definition(path, self._program.header_of(path, code))
        limit = Openness.RECORD if code.kind == Kind.OTHER else Openness.OPEN
        is_in_an_open_class = (
            owner.statement.kind == Kind.CLASS and classes.openness(self._program, owner, self._rules) >= limit
        )
        is_decorated = code.kind == Kind.FUNCTION and not classes.is_plain_function(
            self._program, path, code, self._rules
        )
        if is_in_an_open_class or is_decorated:
            self.statement(Definition(path, code))
            return
        if not self._program.outline(path).postpones_annotations:
            self.reloaded.add(path)
        self._later(self._described, Definition(path, code))

    def _described(self, definition: Definition) -> None:
        """What reading its signature or its annotations gives may differ."""
        path, statement = definition
        index = self.recorded.index
        self._later(self._signature_readers)
        for bound in self._program.header_of(path, statement).names:
            for site in index.mentions(Name(path, bound), Use.ANNOTATION) if statement.kind != Kind.FUNCTION else ():
                self._later(self._annotated, site)
            self.sites(set(index.using_a_library(Use.CALL)).intersection(index.mentions(Name(path, bound), Use.VALUE)))

    def _signature_readers(self) -> None:
        self.sites(self.recorded.index.using(self._rules.signature_readers))


def cannot_bound(definition: Definition) -> str:
    path, statement = definition
    return f"{path}:{statement.line} runs `{statement.text}` at import, and gate cannot tell what that affects"


def read_by_a_runner(definition: Definition) -> str:
    path, statement = definition
    return f"{path}:{statement.line} has `{statement.text}`, which Python or the test runner reads by itself"
