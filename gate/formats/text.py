"""Turns bytes into text, and removes a terminal's colours from text."""

import json
import re

END_OF_FILE = "\x1a"  # some DOS tools still append it
UNDECODABLE = "\ufffd"  # what stands in the text for a byte that is not valid in the file's encoding
_COLOUR_OR_LINK = re.compile(r"\x1b\[[0-9;]*[mK]|\x1b\]8;[^\x07\x1b]*(?:\x07|\x1b\\)")

# It tells UTF-8, UTF-16 and UTF-32 apart by a file's first bytes, with or without a byte order mark.
encoding = json.detect_encoding


def decode(content: bytes, errors: str = "replace") -> str:
    return content.decode(encoding(content), errors).removesuffix(END_OF_FILE)


def decode_spreadsheet(content: bytes) -> str:
    """Excel still saves CSV as Windows-1252. The library is slow to import, so no other file is read this way."""
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=[encoding(content), "windows-1252"]).unicode_markup
    return (decoded or "").removesuffix(END_OF_FILE)


def plain(output: str) -> str:
    """Remove colours and links."""
    return _COLOUR_OR_LINK.sub("", output) if "\x1b" in output else output
