"""A recorded run, seen together with the code that it ran."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from gate.engine import radius
from gate.languages.python.names.effects import Effects
from gate.languages.python.names.index import Index, Site
from gate.languages.python.names.outline import Branch, Statement
from gate.languages.python.names.program import Name, Program
from gate.languages.python.names.statements import Kind
from gate.model import paths
from gate.model.plan import Graph
from gate.model.radius_settings import PythonGraph
from gate.model.trace import LOADING, MAIN, MODULE, Trace

# Who did some work: a test, by its number, or one of the scopes that a touch names.
Scope = int | str


@dataclass
class Recorded:
    trace: Trace
    files: Container[str]  # those of the tree that it ran on
    program: Program
    graph: Graph
    settings: PythonGraph

    @cached_property
    def loaded(self) -> set[str]:
        """The Python files that the run imported or executed."""
        modules = (path for path in self.trace.touches if path.endswith(".py") and path in self.files)
        return set(filter(self.trace.ran_code_of, modules))

    @cached_property
    def index(self) -> Index:
        return Index(self.program, sorted(self.loaded), self.settings.names)

    @cached_property
    def effects(self) -> Effects:
        return Effects(self.program, self.settings)

    def scopes(self, path: str, key: int) -> list[Scope]:
        touch = self.trace.touches.get(path, {}).get(key)
        return [*touch.tests, *touch.scopes] if touch else []

    def scopes_of(self, sites: Iterable[Site]) -> set[Scope]:
        """Those that ran any of the sites."""
        found: set[Scope] = set()
        for path, code in sites:
            if isinstance(code, Branch):
                found.update(self.scopes(path, code.key))
            elif isinstance(code, Statement):
                found.update(self.scopes(path, MAIN) if code.kind == Kind.MAIN else [loading(path, code)])
        return found

    def with_users(self, scopes: Collection[Scope]) -> set[Scope]:
        """The scopes, and the tests that use those of them which are fixtures or memos."""
        return set(scopes).union(*(self.trace.fixtures.get(scope, ()) for scope in scopes if isinstance(scope, str)))

    def statements_at(self, path: str, top_line: int) -> list[Statement]:
        found = self.program.outline(path).statements
        return [statement for statement in found if statement.top_line == top_line and statement.owner is None]

    def tests_named(self, name: Name) -> list[int]:
        """The tests that the runner made from a function or a class."""
        return self._tests_by_name.get(name, [])

    def tests_of_method(self, name: str) -> list[int]:
        """The tests that the runner made from a method with this name, in any class."""
        tests = enumerate(self.trace.tests)
        return [number for number, test in tests if name in test and name in test.partition("[")[0].split("::")[2:]]

    def tests_without_source(self, path: str) -> Iterator[int]:
        """The tests that depend on a file and whose own code gate has not read, such as doctests."""
        return (number for file, number in self._tests_without_source if file in self.dependents(path))

    def dependents(self, path: str) -> set[str]:
        if path not in self._dependents:
            self._dependents[path] = radius.closure(self.graph, [path])
        return self._dependents[path]

    def is_read_unseen(self, path: str) -> bool:
        """Whether code that gate has not read may have taken the module's names, as whoever loaded it must have."""
        if path in self.graph.tests or paths.name(path) in self.settings.names.runner_files:
            return False
        if not radius.reaches_a_test(self.graph, path) or path in self.graph.guessed:
            return True
        return MODULE in self.trace.touches.get(path, {}) and not self.index.importers(path)

    @cached_property
    def _dependents(self) -> dict[str, set[str]]:
        return {}

    @cached_property
    def _tests_by_name(self) -> dict[Name, list[int]]:
        found = defaultdict(list)
        for number, test in enumerate(self.trace.tests):
            found[name_of_test(test)].append(number)
        return found

    @cached_property
    def _tests_without_source(self) -> list[tuple[str, int]]:
        return [
            (name.path, number)
            for name, numbers in self._tests_by_name.items()
            if name.path in self.graph.doctests or name.path not in self.loaded or not self._is_bound(name)
            for number in numbers
        ]

    def _is_bound(self, name: Name) -> bool:
        return bool(self.program.binders(*name) or self.program.resolve(name.path, name.name or "?").definitions)


def name_of_test(test: str) -> Name:
    """That of the function or the outermost class from which the runner made it."""
    file, _, inside = test.partition("::")
    return Name(file, inside.partition("::")[0].partition("[")[0])


def loading(path: str, statement: Statement) -> str:
    return f"{LOADING}{path}:{statement.top_line}"
