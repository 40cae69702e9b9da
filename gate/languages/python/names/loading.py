"""What a change to imports brings into the process or takes out, and which test shows that a module still loads."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from gate.languages.python.names.effects import Effects
from gate.languages.python.names.index import Site
from gate.languages.python.names.mentions import IMPORTED
from gate.languages.python.names.program import Definition, stem_of
from gate.languages.python.names.recorded import Recorded, loading
from gate.languages.python.names.spread import cannot_bound
from gate.languages.python.names.statements import Kind
from gate.model import paths
from gate.model.results import file_of
from gate.model.trace import LOADING, MODULE, place_of


@dataclass
class Imports:
    """Compares what a file imports as it loads, in the recorded program and in another."""

    recorded: Recorded
    after: Effects

    def side_effect(self, path: str) -> str | None:
        """Why starting or ceasing to import some module may affect tests that never mention it, if it may."""
        old, new = self.recorded.program.loads(path), self.after.program.loads(path)
        if any(module.endswith(".py") for module in new - old) and (reason := self._own_effect(self.after, path)):
            return f"{path} may now import a module earlier than before, and {reason}"
        for effects, modules in ((self.after, new - old), (self.recorded.effects, old - new)):
            for module in sorted(modules):
                if reason := self._effect_of_loading(effects, module, {path}):
                    return f"{path} changes whether {module} is imported, and {reason}"
        return None

    def effect_of_order(self, definition: Definition) -> str | None:
        """Why it may matter when a statement runs: it has an effect, or it first imported a module that has one."""
        recorded = self.recorded
        if recorded.effects.of(definition).is_unbounded:
            return cannot_bound(definition)
        scopes = {loading(*definition)}
        pending = sorted(recorded.loaded)
        while first_imported := [module for module in pending if scopes.intersection(recorded.scopes(module, MODULE))]:
            for module in first_imported:
                if reason := self._own_effect(recorded.effects, module):
                    return reason
                pending.remove(module)
                scopes.update(loading(module, statement) for statement in recorded.program.outline(module).statements)
        return None

    def lost_attributes(self, path: str) -> Iterator[Site]:
        """The code that reaches a submodule through its package, and so relied on an import which is now gone."""
        program = self.recorded.program
        for module in program.loads(path) - self.after.program.loads(path):
            package, _, name = (stem_of(module).replace("/", ".") if module.endswith(".py") else module).rpartition(".")
            pair = f".{package.rpartition('.')[2]}.{name}."
            for site in self.recorded.index.attribute(name):
                references = (reference.removeprefix(IMPORTED) for reference in (*site.code.values, *site.code.calls))
                if any(pair in f".{reference}." for reference in references) and module not in program.loads(site.path):
                    yield site

    def witness(self, module: str) -> str | None:
        """A test, or a test file, that imports the module. It is the one that did so first in the recorded run."""
        recorded, seen = self.recorded, set()
        while module not in recorded.graph.tests or module in recorded.graph.doctests:
            seen.add(module)
            scopes = recorded.scopes(module, MODULE)
            tests = sorted(recorded.trace.complete.intersection(recorded.with_users(scopes)))
            importers = [place_of(scope)[0] for scope in scopes if isinstance(scope, str) and scope.startswith(LOADING)]
            importers = [importer for importer in importers if importer not in seen]
            if tests and not importers:
                return recorded.trace.tests[tests[0]]
            if not importers:
                return self._any_test_that_depends_on(module)
            if module in recorded.program.loads(importers[0]) - self.after.program.loads(importers[0]):
                return None
            module = importers[0]
        return module

    def _any_test_that_depends_on(self, module: str) -> str | None:
        """The runner itself loaded the module, as it does a `conftest.py` and the packages above a test."""
        dependents = self.recorded.dependents(module)
        files = [file for file in dict.fromkeys(map(file_of, self.recorded.trace.tests)) if file in dependents]
        below = [file for file in files if paths.within(file, paths.parent(module))]
        return module if module in files else next(iter(below or files), None)

    def _effect_of_loading(self, effects: Effects, module: str, seen: set[str]) -> str | None:
        is_outside = not module.endswith(".py")
        if module in seen or (is_outside and effects.is_harmless(module)) or self._is_imported_by_another(module, seen):
            return None
        if is_outside:
            return f"gate cannot tell what importing {module} affects"
        seen.add(module)
        if reason := self._own_effect(effects, module):
            return reason
        defines_a_subclass = any(statement.bases for statement in effects.program.outline(module).statements)
        if defines_a_subclass and self.recorded.index.attribute("__subclasses__"):
            return f"{module} defines a subclass, and some code lists subclasses"
        reasons = (self._effect_of_loading(effects, inner, seen) for inner in sorted(effects.program.loads(module)))
        return next(filter(None, reasons), None)

    def _own_effect(self, effects: Effects, module: str) -> str | None:
        for statement in effects.program.outline(module).statements:
            if statement.kind != Kind.MAIN and effects.of(Definition(module, statement)).is_unbounded:
                return cannot_bound(Definition(module, statement))
        return None

    def _is_imported_by_another(self, module: str, besides: Collection[str]) -> bool:
        """Whether a file that the recorded run loaded before any test imports it, both then and now."""
        recorded = self.recorded
        candidates = recorded.index.importers(module) if module.endswith(".py") else recorded.loaded
        return any(
            module in recorded.program.loads(path) and module in self.after.program.loads(path)
            for path in candidates
            if path not in besides and not recorded.trace.users(path, [MODULE])[0]
        )
