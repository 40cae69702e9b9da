"""Bytes as text, the way editors and spreadsheets save it."""

import codecs
import re

ERRORS = "gate-cp1252"  # a byte that is not UTF-8 is Windows-1252
END_OF_FILE = "\x1a"  # some DOS tools still append it
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]|\x1b\]8;[^\x07\x1b]*(?:\x07|\x1b\\)")


def encoding(start: bytes) -> str:
    """From a file's first four bytes."""
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in start[:2]:
        return "utf-16-le" if start[0] else "utf-16-be"
    return "utf-8-sig"


def decode(content: bytes) -> str:
    return content.decode(encoding(content[:4]), ERRORS).removesuffix(END_OF_FILE)


def plain(output: str) -> str:
    """Without colours and links."""
    return _COLOUR.sub("", output) if "\x1b" in output else output


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(ERRORS, _as_cp1252)
