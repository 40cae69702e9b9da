"""Lists the tests that every complete run of a Rust target reports."""

import re
from collections.abc import Iterator

from gate.engine.rollcall import Expected
from gate.languages.common import syntax
from gate.languages.common.expected import Suite
from gate.languages.rust.items import GRAMMAR
from gate.model import paths

_TEST = re.compile(r"#\[\s*(\w+::)*(test|rstest)\b")
_CONDITION = re.compile(r"#!?\[\s*cfg\((?!\s*test\s*\))")


def expected_tests(suite: Suite, file: str, source: bytes) -> Iterator[Expected]:
    """`file` is the target's root, and its modules are followed from there."""
    return _in_module(suite, GRAMMAR.parse(source), paths.parent(file))


def _in_module(suite: Suite, module: syntax.Node, folder: str) -> Iterator[Expected]:
    """`folder` is where the files of its inner modules are."""
    attributes = ""
    for node in module.named_children:
        if node.type == "inner_attribute_item" and _CONDITION.match(syntax.text(node)):
            return
        if node.type == "attribute_item":
            attributes += syntax.text(node)
        elif "comment" not in node.type:
            if not _CONDITION.search(attributes):  # a feature or a platform may have left it out
                yield from _in_item(suite, node, attributes, folder)
            attributes = ""


def _in_item(suite: Suite, item: syntax.Node, attributes: str, folder: str) -> Iterator[Expected]:
    name = syntax.text(syntax.field(item, "name"))
    if item.type == "function_item" and _TEST.search(attributes):
        yield Expected(name)
    elif item.type == "mod_item":
        inner = paths.join(folder, name)
        source = suite.snapshot.read(f"{inner}.rs") or suite.snapshot.read(f"{inner}/mod.rs") or b""
        yield from _in_module(suite, syntax.field(item, "body") or GRAMMAR.parse(source), inner)
