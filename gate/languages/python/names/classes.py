"""What a class or a decorator does with the members and the descriptions that it is given."""

import io
from collections.abc import Collection, Iterator
from enum import IntEnum

from gate.languages.python.names.outline import Statement
from gate.languages.python.names.program import Definition, Program, is_among
from gate.languages.python.names.statements import Kind
from gate.model.radius_settings import PythonNames

# The standard library uses these attributes of any object that has them.
PROTOCOL_NAMES = {"send", "throw", "asend", "athrow", "aclose", "raw", "buffer", "name", "mode", "resultclass"}.union(
    *map(dir, (dict, list, set, str, int, float, OSError, io.TextIOWrapper, io.BufferedRandom))
)


class Openness(IntEnum):
    """How much of a class is read by code that gate cannot see into."""

    PLAIN = 0  # nothing
    RECORD = 1  # its fields, as for a dataclass or an enum
    OPEN = 2  # anything


def is_special(name: str) -> bool:
    """Whether Python may use a member without anybody naming it."""
    return name.startswith("_") and name.endswith("_")


def is_abstract(member: Statement) -> bool:
    return any("abstract" in decorator for decorator in member.decorators)


def leads_to(program: Program, path: str, reference: str, listed: Collection[str]) -> bool:
    """Whether a reference can only mean something outside the project that is in the list."""
    found = program.resolve(path, reference)
    return bool(found.outside) and not found.definitions and all(is_among(name, listed) for name in found.outside)


def is_plain_function(program: Program, path: str, statement: Statement, rules: PythonNames) -> bool:
    """Whether it is a `def` whose decorators, if it has any, look at nothing in it and hand it to nobody."""
    plain = rules.plain_decorators
    return statement.kind == Kind.FUNCTION and all(
        leads_to(program, path, name, plain) for name in statement.decorators
    )


def lineage(program: Program, definition: Definition) -> list[Definition]:
    """A class, and the statements of the project that define its bases and theirs."""
    found = [definition]
    for path, statement in found:
        for base in statement.bases:
            found += [other for other in program.resolve(path, base).definitions if other not in found]
    return found


def openness(program: Program, definition: Definition, rules: PythonNames) -> Openness:
    return max(_openness_of_parts(program, definition, rules), default=Openness.PLAIN)


def _openness_of_parts(program: Program, definition: Definition, rules: PythonNames) -> Iterator[Openness]:
    for path, statement in lineage(program, definition):
        if statement.kind != Kind.CLASS:
            yield Openness.OPEN  # This base is a value that some call has made.
        for reference in (*statement.bases, *statement.decorators, *statement.metaclasses):
            found = program.resolve(path, reference)
            if leads_to(program, path, reference, rules.record_makers):
                yield Openness.RECORD
            elif found.outside or not found.definitions or reference in statement.metaclasses:
                if not leads_to(program, path, reference, (*rules.plain_bases, *rules.plain_decorators)):
                    yield Openness.OPEN
            elif reference in statement.decorators and any(
                other.kind != Kind.FUNCTION for _, other in found.definitions
            ):
                yield Openness.OPEN  # What a function of the project does with the class shows in the trace.
