"""JSON of any size as plain data, except that a large array is read again each time it is iterated."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TextIO

from gate.formats.text import END_OF_FILE
from gate.reports.source import Source

WINDOW = 1 << 20  # characters; a smaller value is decoded in one piece
_SPACE = re.compile(f"[ \t\n\ufeff{END_OF_FILE}]*")


class Repeats(dict[str, Any]):
    """A mapping that had `key` more than once."""

    key = ""


def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) == len(pairs):
        return found
    repeats, seen = Repeats(found), set()
    for key, _ in pairs:
        repeats.key = key if key in seen else repeats.key
        seen.add(key)
    return repeats


_DECODER = json.JSONDecoder(object_pairs_hook=mapping, strict=False)


@dataclass(frozen=True)
class LargeArray:
    source: Source
    start: tuple[int, int]  # a position that the file can seek to, and the characters after it

    def __iter__(self) -> Iterator[Any]:
        with self.source.open() as file:
            file.seek(self.start[0])
            file.read(self.start[1])
            yield from _Reader(self.source, file).elements()


def documents(source: Source, noise: bool = False) -> Iterator[Any]:
    """Each top-level value, as in JSON Lines. With `noise`, lines of plain text may stand between them."""
    with source.open() as file:
        reader = _Reader(source, file)
        while start := reader.peek():
            if start == "`" or (noise and not reader.at_object()):  # a model may write a Markdown fence
                reader.skip_line()
            elif start in "{[":
                yield reader.value()
            else:
                raise reader.invalid("expected { or [")


class _Reader:
    def __init__(self, source: Source, file: TextIO) -> None:
        self._source, self._file = source, file
        self._text, self._at, self._ended = "", 0, False
        self._dropped = self._lines = 0  # characters and lines before `_text`
        self._chunks: list[tuple[int, int]] = []  # where each began, as characters and as the file's position

    def peek(self) -> str:
        """The next character that is not space, with a whole window after it in memory."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._ended or len(self._text) - self._at >= WINDOW:
                return self._text[self._at : self._at + 1]
            self._read(WINDOW)

    def at_object(self) -> bool:
        return bool(re.match(r'\{\s*(["}]|$)', self._text[self._at : self._at + 80]))

    def skip_line(self) -> None:
        self._at = self._text.find("\n", self._at) + 1 or len(self._text)

    def value(self) -> Any:
        while True:
            start = self.peek()
            try:
                value, self._at = _DECODER.raw_decode(self._text, self._at)
                return value
            except json.JSONDecodeError as error:
                if self._ended or (start not in "{[" and not error.msg.startswith(("Unterminated", "Invalid \\u"))):
                    cut = error.msg.startswith("Unterminated") or not re.search(r"[,\]}]", self._text[error.pos :])
                    self._at = error.pos
                    raise self.invalid("it is cut short" if cut else error.msg.lower()) from None
            except (RecursionError, ValueError):
                raise self.invalid("it is nested too deeply, or a number is too long") from None
            if start in "{[":
                return mapping(list(self._members())) if start == "{" else self._large_array()
            self._read(len(self._text))

    def elements(self) -> Iterator[Any]:
        self._take("[")
        while self.peek() != "]":
            yield self.value()
            if self._take(",]") == "]":
                return
        self._at += 1

    def invalid(self, why: str) -> Exception:
        line = self._lines + self._text.count("\n", 0, self._at) + 1
        return self._source.refusal(f"not valid JSON at line {line}: {why}")

    def _members(self) -> Iterator[tuple[str, Any]]:
        self._take("{")
        while self.peek() == '"':
            key = self.value()
            self._take(":")
            yield key, self.value()
            if self._take(",}") == "}":
                return
        self._take("}")

    def _large_array(self) -> LargeArray:
        offset = self._dropped + self._at
        characters, position = self._chunks[bisect_right(self._chunks, offset, key=lambda chunk: chunk[0]) - 1]
        for _ in self.elements():
            pass
        return LargeArray(self._source, (position, offset - characters))

    def _take(self, expected: str) -> str:
        found = self.peek()
        if not found or found not in expected:
            raise self.invalid(f"expected {' or '.join(expected)}" if found else "it is cut short")
        self._at += 1
        return found

    def _read(self, size: int) -> None:
        self._chunks.append((self._dropped + len(self._text), self._file.tell()))
        more = self._file.read(size)
        self._lines += self._text.count("\n", 0, self._at)
        self._text, self._dropped, self._at = self._text[self._at :] + more, self._dropped + self._at, 0
        self._ended = len(more) < size
