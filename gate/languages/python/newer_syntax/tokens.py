"""Splits source into tokens as Python 3.12 does, where the field of an f-string may hold any expression.

It tells apart only what lowering needs. Whether the source is valid is left to the real parser.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_TOKEN = re.compile(
    rb"""(?:[ \t\f]|\\\n|\#[^\n]*)*+
         (?: (?P<prefix>[rRbBuUfFtT]{0,2}) (?P<quote>'''|\"\"\"|'|") | [\w\x80-\xff]+ | [=!<>]= | \*\* | . )""",
    re.VERBOSE | re.DOTALL,
)
_BLANKS = re.compile(rb"(?:[ \t\f]|\\\n|#[^\n]*)*+")
_DEEPEST_FIELD = 3  # a field's format may hold fields in its turn
_CHARACTER_NAME = re.compile(rb"\\N\{[^}]*\}")


@dataclass(frozen=True)
class Field:
    """What stands between braces in an f-string or a t-string."""

    start: int  # of its expression
    end: int
    shown: bytes  # the text that `=` puts before the value, if the field has one
    conversion: bytes
    format: "Parts | None"


Parts = list[bytes | Field]  # literal text, with its escapes as they were written, and fields


class Token(NamedTuple):
    text: bytes
    start: int
    end: int
    depth: int  # the number of brackets around it
    prefix: bytes = b""  # of a string, in lower case
    quote: bytes = b""  # empty unless it is a string
    parts: Parts | None = None  # of an f-string or a t-string


def tokens(source: bytes, position: int = 0) -> Iterator[Token]:
    """Comments are left out, and so are the line ends inside brackets."""
    depth = 0
    while match := _TOKEN.match(source, position):
        start, position = _BLANKS.match(source, position).end(), match.end()  # type: ignore[union-attr]
        if quote := match["quote"]:
            prefix, parts = match["prefix"].lower(), None
            if prefix.strip(b"r") in (b"f", b"t"):
                parts, position = _parts(source, position, quote, is_raw=b"r" in prefix)
            else:
                position = _end_of_string(source, position, quote)
            yield Token(source[start:position], start, position, depth, prefix, quote, parts)
            continue
        text = source[start:position]
        if text in (b")", b"]", b"}"):
            depth -= 1
        if text != b"\n" or depth == 0:
            yield Token(text, start, position, depth)
        if text in (b"(", b"[", b"{"):
            depth += 1


def _end_of_string(source: bytes, position: int, quote: bytes) -> int:
    match = re.compile(rb"(?:\\.|(?!%s)[^\\])*+%s" % (quote, quote), re.DOTALL).match(source, position)
    if match is None:
        raise SyntaxError("unterminated string")
    return match.end()


def _parts(source: bytes, position: int, quote: bytes, is_raw: bool, fields_around: int = 0) -> tuple[Parts, int]:
    """Reads to the end of a string, or of a field's format, and also gives the position after that."""
    is_format = fields_around > 0
    parts: Parts = []
    literal = b""
    while True:
        pair = source[position : position + 2]
        if not pair or source.startswith(quote, position):
            if is_format or not pair:
                raise SyntaxError("unterminated f-string")
            return [*parts, literal], position + len(quote)
        if pair in (b"{{", b"}}") and not is_format:
            literal += pair[:1]
            position += 2
        elif pair.startswith(b"{"):
            field, position = _field(source, position + 1, quote, is_raw, fields_around + 1)
            parts += [literal, field]
            literal = b""
        elif pair.startswith(b"}"):
            if not is_format:
                raise SyntaxError("f-string: single '}' is not allowed")
            return [*parts, literal], position + 1
        else:
            end = position + (2 if pair.startswith(b"\\") and pair[1:] not in b"{}" else 1)
            if not is_raw and (named := _CHARACTER_NAME.match(source, position)):
                end = named.end()
            literal += source[position:end]
            position = end


def _field(source: bytes, start: int, quote: bytes, is_raw: bool, level: int) -> tuple[Field, int]:
    if level > _DEEPEST_FIELD:
        raise SyntaxError("f-string: expressions nested too deeply")
    rest = (token for token in tokens(source, start) if token.text != b"\n")
    missing = Token(b"", len(source), len(source), 0)
    token = next((token for token in rest if token.depth < 0 or _ends_an_expression(token)), missing)
    end, shown, conversion, format = token.start, b"", b"", None
    if token.text == b"=":
        token = next(rest, missing)
        shown = _without_comments(source[start : token.start])
    if token.text == b"!":
        letter = next(rest, missing)
        if letter.text not in (b"r", b"s", b"a") or letter.start != token.end:
            raise SyntaxError("f-string: invalid conversion character")
        conversion, token = letter.text, next(rest, missing)
    position = token.end
    if token.text == b":":
        format, position = _parts(source, position, quote, is_raw, level)
    elif token.text != b"}":
        raise SyntaxError("f-string: expecting '}'")
    return Field(start, end, shown, conversion, format), position


def _ends_an_expression(token: Token) -> bool:
    return token.depth == 0 and token.text in (b"=", b"!", b":")


def _without_comments(code: bytes) -> bytes:
    kept, position = b"", 0
    for token in [*tokens(code), Token(b"", len(code), len(code), 0)]:
        kept += re.sub(rb"#[^\n]*", b"", code[position : token.start]) + token.text
        position = token.end
    return kept
