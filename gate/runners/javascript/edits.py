"""What a change did to JavaScript tests, and making the base's versions runnable on the head's code."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from gate.engine.radius import closure
from gate.graph import syntax
from gate.graph.javascript.facts import GROUPS, TESTS, arguments, literal, parse
from gate.graph.javascript.modules import SUFFIXES
from gate.graph.syntax import Node, field, text
from gate.model import paths
from gate.model.change import Change, Hunk
from gate.model.command import Command
from gate.model.plan import Plan
from gate.model.results import OUTSIDE, Case, Outcome, Results, file_of
from gate.runners import outlines
from gate.runners.javascript import scripts as javascript_outline
from gate.runners.protocol import TestEdits
from gate.runners.pruning import Cut, lineage

_SETTINGS = ("scripts", "jest")
_DEFINITIONS = """
(export_specifier) @exported
(export_statement declaration: (_ name: (_) @name))
(export_statement declaration: (_ (variable_declarator name: (identifier) @name)))
(method_definition name: (_) @name)
(assignment_expression left: (member_expression property: (_) @name))
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression) (identifier)])
(shorthand_property_identifier) @name
"""
_DEFERRED = ("arrow_function", "function_expression", "function_declaration", "method_definition")


def unchanged(plan: Plan, command: Command, support: Collection[str], head: Results) -> Iterator[str]:
    shaken = closure(plan.graph, support).union(plan.change.paths)
    by_file: dict[str, dict[str, Case]] = {}
    for test, case in head.cases.items():
        by_file.setdefault(file_of(test), {})[test.partition("::")[2]] = case
    for file in command.collects - shaken - set(map(file_of, head.containers)):
        cases = by_file.get(file, {})
        if not (cases or f"{file}::{OUTSIDE}" in head.scopes):
            yield file  # the runner's settings leave it out, and they are the same on both sides
            continue
        outline = javascript_outline.read(file, plan.change.after.read(file) or b"")
        met = {*cases, *(case.family.partition("::")[2] for case in cases.values())}
        if (outline.fixed and outline.tests and met >= outline.tests.keys()) and all(
            case.outcome is Outcome.PASSED or (case.outcome.muted and name in outline.skipped)
            for name, case in cases.items()
        ):
            yield file


def test_edits(plan: Plan, support: Collection[str], hunks: Callable[[str], list[Hunk]]) -> TestEdits:
    change, graph = plan.change, plan.graph
    scripts = [path for path in change.paths if path.endswith(SUFFIXES)]
    own = [
        path
        for path in support
        if path in scripts or path.endswith((".snap", ".snapshot")) or path not in graph.modules
    ]
    removed = set(outlines.removed(change, (path for path in scripts if path not in support), _definitions))
    restore: dict[str, bytes | None] = {}
    for path in own:
        before = change.before.read(path)
        if before and path in scripts:
            before = _tolerant(path, before, change, support, removed)
        restore |= {path: before} if before is not None or path not in graph.tests else {}
    settings = dict(_settings(plan))
    tests = [path for path in scripts if path in graph.tests]
    found = outlines.compare(change, tests, javascript_outline.read, lambda path, name: [f"{path}::{name}"], hunks)
    helpers = [path for path in own if path not in graph.tests and (path in change.before or "__mocks__/" in path)]
    edited = (
        found.altered | (closure(graph, helpers) & graph.tests) | {"" for path in helpers if path not in graph.modules}
    )
    orphans = frozenset(path for path in tests if path in graph.doctests and path not in change.after)
    lost = found.lost | settings.keys()
    return TestEdits(restore | settings, edited, found.successors, frozenset(removed), lost, orphans)


def _settings(plan: Plan) -> Iterator[tuple[str, bytes | None]]:
    """The base's version of what decides which tests run."""
    change = plan.change
    for path in change.paths:
        if path in plan.graph.settings and path.endswith((*SUFFIXES, ".json")):
            yield path, change.before.read(path)
        elif paths.name(path) == "package.json":
            with suppress(ValueError, TypeError, AttributeError):
                old, new = (json.loads(side.read(path) or b"") for side in (change.before, change.after))
                if any(old.get(key) != new.get(key) for key in _SETTINGS):
                    kept = {key: value for key, value in new.items() if key not in _SETTINGS}
                    yield path, json.dumps(kept | {key: old[key] for key in _SETTINGS if key in old}).encode()


def _definitions(path: str, source: bytes) -> Iterator[str]:
    grammar, root = parse(path.rpartition(".")[2], source)
    found = syntax.captures(grammar, _DEFINITIONS, root)
    yield from map(text, found.get("name", ()))
    yield from (text(field(one, "alias") or field(one, "name")) for one in found.get("exported", ()))


def _tolerant(path: str, source: bytes, change: Change, support: Collection[str], removed: set[str]) -> bytes:
    """A test file in which a removed name or module costs only the tests that use it. Adds to `removed`."""
    source = syntax.utf8(source)
    root = parse(path.rpartition(".")[2], source)[1]
    moved = {
        _stem(old): change.renames.get(old) for old in change.paths if old not in change.after and old not in support
    }
    cuts: list[Cut] = []
    undefined: set[str] = set()
    for node in syntax.walk(root):
        name = literal(node) if node.type == "string" and _is_a_module(node) else None
        stem = _stem(paths.join(paths.parent(path), name)) if name and name.startswith(".") else None
        if stem in moved and (new := moved[stem]):
            written = new if paths.name(name or "").endswith(SUFFIXES) else new.rpartition(".")[0]
            cuts.append(
                (node.start_byte, node.end_byte, json.dumps("./" + paths.relative(written, paths.parent(path))))
            )
        elif stem in moved and (statement := _statement(node)):
            cuts.append((statement.start_byte, statement.end_byte, ";"))
            undefined.update(_bound(statement))
        elif node.type == "import_specifier" and text(field(node, "name")) in removed:
            comma = node.next_sibling if node.next_sibling and node.next_sibling.type == "," else node
            cuts.append((node.start_byte, comma.end_byte, ""))
            undefined.add(text(field(node, "alias") or field(node, "name")))
    for node in syntax.walk(root) if undefined else ():
        statement = _statement(node) if node.type == "identifier" and text(node) in undefined else None
        if statement and statement.type != "import_statement":
            cuts.append((statement.start_byte, statement.end_byte, ";"))
            undefined.update(_bound(statement))
    removed.update(undefined)
    return outlines.spliced(source, cuts)


def _stem(path: str) -> str:
    return re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", path, count=1)


def _is_a_module(string: Node) -> bool:
    parent = string.parent
    callee = text(field(parent.parent, "function")) if parent and parent.type == "arguments" else ""
    return bool(parent and parent.type == "import_statement") or bool(
        re.fullmatch(r"require|import|(jest|vi)\.\w+", callee)
    )


def _statement(node: Node) -> Node | None:
    """The statement around `node` if that runs as the file loads, and declares no test."""
    outer = lineage(node)
    for function in (one for one in outer if one.type in _DEFERRED):
        call = function.parent and function.parent.parent
        if not (call and function in arguments(call) and _root_name(call) in GROUPS):
            return None
    statement = next((one for one in outer if one.parent and one.parent.type in ("program", "statement_block")), None)
    return statement if statement and _root_name(statement) not in (*TESTS, *GROUPS) else None


def _root_name(node: Node) -> str:
    return re.split(r"\W", text(node).removeprefix("await "), maxsplit=1)[0]


def _bound(statement: Node) -> set[str]:
    names = (field(one, "name") for one in statement.named_children if one.type == "variable_declarator")
    parts = [statement] if statement.type == "import_statement" else list(filter(None, names))
    return {
        text(one) for part in parts for one in syntax.walk(part) if re.fullmatch(r"identifier|shorthand_\w+", one.type)
    }
