"""Bytes as text, the way editors and spreadsheets save it."""

import codecs

ERRORS = "gate-cp1252"  # a byte that is not UTF-8 is Windows-1252
END_OF_FILE = "\x1a"  # some DOS tools still append it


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


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(ERRORS, _as_cp1252)
