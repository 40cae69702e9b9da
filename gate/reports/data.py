"""Helps the readers look into a report's data, which may have any shape."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from gate.formats import yaml
from gate.formats.documents import at as at
from gate.formats.text import END_OF_FILE, plain
from gate.model.results import Case, Outcome
from gate.reports import json_stream
from gate.reports.json_stream import LargeArray
from gate.reports.source import Source

LONGEST = 2000  # how many characters of a message or a stack trace are kept
PASSED = Case(Outcome.PASSED)
SKIPPED = Case(Outcome.SKIPPED)

# The start of a JSON array or object, which a model may have put inside a Markdown fence.
_JSON_START = re.compile(r'\s*(```\w*\s*)?(\[[\s\[]*([{"\]\d]|$)|\{\s*(["}]|$))')
# `[{id: a}]` starts as JSON does, but its keys have no quotes.
_FLOW_YAML_START = re.compile(r"\s*\[\s*\{\s*\w")


class Malformed(ValueError):
    """The file is not what its format promises. The caller adds the file's name to the message."""


def is_json(source: Source) -> bool:
    return bool(_JSON_START.match(source.head)) and not _FLOW_YAML_START.match(source.head)


def documents(source: Source) -> Iterator[Any]:
    """Yield the top-level values of a JSON, JSON Lines or YAML file."""
    if is_json(source):
        yield from json_stream.documents(source)
        return
    with source.open() as file:
        content = file.read().removesuffix(END_OF_FILE)
    try:
        yield from yaml.parse_report(content, json_stream.mapping)
    except yaml.YamlError as error:
        raise Malformed(str(error)) from None


def is_list(value: Any) -> bool:
    return isinstance(value, list | LargeArray)


def items(value: Any) -> Iterator[Any]:
    """Iterate over a list. Any other value has no items."""
    return iter(value if is_list(value) else ())


def first(value: Any) -> Any:
    return next(items(value), None)


def records(value: Any, what: str) -> Iterator[dict[str, Any]]:
    """Yield the mappings of a list that the format requires. `what` names the list in an error."""
    if not is_list(value):
        raise Malformed(f"it has no list of {what}")
    for number, record in enumerate(value, 1):
        if not isinstance(record, dict):
            raise Malformed(f"entry {number} of its {what} is not a mapping")
        yield record


def with_lowercase_keys(record: dict[str, Any]) -> dict[str, Any]:
    """Make keys comparable, however people typed them. A key that comes twice is refused."""
    lowered = json_stream.mapping([(key.strip().lower(), value) for key, value in record.items()])
    for mapping in (record, lowered):
        if isinstance(mapping, json_stream.WithRepeatedKey):
            raise Malformed(f"a record has the key {mapping.key!r} twice")
    return lowered


def text(value: Any) -> str:
    """Return a string or a number as text, and "" for any other value."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    return str(value)


def text_at(value: Any, *keys: str) -> str:
    """Return the text under a path of keys, or "" if there is none."""
    return text(at(value, *keys))


def first_text(record: dict[str, Any], keys: Iterable[str]) -> str:
    """Return the trimmed text of the first of these keys that has any."""
    for key in keys:
        if found := text(record.get(key)).strip():
            return found
    return ""


def line_number(value: Any) -> int | None:
    """Read 12, "12" or "L12". Line 0 means that there is no line."""
    match = re.match(r"\s*L?(\d{1,9})\b", text(value))
    if match is None:
        return None
    return int(match[1]) or None


def failure(message: str, detail: str = "", line: int | None = None) -> Case:
    """Make a failed case. Without a message, the first line of the detail serves as one."""
    message = plain(message[:LONGEST]).strip()
    detail = plain(detail[:LONGEST]).strip("\n").rstrip()
    if not message:
        message, _, detail = detail.strip().partition("\n")
    return Case(Outcome.FAILED, message, detail, line=line)
