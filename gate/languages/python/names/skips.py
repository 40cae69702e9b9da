"""Finds the tests that will be skipped again, because their marks ask only about the interpreter and the platform.

Any other skipped test runs whenever a change reaches its file, since a service or a program may have turned up.
"""

from collections.abc import Iterable

from gate.languages.python.names.mentions import QUOTED, UNKNOWN_OBJECT
from gate.languages.python.names.program import Definition, Name, is_among, is_library
from gate.languages.python.names.recorded import Recorded, name_of_test
from gate.languages.python.names.statements import Kind
from gate.model import paths
from gate.model.trace import SKIPPED_BY_A_MARK


def lasting(recorded: Recorded) -> list[int]:
    marked = recorded.trace.fixtures.get(SKIPPED_BY_A_MARK, ())
    return [
        number for number in marked if _has_only_fixed_conditions(recorded, name_of_test(recorded.trace.tests[number]))
    ]


def _has_only_fixed_conditions(recorded: Recorded, test: Name) -> bool:
    """Its marks may be on its function, its class or its module, or in any variable that those mention."""
    program = recorded.program
    sources = list(program.resolve(*test).definitions) if test.name.isidentifier() else []
    places = [test.path, *(paths.join(folder, "conftest.py") for folder in paths.ancestors(test.path))]
    if not sources or any(program.binders(path, "pytest_generate_tests") for path in places):
        return False  # That hook can give any test a marked case.
    sources += program.resolve(test.path, "pytestmark").definitions
    sources += [Definition(test.path, found) for found in program.outline(test.path).statements if found.acts]
    for path, statement in sources:
        found = [Definition(path, member) for member in program.members(path, statement)]
        for reference in (*statement.values, *statement.calls, *statement.decorators, *statement.bases):
            resolution = program.resolve(path, reference)
            if not reference.startswith(QUOTED) and any(
                is_library(name, recorded.settings.names) for name in resolution.outside
            ):
                return False  # The mark may be a library's.
            found += resolution.definitions
        sources += [other for other in dict.fromkeys(found) if other not in sources]
    makers = (branch for path, statement in sources for branch in recorded.effects.branches(path, statement.functions))
    if any("mark" in branch.attributes or "skipif" in branch.methods for branch in makers):
        return False  # A function may choose the mark.
    return all(_are_fixed(recorded, path, statement.conditions, set()) for path, statement in sources)


def _are_fixed(recorded: Recorded, path: str, references: Iterable[str], seen: set[Definition]) -> bool:
    for reference in references:
        if reference == UNKNOWN_OBJECT:
            return False
        if reference.startswith(QUOTED):
            continue
        found = recorded.program.resolve(path, reference)
        if found.modules or not (found.outside or found.definitions):
            return False
        if not all(is_among(name, recorded.settings.names.fixed_facts) for name in found.outside):
            return False
        for definition in set(found.definitions) - seen:
            seen.add(definition)
            home, statement = definition
            if statement.kind != Kind.OTHER or statement.functions or statement.imports:
                return False
            if not _are_fixed(recorded, home, (*statement.values, *statement.calls), seen):
                return False
    return True
