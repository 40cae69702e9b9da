"""Checking one configuration file, and saying what is wrong in the user's terms."""

import difflib
import json
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from gate import bundle
from gate.formats.yaml import Document, Where, parse_date, why_quote
from gate.model import globs

Mistake = tuple[int, str]

_TYPES = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "nothing",
}


@cache
def schema() -> dict[str, Any]:
    return dict(json.loads((bundle.SCHEMAS / "config.json").read_bytes()))


def mistakes(document: Document) -> list[Mistake]:
    from jsonschema import Draft202012Validator, FormatChecker

    checker = FormatChecker(formats=[])
    for name, flaw in _FORMATS.items():
        checker.checks(name, raises=ValueError)(_raising(flaw))
    found = [
        (line, "a second document; keep one in the file" if key == "---" else f"duplicate key {key!r}; keep one")
        for line, key in document.duplicates
    ]
    found += [(line, why_quote(tag)) for line, tag in document.tags]
    tagged = {line for line, _ in document.tags}
    for error in Draft202012Validator(schema(), format_checker=checker).iter_errors(document.data):
        for where, problem in _explain(error, document):
            if document.line(where) not in tagged:
                found.append((document.line(where), problem))
    return sorted(set(found))


def suggest(word: str, valid: Iterable[str]) -> str:
    names = sorted(valid)
    if nearest := difflib.get_close_matches(word.strip().lower(), names, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {', '.join(names)}" if names else "none is defined"


def dotted(where: Where) -> str:
    return ".".join(part for part in where if isinstance(part, str)) or "the file"


def _explain(error: Any, document: Document) -> Iterator[tuple[Where, str]]:
    where, value, expected = tuple(error.absolute_path), error.instance, error.validator_value
    shown = document.spellings.get(where) or (repr(value)[:60] if isinstance(value, str) else _describe(value))
    if error.validator == "additionalProperties":
        valid = error.schema["properties"]
        for key in value.keys() - valid.keys():
            place = f" in {dotted(where)}" if where else ""
            yield (*where, key), f"unknown key {key!r}{place}; {suggest(key, valid)}"
        return
    if error.validator == "enum":
        problem = f"{shown} is not valid; {suggest(str(value), map(str, expected))}"
    elif error.validator == "type":
        wanted = [expected] if isinstance(expected, str) else expected
        problem = f"expected {' or '.join(_TYPES[name] for name in wanted if name != 'null')}, not {shown}"
        if "string" in wanted and isinstance(value, int | float):
            problem += "; quote it"
        elif wanted == ["array"] and isinstance(value, str):
            problem += f"; write [{json.dumps(value)}]"
    elif error.validator == "format":
        problem = f"{shown}: {error.cause}"
    elif error.validator in ("minItems", "minProperties", "minLength", "pattern"):
        problem = "must not be empty"
    else:
        problem = error.message
    yield where, f"{dotted(where)}: {problem}"


def _describe(value: object) -> str:
    return "a mapping" if isinstance(value, dict) else "a list" if isinstance(value, list) else "nothing"


def _raising(flaw: Any) -> Any:
    def check(value: object) -> bool:
        if isinstance(value, str) and (problem := flaw(value)):
            raise ValueError(problem)
        return True

    return check


def _regex_flaw(text: str) -> str | None:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        return f"not a regular expression ({error})"
    return None


def _command_flaw(text: str) -> str | None:
    try:
        words, as_typed = shlex.split(text), shlex.split(text, posix=False)
    except ValueError as error:
        return f"cannot be split into words ({error})"
    if not words:
        return "the command is empty"
    if operator := next((word for word in as_typed if re.fullmatch(r"&&|\|\|?|;|<|\d?>>?(&\d)?", word)), None):
        return f"no shell reads this, so {operator} would be an argument; write [sh, -c, '...'] or use a script"
    if re.match(r"\w+=", words[0]):
        return "no shell reads this; set variables under env:, or start the command with env"
    return None


def _folder_flaw(text: str) -> str | None:
    return "must be a folder inside the repository" if text.startswith("/") or ".." in text.split("/") else None


_FORMATS = {
    "glob": globs.flaw,
    "regex": _regex_flaw,
    "command": _command_flaw,
    "folder": _folder_flaw,
    "lower": lambda text: None if text == text.strip().lower() else f"write it as {text.strip().lower()!r}",
    "date": lambda text: None if parse_date(text) else "not a date; write YYYY-MM-DD",
}
