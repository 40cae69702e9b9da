"""Takes one option off a command line, as argparse would read it."""

from collections.abc import Container
from typing import NamedTuple


class Option(NamedTuple):
    name: str
    value: str
    words: list[str]  # as they were typed


def split_option(remaining: list[str], with_a_value: Container[str]) -> Option:
    """Removes the first word, which is an option, from `remaining`. It removes its value too, if that comes next."""
    word = remaining.pop(0)
    if word in with_a_value and remaining:
        value = remaining.pop(0)
        return Option(word, value, [word, value])
    if word.startswith("--"):
        name, _, value = word.partition("=")
        return Option(name, value, [word])
    return Option(word[:2], word[2:].removeprefix("="), [word])
