"""Reads TOML, JSON, INI, YAML and go.mod as nested data, and looks keys up in it."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable
from functools import partial
from typing import Any

from gate.formats import yaml
from gate.formats.text import decode

_JSON_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = r"//[^\n]*|/\*.*?\*/"
_TRAILING_COMMA = r",(?=\s*[\]}])"


class Unreadable(ValueError):
    """The file is not valid in its format. The caller adds the file's name to the message."""


def read(reader: str, path: str, content: bytes) -> Any:
    if reader == "auto":
        reader = _BY_SUFFIX.get(path.rpartition(".")[2], "exists")
    if reader == "exists":
        return {}
    try:
        data = yaml.parse(content).data if reader == "yaml" else _READERS[reader](text(content))
    except (ValueError, configparser.Error, RecursionError) as error:
        raise Unreadable(f"not valid {reader.upper()}: {' '.join(str(error).split())}") from None
    if data is not None and not isinstance(data, dict):
        raise Unreadable(f"expected a mapping at the top, not a {type(data).__name__}")
    return data or {}


def read_strictly(path: str, content: bytes) -> Any:
    """Unlike `read`, this refuses a format that it does not know, and an INI file that a stricter tool would refuse."""
    reader = _BY_SUFFIX.get(path.rpartition(".")[2])
    if reader is None:
        raise Unreadable("its format is not known")
    return read("strict ini" if reader == "ini" else reader, path, content)


def text(content: bytes) -> str:
    return decode(content).replace("\r\n", "\n").replace("\r", "\n")


def at(value: Any, *keys: str) -> Any:
    """Return the value under a path of keys, or None if the data has another shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mapping(value: Any) -> dict[str, Any]:
    """Empty if it is anything else."""
    return value if isinstance(value, dict) else {}


def texts(value: Any) -> list[str]:
    """Return every string in a value, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in texts(item)]
    return [value] if isinstance(value, str) else []


def lookup(data: Any, key: str) -> list[Any]:
    """The values at a dotted key, in which * stands for every key of a mapping."""
    if key in mapping(data) and key != "*":  # an INI section has the dots in its name
        return [data[key]]
    found = [data]
    for part in key.split("."):
        tables = [value for value in found if isinstance(value, dict)]
        if part == "*":
            found = [value for table in tables for value in table.values()]
        else:
            found = [table[part] for table in tables if part in table]
    return found


def strings(data: Any, keys: tuple[str, ...]) -> list[str]:
    """The text at those keys: a string itself, a list's strings, or a mapping's keys."""
    values = [value for key in keys for value in lookup(data, key)]
    items = [item for value in values for item in (value if isinstance(value, list | dict) else [value])]
    return [item for item in items if isinstance(item, str)]


def _jsonc(source: str) -> Any:
    """Read JSON that may have comments and trailing commas. Strings are matched first, so that they are kept whole."""
    for unwanted in (_COMMENT, _TRAILING_COMMA):
        source = re.sub(f"{_JSON_STRING}|{unwanted}", lambda match: match[1] or "", source, flags=re.DOTALL)
    return json.loads(source.strip() or "{}")


def _ini(source: str, strict: bool = False) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=strict, allow_no_value=not strict)
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    try:
        parser.read_string(source, "the file")
    except AttributeError:  # configparser's own, before Python 3.13
        raise ValueError("an indented line follows a key that has no value") from None
    return {name: {key: value or "" for key, value in parser[name].items()} for name in parser.sections()}


def _lines(source: str) -> dict[str, list[str]]:
    """Read `keyword value` lines, and `keyword ( ... )` blocks of values, as go.mod has."""
    data: dict[str, list[str]] = {}
    block_keyword: list[str] = []  # empty outside a block
    for line in source.splitlines():
        words = line.partition("//")[0].split()
        if not words:
            continue
        if words[-1] == "(":
            block_keyword = words[:-1]
        elif words == [")"]:
            block_keyword = []
        else:
            keyword, *values = block_keyword + words
            if values:
                data.setdefault(keyword, []).append(values[0].strip('"'))
    return data


_READERS: dict[str, Callable[[str], Any]] = {
    "toml": tomllib.loads,
    "json": json.loads,
    "jsonc": _jsonc,
    "ini": _ini,
    "strict ini": partial(_ini, strict=True),
    "lines": _lines,
}
_BY_SUFFIX = {"toml": "toml", "lock": "toml", "json": "json", "ini": "ini", "cfg": "ini", "yaml": "yaml", "yml": "yaml"}
