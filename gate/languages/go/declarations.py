"""Reads the tests and the other names that a Go file declares."""

import re
from collections.abc import Iterator
from functools import lru_cache

from gate.engine.rollcall import Expected
from gate.languages.common import syntax
from gate.languages.common.declarations import Declarations
from gate.languages.common.expected import Suite
from gate.languages.common.syntax import Grammar, Node, field, text

GRAMMAR = Grammar("tree_sitter_go")

_TEST_NAME = re.compile(r"(?!TestMain$)(Test|Fuzz|Example)(?![a-z])")
_DEFINITIONS = """
(package_identifier) @package
(function_declaration name: (_) @name) (method_declaration name: (_) @name) (method_elem name: (_) @name)
(type_spec name: (_) @name) (type_alias name: (_) @name) (field_declaration name: (_) @name)
(const_spec name: (_) @name) (var_spec name: (_) @name)
"""


def kind_of_test(node: Node) -> str | None:
    """The prefix of a test function: Test, Fuzz or Example. None for any other declaration."""
    if node.type != "function_declaration":
        return None
    match = _TEST_NAME.match(text(field(node, "name")))
    return match[1] if match else None


@lru_cache(maxsize=4096)
def read_tests(path: str, source: bytes) -> Declarations:
    found = Declarations()
    for node in GRAMMAR.parse(source).named_children:
        name, kind = text(field(node, "name")), kind_of_test(node)
        if kind == "Example":
            # An example runs only if a comment gives its output, so its comments are part of the test.
            if re.search(r"(?i)output:", text(node)):
                found.add_test(name, node, text(node))
        elif kind:
            found.add_test(name, node)
        elif node.type not in ("import_declaration", "comment"):
            found.support_code.add(syntax.tokens(node))
    return found


def expected_tests(suite: Suite, file: str, source: bytes) -> Iterator[Expected]:
    if b"//go:build" not in source:  # a build constraint may have left the whole file out
        yield from map(Expected, read_tests(file, source).tests)


def definitions(path: str, source: bytes) -> Iterator[str]:
    """The names that a file defines, including that of its package."""
    captures = GRAMMAR.captures(_DEFINITIONS, GRAMMAR.parse(source))
    yield from map(text, captures.get("name", ()))
    for node in captures.get("package", ()):
        if node.parent and node.parent.type == "package_clause":
            yield text(node)
