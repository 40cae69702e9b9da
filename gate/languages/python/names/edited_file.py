"""Tells a spread what the edit of one file changes directly."""

from collections.abc import Iterator

from gate.languages.python.names import classes
from gate.languages.python.names.differences import ModuleEdit
from gate.languages.python.names.effects import Effects
from gate.languages.python.names.index import Site
from gate.languages.python.names.loading import Imports
from gate.languages.python.names.mentions import IMPORTED
from gate.languages.python.names.outline import Statement
from gate.languages.python.names.program import Definition, Name, Program, stem_of
from gate.languages.python.names.reflection import ReflectiveSpread
from gate.languages.python.names.spread import cannot_bound, read_by_a_runner
from gate.languages.python.names.statements import Kind
from gate.model import paths
from gate.model.trace import MAIN, MODULE


class EditedFile:
    def __init__(self, spread: ReflectiveSpread, imports: Imports, path: str) -> None:
        self._spread = spread
        self._imports = imports
        self._recorded = spread.recorded
        self._rules = spread.recorded.settings.names
        self._path = path

    def apply(self, edit: ModuleEdit) -> None:
        spread, path = self._spread, self._path
        if edit.problem:
            spread.give_up(path, f"{path} {edit.problem}")
            return
        is_test = path in self._recorded.graph.tests
        for key in (*edit.branches, *(edit.edited_functions if is_test else ())):
            spread.executed(path, key)
        if not edit.changes_names:
            return
        if is_test or edit.removed or edit.added or edit.reordered or edit.annotations:
            spread.reloaded.add(path)
        if is_test:
            spread.moved(path, edit.moved_functions)
        # A test that imported the file itself may have done so in a child process, with code that gate has not read.
        importers, _ = self._recorded.trace.users(path, [MODULE, MAIN])
        spread.scopes.update(importers)
        self._statements(edit)
        self._order(edit)
        self._descriptions(edit)

    def _statements(self, edit: ModuleEdit) -> None:
        spread, path = self._spread, self._path
        before, after = self._recorded.effects, self._imports.after
        for effects, indexes in ((before, edit.removed), (after, edit.added)):
            for index in indexes:
                self._statement(effects, effects.program.outline(path).statements[index])
        if edit.removed or edit.added:
            if reason := self._imports.side_effect(path):
                spread.give_up(path, reason)
            spread.sites(self._imports.lost_attributes(path))

    def _statement(self, effects: Effects, statement: Statement) -> None:
        """`effects` is that of the version which has the statement."""
        spread, path, program = self._spread, self._path, effects.program
        is_old = effects is self._recorded.effects
        if statement.kind == Kind.MAIN:
            spread.executed(path, MAIN)
            return
        for line in statement.functions if is_old else ():
            spread.executed(path, line)
        effect = effects.of(Definition(path, statement))
        if effect.is_unbounded or any(imported.acts for imported in _imported_definitions(program, path, statement)):
            spread.give_up(path, cannot_bound(Definition(path, statement)))
        for name in effect.written if not effect.is_unbounded else ():
            spread.name(name)

        header = program.header_of(path, statement)
        if statement.owner is None and spread.is_read_by_a_runner(statement.names):
            spread.give_up(path, read_by_a_runner(Definition(path, statement)))
        if statement.bases:
            spread.sites(self._recorded.index.attribute("__subclasses__"))
        for bound in header.names:
            binders = self._recorded.program.binders(path, bound)
            if statement.owner is None:
                self._name(Name(path, bound), binders)
                continue
            is_plain_method = classes.is_plain_function(program, path, statement, self._rules)
            for owner in (Definition(path, binder) for binder in binders if binder.kind == Kind.CLASS):
                if (statement.decorators and not is_plain_method) or classes.is_abstract(statement):
                    spread.statement(owner)
                else:
                    spread.member(owner, statement.names, is_plain_method)

    def _order(self, edit: ModuleEdit) -> None:
        path, program = self._path, self._recorded.program
        for statement in (program.outline(path).statements[index] for index in edit.reordered):
            if statement.owner is not None:
                self._spread.member(Definition(path, program.header_of(path, statement)), statement.names, True)
            elif reason := self._imports.effect_of_order(Definition(path, statement)):
                self._spread.give_up(path, f"{path} runs its statements in another order, and {reason}")

    def _name(self, name: Name, old_binders: list[Statement]) -> None:
        if bool(old_binders) != bool(self._imports.after.program.binders(*name)):
            self._spread.presence(name)
        self._spread.name(name)
        for binder in old_binders:
            self._spread.statement(Definition(name.path, binder))

    def _descriptions(self, edit: ModuleEdit) -> None:
        spread, path, rules = self._spread, self._path, self._rules
        program = self._recorded.program
        for indexes, readers in (
            (edit.docstrings, rules.docstring_readers),
            (edit.annotations, rules.signature_readers),
        ):
            for statement in (program.outline(path).statements[index] for index in indexes):
                is_plain = classes.is_plain_function(program, path, statement, rules)
                is_a_variable = statement.kind == Kind.OTHER and not statement.functions
                if is_plain or is_a_variable or statement.kind == Kind.CLASS:
                    spread.description(Definition(path, statement), readers)
                else:  # A decorator may make what it returns from them.
                    spread.statement(Definition(path, statement))
                if statement.kind == Kind.OTHER and statement.owner is None:
                    spread.name(Name(path, "__annotations__"))

    def comes_or_goes(self) -> None:
        """That is bounded only if all that the graph ties to the file imports it by a statement."""
        spread, path, recorded = self._spread, self._path, self._recorded
        if path in recorded.graph.tests:
            spread.give_up(path, "")  # A new test file runs whole, which needs no explanation.
            return
        programs = (recorded.program, self._imports.after.program)
        dependents = set(recorded.graph.dependents.get(path, ())) - {path}
        importers = {
            importer
            for importer in dependents & recorded.graph.modules
            if any(_imports_by_statement(program, importer, path) for program in programs)
        }
        folder = paths.parent(path)
        is_beside_loaded_code = any(paths.within(other, folder) for other in recorded.loaded)
        if not is_beside_loaded_code:
            dependents = {other for other in dependents if not paths.within(other, folder)} | importers
        if dependents != importers or (is_beside_loaded_code and (not importers or stem_of(path) == folder)):
            spread.give_up(path, f"{path} is new or gone, and may be loaded without an import statement")
            return
        # Those of its importers that have not changed may have tried to import it, or be about to fail to.
        name = paths.name(stem_of(path))
        for importer in importers & recorded.loaded:
            found = recorded.program.outline(importer)
            for code in (*found.statements, *found.branches):
                if any(name in reference.removeprefix(IMPORTED).split(".") for reference in code.imports):
                    spread.reloaded.add(importer)
                    spread.sites([Site(importer, code)])
        for package in recorded.program.packages_of(path)[:1]:
            spread.name(Name(package, name))
        for statement in recorded.program.outline(path).statements:
            spread.statement(Definition(path, statement))


def _imports_by_statement(program: Program, importer: str, module: str) -> bool:
    found = program.outline(importer)
    references = (reference for code in (*found.statements, *found.branches) for reference in code.imports)
    return any(module in program.resolve(importer, reference).modules_passed for reference in references)


def _imported_definitions(program: Program, path: str, statement: Statement) -> Iterator[Statement]:
    """Importing a fixture that tests get unasked is as good as defining it."""
    for reference in statement.imports:
        yield from (found for _, found in program.resolve(path, reference).definitions if found.kind == Kind.FUNCTION)
