"""Preparing text from an agent for the database, which holds no prompt and no response."""

import hashlib


def hashed(text: str | None) -> str | None:
    return None if text is None else hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def storable(text: str) -> str:
    """Write lone surrogates as escapes. JSON and command lines can carry them, and SQLite cannot."""
    return text.encode(errors="backslashreplace").decode()
