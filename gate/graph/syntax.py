"""Parsing with tree-sitter. A grammar is loaded when a file first needs it."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from gate.formats.text import decode

__all__ = ["Node", "captures", "error", "field", "parse", "text", "utf8", "walk"]

_GRAMMARS = {
    "javascript": ("tree_sitter_javascript", "language"),
    "typescript": ("tree_sitter_typescript", "language_typescript"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
    "go": ("tree_sitter_go", "language"),
    "rust": ("tree_sitter_rust", "language"),
}


def utf8(source: bytes) -> bytes:
    """As the parser reads it, so that a node's offsets are offsets into this."""
    return source if source.isascii() and b"\0" not in source[:4] else decode(source).encode(errors="replace")


def parse(grammar: str, source: bytes) -> Node:
    return Parser(_language(grammar)).parse(utf8(source)).root_node


def captures(grammar: str, query: str, root: Node) -> dict[str, list[Node]]:
    return QueryCursor(_query(grammar, query)).captures(root)


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def walk(root: Node) -> Iterator[Node]:
    """In the order of the source."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def error(root: Node) -> str:
    """Where the source first goes wrong; empty if it does not."""
    node = root
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return f"line {node.start_point[0] + 1}" if root.has_error else ""


@cache
def _language(grammar: str) -> Language:
    module, function = _GRAMMARS[grammar]
    return Language(getattr(import_module(module), function)())


@cache
def _query(grammar: str, query: str) -> Query:
    return Query(_language(grammar), query)
