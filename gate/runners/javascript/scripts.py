"""The tests that a JavaScript file declares, as far as its source shows."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from gate.graph import syntax
from gate.graph.javascript.facts import GROUPS, TESTS, arguments, literal, parse
from gate.graph.syntax import Node
from gate.runners.outlines import Outline, tokens

_FUNCTIONS = ("arrow_function", "function_expression")
_DIRECT = ("program", "expression_statement", "await_expression", "statement_block")
_PLACEHOLDER = re.compile(r"%[a-zA-Z#$]|\$[\w.#]+")


@dataclass
class Script(Outline):
    patterns: dict[str, str] = field(default_factory=dict)  # what the names of a computed test look like
    skipped: set[str] = field(default_factory=set)
    doomed: set[str] = field(default_factory=set)  # those that are expected to fail
    fixed: bool = True  # which tests exist depends on this file alone

    @property
    def exact(self) -> list[str]:
        return [name for name in self.tests if name not in self.patterns]

    def family(self, name: str) -> str | None:
        """The declaration that a test comes from, if that is not the test itself."""
        if name in self.tests and name not in self.patterns:
            return None
        parent = next(
            (name[: one.start()] for one in re.finditer(" > ", name) if name[: one.start()] in self.tests), None
        )
        fitting = (one for one, pattern in self.patterns.items() if _fits(pattern, name))
        return parent or max(fitting, key=lambda one: len(self.patterns[one].replace("\0", "")), default=None)


@dataclass(frozen=True)
class _Within:
    titles: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()  # NUL stands for anything
    direct: bool = True
    skipped: bool = False


@lru_cache(maxsize=4096)
def read(path: str, source: bytes) -> Script:
    root = parse(path.rpartition(".")[2], source)[1]
    script, declared = Script(fixed=not root.has_error), []
    pending = [(root, _Within())]
    while pending:
        node, within = pending.pop()
        chain, table = _callee(node)
        given = arguments(node) if chain and chain[0] in (*TESTS, *GROUPS) else []
        if not given or chain[-1] in ("extend", "scoped", "override"):
            inner = within if node.type in _DIRECT else _Within(within.titles, within.patterns, False, within.skipped)
            pending += ((child, inner) for child in reversed(node.named_children))
            continue
        within = _entered(within, given[0], chain, table)
        script.fixed &= within.direct
        if chain[0] in GROUPS:
            pending += (
                (body, within) for one in given if one.type in _FUNCTIONS and (body := syntax.field(one, "body"))
            )
            continue
        name = " > ".join(within.titles)
        script.add(name, node, tokens(node) + (script.tests[name].code if name in script.tests else ""))
        script.patterns |= {name: pattern} if "\0" in (pattern := " > ".join(within.patterns)) else {}
        script.doomed.update([name] * (not {"fails", "failing"}.isdisjoint(chain)))
        script.skipped.update([name] * (within.skipped or name in script.doomed))
        declared.append(node.parent if node.parent and node.parent.type == "expression_statement" else node)
    script.rest = {tokens(root, but={*declared, *(one for one in root.children if one.type == "import_statement")})}
    return script


def _callee(node: Node) -> tuple[list[str], Node | None]:
    """The names in `it.skip.each(table)(...)`, and the table."""
    chain: list[str] = []
    table, part = None, syntax.field(node, "function") if node.type == "call_expression" else None
    while part and part.type in ("call_expression", "member_expression"):
        if part.type == "member_expression":
            chain.insert(0, syntax.text(syntax.field(part, "property")))
        elif syntax.text(syntax.field(syntax.field(part, "function"), "property")) in ("each", "for"):
            table = next(iter(arguments(part)), None) or syntax.field(part, "arguments")
        part = syntax.field(part, "object") or syntax.field(part, "function")
    return ([syntax.text(part), *chain] if part and part.type == "identifier" else []), table


def _entered(within: _Within, title: Node, chain: list[str], table: Node | None) -> _Within:
    name = literal(title)
    if name is not None:
        pattern = _PLACEHOLDER.sub("\0", name).replace("%%", "%") if table else name
    elif title.type == "template_string":
        name = syntax.text(title)[1:-1]
        pattern = "".join(syntax.text(one) if one.type == "string_fragment" else "\0" for one in title.named_children)
    else:
        name, pattern = syntax.text(title).partition("\n")[0], "\0"
    spread = table and any(one.type == "spread_element" for one in table.named_children)
    listed = table is None or (table.type in ("array", "template_string") and not spread)
    skipped = within.skipped or chain[0].startswith("x") or not {"skip", "todo"}.isdisjoint(chain)
    return _Within((*within.titles, name), (*within.patterns, pattern), within.direct and listed, skipped)


def _fits(pattern: str, name: str) -> bool:
    first, *middle, last = pattern.split("\0")
    at = len(first) if name.startswith(first) else -1
    for part in middle:
        at = found + len(part) if at >= 0 and (found := name.find(part, at)) >= 0 else -1
    return at >= 0 and (name[at:].endswith(last) or f"{last} > " in name[at:])
