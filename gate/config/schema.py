"""Checks one configuration file against the schema, and says what is wrong in the user's terms."""

import difflib
import json
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from gate import bundle
from gate.formats.yaml import Document, Where, parse_date, why_quote
from gate.model import globs

# Says what is wrong with a value of some format, or returns None if nothing is.
_FormatCheck = Callable[[str], str | None]

_SHELL_OPERATOR = re.compile(r"&&|\|\|?|;|<|\d?>>?(&\d)?")
_TYPES = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "nothing",
}


class Mistake(NamedTuple):
    line: int
    message: str


@cache
def schema() -> dict[str, Any]:
    return dict(json.loads((bundle.SCHEMAS / "config.json").read_bytes()))


def mistakes(document: Document) -> list[Mistake]:
    """Everything that is wrong with a file, in the order of its lines."""
    found = {Mistake(line, why_quote(tag)) for line, tag in document.tags}
    tagged_lines = {mistake.line for mistake in found}
    for line, key in document.duplicates:
        message = "a second document; keep one in the file" if key == "---" else f"duplicate key {key!r}; keep one"
        found.add(Mistake(line, message))
    for error in _validate(document.data):
        # A tag is the cause of whatever else is wrong on its line.
        found.update(mistake for mistake in _explain(error, document) if mistake.line not in tagged_lines)
    return sorted(found)


def suggest(word: str, valid: Iterable[str]) -> str:
    """Advice for a word that is not among the valid ones."""
    names = sorted(valid)
    if nearest := difflib.get_close_matches(word.strip().lower(), names, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {', '.join(names)}" if names else "none is defined"


def dotted(where: Where) -> str:
    """A place in the configuration as users write it, such as commands.unit.run."""
    return ".".join(part for part in where if isinstance(part, str)) or "the file"


def _validate(data: Any) -> Iterator[Any]:
    from jsonschema import Draft202012Validator, FormatChecker  # It is slow to import, and seldom needed.

    checker = FormatChecker(formats=[])
    for name, check in _FORMATS.items():
        checker.checks(name, raises=ValueError)(_raising(check))
    return Draft202012Validator(schema(), format_checker=checker).iter_errors(data)


def _explain(error: Any, document: Document) -> Iterator[Mistake]:
    """Put one of jsonschema's errors into plain words."""
    where = tuple(error.absolute_path)
    if error.validator == "additionalProperties":
        valid = error.schema["properties"]
        place = f" in {dotted(where)}" if where else ""
        for key in error.instance.keys() - valid.keys():
            yield Mistake(document.line((*where, key)), f"unknown key {key!r}{place}; {suggest(key, valid)}")
    else:
        shown = document.spellings.get(where) or _describe(error.instance)
        yield Mistake(document.line(where), f"{dotted(where)}: {_wrong_value(error, shown)}")


def _wrong_value(error: Any, shown: str) -> str:
    match error.validator:
        case "enum":
            return f"{shown} is not valid; {suggest(str(error.instance), map(str, error.validator_value))}"
        case "type":
            return _wrong_type(error.instance, error.validator_value, shown)
        case "format":
            return f"{shown}: {error.cause}"
        case "minItems" | "minProperties" | "minLength" | "pattern":
            return "must not be empty"
    return str(error.message)


def _wrong_type(value: object, expected: str | list[str], shown: str) -> str:
    types = [expected] if isinstance(expected, str) else expected
    problem = f"expected {' or '.join(_TYPES[name] for name in types if name != 'null')}, not {shown}"
    if "string" in types and isinstance(value, int | float):
        return f"{problem}; quote it"
    if types == ["array"] and isinstance(value, str):
        return f"{problem}; write [{json.dumps(value)}]"
    return problem


def _describe(value: object) -> str:
    if isinstance(value, str):
        return repr(value)[:60]
    if isinstance(value, dict):
        return "a mapping"
    return "a list" if isinstance(value, list) else "nothing"


def _raising(check: _FormatCheck) -> Callable[[object], bool]:
    """Adapt a check to jsonschema, which learns the reason from an exception."""

    def adapted(value: object) -> bool:
        if isinstance(value, str) and (problem := check(value)):
            raise ValueError(problem)
        return True

    return adapted


def _regex_problem(text: str) -> str | None:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        return f"not a regular expression ({error})"
    return None


def _command_problem(text: str) -> str | None:
    try:
        words = shlex.split(text)
        words_with_quotes = shlex.split(text, posix=False)
    except ValueError as error:
        return f"cannot be split into words ({error})"
    if not words:
        return "the command is empty"
    if operator := next(filter(_SHELL_OPERATOR.fullmatch, words_with_quotes), None):
        return f"no shell reads this, so {operator} would be an argument; write [sh, -c, '...'] or use a script"
    if re.match(r"\w+=", words[0]):
        return "no shell reads this; set variables under env:, or start the command with env"
    return None


def _folder_problem(text: str) -> str | None:
    return "must be a folder inside the repository" if text.startswith("/") or ".." in text.split("/") else None


def _lower_case_problem(text: str) -> str | None:
    expected = text.strip().lower()
    return None if text == expected else f"write it as {expected!r}"


def _date_problem(text: str) -> str | None:
    return None if parse_date(text) else "not a date; write YYYY-MM-DD"


_FORMATS: dict[str, _FormatCheck] = {
    "glob": globs.flaw,
    "regex": _regex_problem,
    "command": _command_problem,
    "folder": _folder_problem,
    "lower": _lower_case_problem,
    "date": _date_problem,
}
