"""Replaces parts of a source file, by the byte offsets that its syntax tree gives."""

from collections.abc import Iterable
from dataclasses import dataclass

from gate.languages.common.syntax import Node


@dataclass(frozen=True)
class Replacement:
    start: int
    end: int
    text: str = ""

    @classmethod
    def of(cls, node: Node, text: str = "") -> "Replacement":
        return cls(node.start_byte, node.end_byte, text)


def remove_from_list(item: Node) -> Replacement:
    """Removes an item of a comma-separated list, with the comma after it."""
    following = item.next_sibling
    last = following if following and following.type == "," else item
    return Replacement(item.start_byte, last.end_byte)


def apply(source: bytes, replacements: Iterable[Replacement]) -> bytes:
    """Of replacements that overlap, the outer one counts."""
    parts, position = [], 0
    for replacement in sorted(set(replacements), key=lambda each: (each.start, -each.end, each.text)):
        if replacement.start >= position:
            parts += [source[position : replacement.start], replacement.text.encode()]
            position = replacement.end
    return b"".join([*parts, source[position:]])
