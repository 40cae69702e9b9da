"""Lists the items of a Rust file, such as functions and modules, each with the attributes and comments before it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gate.languages.common.syntax import Grammar, Node, field, text

GRAMMAR = Grammar("tree_sitter_rust")
TEST_ONLY_ATTRIBUTE = re.compile(r"#!?\[\s*cfg\(\s*(all\(.*)?(?<!not\()\btest\b")
INNER_DOC_COMMENT = ("//!", "/*!")  # it documents the module around it

_OUTER_DOC_COMMENT = ("///", "/**")  # it documents the item after it
_TEST_ATTRIBUTE = re.compile(r"#\[\s*(\w+::)*(test|rstest|test_case|quickcheck|\w+_test)\b")


@dataclass(frozen=True)
class Item:
    path: tuple[str, ...]  # the names of the modules and types around it
    node: Node
    preamble: tuple[Node, ...]  # its attributes and comments

    @property
    def name(self) -> str:
        """Without type parameters. An `impl` block has the name of its type."""
        return re.sub(r"<.*", "", text(field(self.node, "name") or field(self.node, "type")))

    @property
    def qualified_name(self) -> str:
        return "::".join((*self.path, self.name))

    @property
    def attributes(self) -> str:
        return " ".join(text(node) for node in self.preamble if node.type == "attribute_item")

    @property
    def doc_comments(self) -> list[Node]:
        return [node for node in self.preamble if text(node).startswith(_OUTER_DOC_COMMENT)]

    @property
    def start(self) -> int:
        return (self.preamble[0] if self.preamble else self.node).start_byte

    @property
    def end(self) -> int:
        return self.node.end_byte

    @property
    def is_module(self) -> bool:
        return self.node.type == "mod_item"

    @property
    def is_test(self) -> bool:
        return self.node.type == "function_item" and bool(_TEST_ATTRIBUTE.search(self.attributes))

    @property
    def is_test_only(self) -> bool:
        """Whether it is compiled only for tests."""
        return self.is_test or bool(TEST_ONLY_ATTRIBUTE.search(self.attributes))


def items_in(node: Node, path: tuple[str, ...] = ()) -> Iterator[Item]:
    """Each item comes before those inside it. The bodies of functions are not entered."""
    preamble: list[Node] = []
    for child in node.named_children:
        if "comment" in child.type:
            if not text(child).startswith(INNER_DOC_COMMENT):
                preamble.append(child)
        elif child.type == "attribute_item":
            preamble.append(child)
        else:
            item = Item(path, child, tuple(preamble))
            yield item
            preamble = []
            if child.type != "function_item" and (body := field(child, "body")):
                yield from items_in(body, (*path, item.name))
