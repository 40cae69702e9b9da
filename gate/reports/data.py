"""Looking into a report's data, which may have any shape."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from gate.formats import yaml
from gate.formats.documents import at as at
from gate.formats.text import plain
from gate.model.results import Case, Outcome
from gate.reports import json_stream
from gate.reports.json_stream import LargeArray
from gate.reports.source import Source

LONGEST = 2000  # characters of a message or a trace
PASSED, SKIPPED = Case(Outcome.PASSED), Case(Outcome.SKIPPED)
_JSON = re.compile(r'\s*(```\w*\s*)?(\[[\s\[]*([{"\]\d]|$)|\{\s*(["}]|$))')
_FLOW_YAML = re.compile(r"\s*\[\s*\{\s*\w")


class Misshapen(ValueError):
    """The file is not what its format promises. The caller names it."""


def is_json(source: Source) -> bool:
    return bool(_JSON.match(source.head)) and not _FLOW_YAML.match(source.head)


def documents(source: Source) -> Iterator[Any]:
    """The top-level values of JSON, JSON Lines or YAML."""
    if is_json(source):
        yield from json_stream.documents(source)
        return
    with source.open() as file:
        try:
            yield from yaml.stream(file, json_stream.mapping)
        except yaml.YamlError as error:
            raise Misshapen(str(error)) from None


def peeked(values: Iterator[Any]) -> tuple[Any, Iterator[Any]]:
    """The first value, and all of them."""
    first = list(itertools.islice(values, 1))
    return (first[0] if first else None), itertools.chain(first, values)


def is_list(value: Any) -> bool:
    return isinstance(value, list | LargeArray)


def each(value: Any) -> Iterator[Any]:
    return iter(value if is_list(value) else ())


def first(value: Any) -> Any:
    return next(each(value), None)


def records(value: Any, what: str) -> Iterator[dict[str, Any]]:
    """The mappings of a list that the format requires."""
    if not is_list(value):
        raise Misshapen(f"it has no list of {what}")
    for number, record in enumerate(value, 1):
        if not isinstance(record, dict):
            raise Misshapen(f"entry {number} of its {what} is not a mapping")
        yield record


def folded(record: dict[str, Any]) -> dict[str, Any]:
    """With keys as people type them made comparable. A key that comes twice is refused."""
    found = json_stream.mapping([(key.strip().lower(), value) for key, value in record.items()])
    for one in (record, found):
        if isinstance(one, json_stream.Repeats):
            raise Misshapen(f"a record has the key {one.key!r} twice")
    return found


def words(value: Any) -> str:
    return str(value) if isinstance(value, str | int | float) and not isinstance(value, bool) else ""


def line_number(value: Any) -> int | None:
    match = re.match(r"\s*L?(\d{1,9})\b", words(value))
    return (int(match[1]) or None) if match else None


def failure(message: str, detail: str = "", line: int | None = None) -> Case:
    message, detail = plain(message[:LONGEST]).strip(), plain(detail[:LONGEST]).strip("\n").rstrip()
    if not message:
        message, _, detail = detail.strip().partition("\n")
    return Case(Outcome.FAILED, message, detail, line=line)
