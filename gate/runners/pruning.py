"""Making the base's tests compile on the head's code, so that one which cannot does not take the others with it.

A test that the compiler rejects becomes one that fails with the compiler's words. Other test code is cut out.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gate.checkout.side import Side
from gate.graph import syntax
from gate.graph.syntax import Node
from gate.runners import whole_files
from gate.runners.outlines import spliced

Cut = tuple[int, int, str]


@dataclass(frozen=True)
class Complaint:
    path: str
    line: int
    column: int
    message: str


def prune(
    side: Side, grammar: str, complaints: Iterable[Complaint], cut: Callable[[Node, Complaint], Cut | None]
) -> bool:
    """Whether anything changed. Only a clone that was given the other side's tests is ever written to."""
    by_file: dict[str, list[Complaint]] = {}
    for complaint in complaints if side.restored else ():
        by_file.setdefault(complaint.path, []).append(complaint)
    changed = False
    for path, some in by_file.items():
        file = side.root / path
        source = syntax.utf8(whole_files.read(side, path))
        root = syntax.parse(grammar, source)
        cuts: dict[tuple[int, int], Cut] = {}
        for one in some:
            point = (one.line - 1, max(one.column - 1, 0))
            if (node := root.descendant_for_point_range(point, point)) and (found := cut(node, one)):
                cuts.setdefault(found[:2], found)
        if file.resolve().is_relative_to(side.root.resolve()) and (pruned := spliced(source, cuts.values())) != source:
            file.write_bytes(pruned)
            changed = True
    return changed


def lineage(node: Node | None) -> list[Node]:
    """The node and those around it, innermost first."""
    found = []
    while node:
        found.append(node)
        node = node.parent
    return found
