"""Parses source with tree-sitter, and reads its syntax trees. Each language declares its own `Grammar`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from gate.formats.text import decode

__all__ = ["Grammar", "Node", "enclosing", "error", "field", "text", "tokens", "utf8", "walk"]


@dataclass(frozen=True)
class Grammar:
    """A tree-sitter grammar. Its package is imported when a file first needs it."""

    package: str
    function: str = "language"  # the function of that package which gives the grammar

    def parse(self, source: bytes) -> Node:
        return Parser(_load(self)).parse(utf8(source)).root_node

    def captures(self, query: str, root: Node) -> dict[str, list[Node]]:
        """The nodes that a tree-sitter query matches, by the name of their capture."""
        return QueryCursor(_compile(self, query)).captures(root)


def utf8(source: bytes) -> bytes:
    """The source as the parser reads it. A node's offsets are offsets into this."""
    if source.isascii() and b"\0" not in source[:4]:
        return source
    return decode(source).encode(errors="replace")


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def walk(root: Node) -> Iterator[Node]:
    """The node and all named nodes inside it, in the order of the source."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def enclosing(node: Node | None) -> list[Node]:
    """The node and those around it, innermost first."""
    found = []
    while node:
        found.append(node)
        node = node.parent
    return found


def tokens(root: Node, without: Collection[Node] = ()) -> str:
    """A node's code without comments or layout, so that reformatting it changes nothing."""
    found, pending = [], [root]
    while pending:
        node = pending.pop()
        if "comment" in node.type or node in without:
            continue
        if node.child_count and "string" not in node.type:
            pending += reversed(node.children)
        else:
            found.append(text(node))
    return " ".join(found)


def error(root: Node) -> str:
    """The line of the first syntax error, or "" if there is none."""
    if not root.has_error:
        return ""
    node = root
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return f"line {node.start_point[0] + 1}"


@cache
def _load(grammar: Grammar) -> Language:
    return Language(getattr(import_module(grammar.package), grammar.function)())


@cache
def _compile(grammar: Grammar, query: str) -> Query:
    return Query(_load(grammar), query)
