"""Feeding JUnit XML to expat. Plain passing cases are most of a large report, and are picked out ahead of it."""

import re
from collections.abc import Iterator
from itertools import compress
from typing import Protocol, TextIO

from gate.formats.text import END_OF_FILE

_ILLEGAL = dict.fromkeys({*range(32)} - {9, 10, 13, 27}, "\ufffd") | {27: "\u241b"}  # tools print them all the same
_VALUE = r'[^"&<\t\n]*+'
_PLAIN = re.compile(
    rf'<testcase(?: (?:classname="(?!test")({_VALUE})"|name="({_VALUE})"|time="{_VALUE}"))+'
    r" ?(?:/>|>\s*+</testcase>)\s*+"
)
_QUOTING = re.compile(r"<(?:!|\?(?!xml ))")  # in CDATA, a comment or an instruction, a tag is only text


class Reader(Protocol):
    def parse(self, text: str) -> None: ...

    def add_passes(self, groups: list[str], names: list[str]) -> None: ...


def feed(file: TextIO, reader: Reader, shortcut: bool) -> None:
    """With `shortcut`, expat does not see every line, so its line numbers are wrong."""
    for chunk in _chunks(file):
        shortcut = shortcut and not _QUOTING.search(chunk)
        parts = _PLAIN.split(chunk) if shortcut else [chunk]
        between, groups, names = parts[::3], parts[1::3], parts[2::3]
        if None in groups or None in names:
            reader.parse(chunk)
            continue
        starts = [0, *compress(range(1, len(between)), between[1:])]
        for start, end in zip(starts, [*starts[1:], len(groups)], strict=True):
            reader.parse(between[start])
            if start < end:
                reader.add_passes(groups[start:end], names[start:end])


def restored(text: str) -> str:
    """With the colour codes that XML could not carry."""
    return text.replace(_ILLEGAL[27], "\x1b")


def _chunks(file: TextIO) -> Iterator[str]:
    """Each ends before a tag, so that expat has acted on all that came earlier."""
    chunk, rest = file.read(1 << 16).lstrip(), ""
    while chunk:
        if any(chr(point) in chunk for point in _ILLEGAL):
            chunk = chunk.removesuffix(END_OF_FILE).translate(_ILLEGAL)
        cut = chunk.rfind("<") if "<" in chunk else len(chunk)
        yield rest + chunk[:cut]
        chunk, rest = file.read(1 << 20), chunk[cut:]
    yield rest
