"""Reads the tests, the doc tests and the other names that a Rust file declares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gate.languages.common import syntax
from gate.languages.common.declarations import Declarations
from gate.languages.common.syntax import Node, text
from gate.languages.rust.items import GRAMMAR, INNER_DOC_COMMENT, TEST_ONLY_ATTRIBUTE, Item, items_in

DOC_TEST = "doc "  # among a file's tests, an item's doc tests have this before the item's name

_CODE_BLOCK = re.compile(r"(?s)(?:```|~~~).*?(?:```|~~~)|(?://[/!] {5,}.*?\n)+")  # fenced, or indented
_MAY_DECLARE_TESTS = re.compile(r"inner_attribute_item|macro_\w+|expression_statement")
_CONDITION = re.compile(r"\b(cfg|cfg_attr|include_str)\b")
_DEFINES_A_NAME = re.compile(r"(?!impl_)\w+_item|enum_variant|field_declaration|macro_definition")


@dataclass
class RustFile(Declarations):
    """A file's tests, and where in it those of another version can be put. The name "" stands for the file itself."""

    source: bytes = b""
    test_items: list[Item] = field(default_factory=list)  # the outermost items that are compiled only for tests
    doc_comments: dict[str, list[Node]] = field(default_factory=dict)  # by the name of their item
    item_starts: dict[str, int] = field(default_factory=dict)
    body_ends: dict[tuple[str, ...], int] = field(default_factory=dict)  # of each module and `impl`, by its path
    test_inventory: set[str] = field(default_factory=set)  # all the code that decides which tests exist and run
    conditions: set[str] = field(default_factory=set)  # attributes that can hide a test by being added


def read_tests(source: bytes, all_for_tests: bool = False) -> RustFile:
    """`all_for_tests` says that the whole file is test code, as one under tests/ is."""
    source = syntax.utf8(source)
    root = GRAMMAR.parse(source)
    file = RustFile(source=source, body_ends={(): len(source)}, item_starts={"": 0})
    file.doc_comments[""] = [node for node in root.named_children if text(node).startswith(INNER_DOC_COMMENT)]
    for item in items_in(root):
        in_test_code = all_for_tests or bool(file.test_items and file.test_items[-1].end >= item.end)
        if item.is_test_only and not in_test_code:
            file.test_items.append(item)
            in_test_code = True
        if item.is_test:
            file.add_test(item.qualified_name, item.node, item.attributes + syntax.tokens(item.node))
            file.test_inventory.add(f"{item.qualified_name} {item.attributes}")
            continue
        if in_test_code and not item.is_module and item.node.type != "use_declaration":
            file.support_code.add(syntax.tokens(item.node))
        _note_position(file, item)
        _note_effect_on_tests(file, item)
    _add_doc_tests(file)
    return file


def definitions(path: str, source: bytes) -> Iterator[str]:
    """The names that a file defines, apart from those of its tests."""
    for item in items_in(GRAMMAR.parse(source)):
        if _DEFINES_A_NAME.fullmatch(item.node.type) and not item.is_test:
            yield item.name


def _note_position(file: RustFile, item: Item) -> None:
    name, is_impl = item.qualified_name, item.node.type == "impl_item"
    if item.name and (item.doc_comments or not is_impl):  # an `impl` block shares its name with its type
        file.doc_comments[name] = item.doc_comments or file.doc_comments.get(name, [])
        file.item_starts.setdefault(name, item.start)
    body = syntax.field(item.node, "body")
    if body and (item.is_module or is_impl):
        file.body_ends.setdefault((*item.path, item.name), body.end_byte - 1)


def _note_effect_on_tests(file: RustFile, item: Item) -> None:
    """For an item that is not a test itself."""
    name = item.qualified_name
    if item.is_module:
        file.test_inventory.add(f"{name} {item.attributes} ")
    elif _MAY_DECLARE_TESTS.fullmatch(item.node.type):
        file.test_inventory.add(f"{name} {item.attributes} {syntax.tokens(item.node)}")
    attributes = text(item.node) if item.node.type == "inner_attribute_item" else item.attributes
    if _CONDITION.search(attributes) and not TEST_ONLY_ATTRIBUTE.match(attributes):
        file.conditions.add(f"{name} {attributes}")


def _add_doc_tests(file: RustFile) -> None:
    for name, comments in file.doc_comments.items():
        blocks = _CODE_BLOCK.findall("".join(map(text, comments)))
        if blocks:
            file.add_test(DOC_TEST + name, comments[0], "".join(blocks))
        for number, block in enumerate(blocks):
            opening_fence = block.partition("\n")[0]  # it may say `ignore`
            file.test_inventory.add(f"{DOC_TEST}{name} {number} {opening_fence}")
