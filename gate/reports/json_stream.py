"""Reads JSON of any size as plain data, except that a large array is read again each time it is iterated.

The standard library decodes each value that fits in a window of the file. Only the arrays and objects that are larger
than that are walked here. A streaming parser such as ijson would not replace this: it cannot skip the lines of text
that go and cargo print between their objects, and it rejects NaN, which Python's tools write.
"""

import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TextIO

from gate.formats.text import END_OF_FILE
from gate.reports.source import Source

WINDOW = 1 << 20  # in characters
_NOT_SPACE = re.compile(f"[^ \t\n\ufeff{END_OF_FILE}]")  # files that were joined may each have a byte order mark
_OBJECT_START = re.compile(r'\{\s*(["}]|$)')


class WithRepeatedKey(dict[str, Any]):
    """A mapping that had `key` more than once."""

    key = ""


def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make a dict that remembers a repeated key. Whether that is an error is for the format's reader to say."""
    found = dict(pairs)
    if len(found) == len(pairs):
        return found
    marked = WithRepeatedKey(found)
    marked.key = next(key for key, count in Counter(key for key, _ in pairs).items() if count > 1)
    return marked


_DECODER = json.JSONDecoder(object_pairs_hook=mapping, strict=False)


@dataclass(frozen=True)
class LargeArray:
    source: Source
    seek_position: int  # a text file can seek only to a position that it has told
    characters_after: int  # from there to the array's bracket

    def __iter__(self) -> Iterator[Any]:
        with self.source.open() as file:
            file.seek(self.seek_position)
            file.read(self.characters_after)
            yield from _Reader(self.source, file).elements()


def documents(source: Source, noise: bool = False) -> Iterator[Any]:
    """Yield each top-level value, as in JSON Lines. With `noise`, lines of plain text may stand between them."""
    with source.open(errors="replace" if noise else "strict") as file:
        reader = _Reader(source, file)
        while start := reader.peek():
            is_markdown_fence = start == "`"  # a model may write one around its answer
            if is_markdown_fence or (noise and not reader.is_at_object()):
                reader.skip_line()
            elif start in "{[":
                yield reader.value()
            else:
                raise reader.invalid("expected { or [")


class _Chunk(NamedTuple):
    """Where one read of the file began."""

    characters_before: int
    seek_position: int


class _Reader:
    def __init__(self, source: Source, file: TextIO) -> None:
        self._source = source
        self._file = file
        self._buffer = ""
        self._position = 0  # in the buffer
        self._file_ended = False
        self._characters_before = 0  # those that came before the buffer
        self._lines_before = 0
        self._chunks: list[_Chunk] = []

    def peek(self) -> str:
        """Return the next character that is not space, with a whole window after it in the buffer."""
        while True:
            found = _NOT_SPACE.search(self._buffer, self._position)
            self._position = found.start() if found else len(self._buffer)
            if self._file_ended or len(self._buffer) - self._position >= WINDOW:
                return found[0] if found else ""
            self._read(WINDOW)

    def is_at_object(self) -> bool:
        return bool(_OBJECT_START.match(self._buffer, self._position, self._position + 80))

    def skip_line(self) -> None:
        end = self._buffer.find("\n", self._position)
        self._position = len(self._buffer) if end < 0 else end + 1

    def value(self) -> Any:
        while True:
            start = self.peek()
            try:
                value, self._position = _DECODER.raw_decode(self._buffer, self._position)
                return value
            except json.JSONDecodeError as error:
                may_go_on = start in "{[" or error.msg.startswith(("Unterminated", "Invalid \\u"))
                if self._file_ended or not may_go_on:
                    raise self._explain(error) from None
            except (RecursionError, ValueError):
                raise self.invalid("it is nested too deeply, or a number is too long") from None
            # The value may be larger than the window.
            if start == "{":
                return mapping(list(self._members()))
            if start == "[":
                return self._large_array()
            self._read(len(self._buffer))

    def elements(self) -> Iterator[Any]:
        self._take("[")
        while self.peek() != "]":
            yield self.value()
            if self._take(",]") == "]":
                return
        self._take("]")

    def invalid(self, why: str) -> Exception:
        line = self._lines_before + self._buffer.count("\n", 0, self._position) + 1
        return self._source.refusal(f"not valid JSON at line {line}: {why}")

    def _explain(self, error: json.JSONDecodeError) -> Exception:
        self._position = error.pos
        is_cut_short = error.msg.startswith("Unterminated") or not re.search(r"[,\]}]", self._buffer[error.pos :])
        return self.invalid("it is cut short" if is_cut_short else error.msg.lower())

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
        """Note where the array begins, and move past it."""
        start = self._characters_before + self._position
        chunk = self._chunks[bisect_right(self._chunks, start, key=lambda chunk: chunk.characters_before) - 1]
        for _ in self.elements():
            pass
        return LargeArray(self._source, chunk.seek_position, start - chunk.characters_before)

    def _take(self, expected: str) -> str:
        """Move past the next character, which must be one of `expected`."""
        found = self.peek()
        if not found:
            raise self.invalid("it is cut short")
        if found not in expected:
            raise self.invalid(f"expected {' or '.join(expected)}")
        self._position += 1
        return found

    def _read(self, size: int) -> None:
        """Drop what has been parsed from the buffer, and add more of the file."""
        self._chunks.append(_Chunk(self._characters_before + len(self._buffer), self._file.tell()))
        try:
            more = self._file.read(size)
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 20, 0) : error.end + 20].decode(error.encoding, "replace")
            problem = f"it is not valid {error.encoding.upper()} near {near!r}"
            raise self._source.refusal(problem, "Save it as UTF-8, as JSON requires.") from None
        self._lines_before += self._buffer.count("\n", 0, self._position)
        self._characters_before += self._position
        self._buffer = self._buffer[self._position :] + more
        self._position = 0
        self._file_ended = len(more) < size
