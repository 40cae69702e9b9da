"""What a change did to Go tests."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache

from gate.engine.radius import closure
from gate.graph import syntax
from gate.graph.syntax import Node, field, text
from gate.model import paths
from gate.model.change import Hunk
from gate.model.command import Command
from gate.model.plan import Plan
from gate.model.results import Outcome, Results, file_of, function_of
from gate.runners import outlines
from gate.runners.outlines import Outline
from gate.runners.protocol import TestEdits
from gate.runners.pruning import Complaint, Cut, lineage

_TEST = re.compile(r"(?!TestMain$)(Test|Fuzz|Example)(?![a-z])")
_DEFINITIONS = """
(package_identifier) @package
(function_declaration name: (_) @name) (method_declaration name: (_) @name) (method_elem name: (_) @name)
(type_spec name: (_) @name) (type_alias name: (_) @name) (field_declaration name: (_) @name)
(const_spec name: (_) @name) (var_spec name: (_) @name)
"""


@lru_cache(maxsize=4096)
def outline(path: str, source: bytes) -> Outline:
    found = Outline()
    for node in syntax.parse("go", source).named_children:
        name = text(field(node, "name"))
        if node.type != "function_declaration" or not _TEST.match(name):
            found.rest.update([outlines.tokens(node)] * (node.type not in ("import_declaration", "comment")))
        elif not name.startswith("Example") or re.search(r"(?i)output:", text(node)):  # only these examples run
            found.add(name, node, text(node) if name.startswith("Example") else None)
    return found


def unchanged(plan: Plan, command: Command, support: Collection[str], head: Results) -> Iterator[str]:
    passed = {function_of(test) for test in head.cases}
    odd = {file_of(test) for test, case in head.entries() if case.outcome is not Outcome.PASSED}
    # Files are compiled with their package, so one that is asked about takes the others along.
    asked = closure(plan.graph, support) | odd
    for file in command.collects - asked:
        if all(f"{file}::{name}" in passed for name in outline(file, plan.change.after.read(file) or b"").tests):
            yield file


def test_edits(plan: Plan, support: Collection[str], hunks: Callable[[str], list[Hunk]]) -> TestEdits:
    change, graph = plan.change, plan.graph
    tests = [path for path in change.paths if path.endswith("_test.go")]
    data = [path for path in support if path not in tests and ("testdata/" in path or path not in graph.modules)]
    restore = {path: change.before.read(path) for path in (*tests, *data)}
    found = outlines.compare(change, tests, outline, lambda path, name: [f"{path}::{name}"], hunks)
    shaken = {*found.altered, *(path for path in data if path in change.before)}
    edited = {
        *map(paths.parent, found.altered),
        *(closure(graph, shaken) & graph.tests),
        *("" for path in shaken - graph.modules),
    }
    removed = outlines.removed(change, (path for path in change.paths if path.endswith(".go")), _definitions)
    gone = outlines.deleted(change, (path for path in change.paths if path.endswith(".go") and path not in support))
    emptied = {paths.parent(path) for path in gone} - {
        paths.parent(path) for path in graph.modules if path in change.after
    }
    orphans = {path for path in outlines.deleted(change, tests) if paths.parent(path) in emptied}
    for path in tests if gone else ():
        orphans.update(outlines.launchers(change, path, outline(path, change.before.read(path) or b""), gone))
    return TestEdits(restore, frozenset(edited), found.successors, removed, found.lost, frozenset(orphans))


def cut(node: Node, complaint: Complaint) -> Cut | None:
    """What to make of the code that the compiler complains of."""
    around = lineage(node)[:-1]
    part = next((one for one in around if one.type == "import_spec"), around[-1] if around else None)
    if part is None or part.type == "package_clause":
        return None
    name, said = text(field(part, "name")), json.dumps(complaint.message)
    if part.type == "import_spec":
        whole = part.parent if part.parent and part.parent.type == "import_declaration" else part
        return whole.start_byte, whole.end_byte, ""
    if part.type != "function_declaration" or not (kind := _TEST.match(name)):
        return part.start_byte, part.end_byte, ""
    if kind[1] == "Example":
        return part.start_byte, part.end_byte, f"func {name}() {{\npanic({said})\n// Output:\n}}"
    return part.start_byte, part.end_byte, f"func {name}(t *testing.{kind[1][0]}) {{ t.Fatal({said}) }}"


def _definitions(path: str, source: bytes) -> Iterator[str]:
    found = syntax.captures("go", _DEFINITIONS, syntax.parse("go", source))
    yield from map(text, found.get("name", ()))
    yield from (text(one) for one in found.get("package", ()) if one.parent and one.parent.type == "package_clause")
