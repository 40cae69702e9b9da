"""Makes the base's tests compile on the head's code, so that one which cannot does not take the others with it.

A test that the compiler rejects becomes one that fails with the compiler's message. Other test code is removed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gate.execution.side import Side
from gate.languages.common import rewriting, syntax, whole_files
from gate.languages.common.rewriting import Replacement
from gate.languages.common.syntax import Grammar, Node


@dataclass(frozen=True)
class CompileError:
    path: str
    line: int  # this and the column count from 1
    column: int
    message: str


Repair = Callable[[Node, CompileError], Replacement | None]  # gets the innermost node at the place of the error


def prune(side: Side, grammar: Grammar, errors: Iterable[CompileError], repair: Repair) -> bool:
    """Rewrites the files that have errors, and tells whether any changed, so that it is worth compiling again."""
    if not side.restored:  # only a clone that was given the other side's tests is ever written to
        return False
    by_file: dict[str, list[CompileError]] = defaultdict(list)
    for error in errors:
        by_file[error.path].append(error)
    changed = False
    for path, errors_in_file in by_file.items():
        file = side.root / path
        source = syntax.utf8(whole_files.read(side, path))
        repaired = _repaired(source, grammar, errors_in_file, repair)
        if repaired != source and file.resolve().is_relative_to(side.root.resolve()):
            file.write_bytes(repaired)
            changed = True
    return changed


def _repaired(source: bytes, grammar: Grammar, errors: list[CompileError], repair: Repair) -> bytes:
    root = grammar.parse(source)
    by_span: dict[tuple[int, int], Replacement] = {}  # a test with several errors fails with the first
    for error in errors:
        point = (error.line - 1, max(error.column - 1, 0))
        node = root.descendant_for_point_range(point, point)
        if node and (replacement := repair(node, error)):
            by_span.setdefault((replacement.start, replacement.end), replacement)
    return rewriting.apply(source, by_span.values())
