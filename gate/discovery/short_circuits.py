"""Which commands of a shell script or a recipe do not run once one of them has failed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_SEPARATOR = re.compile(r"(&&|\|\||;|\n)")
_CONTINUATION = re.compile(r"\\\n|(?<=&&)\s*\n|(?<=\|\|)\s*\n")
_ERREXIT = re.compile(r"(?:set|(?:\S*/)?(?:ba|da|z)?sh)(?: [-+]\w+)*? ([-+])(?:\w*e\w*|o errexit)(?:\s|$)")
_EXITS = re.compile(r"\bexit\b")


class Part(NamedTuple):
    command: str
    separator: str  # what follows it


def parts_of(script: str) -> list[Part]:
    pieces = _SEPARATOR.split(_CONTINUATION.sub(" ", script) + "\n")
    return [Part(command.strip(), separator) for command, separator in zip(pieces[::2], pieces[1::2], strict=False)]


def skipped_after(parts: Sequence[Part], failed: int, is_recipe: bool) -> list[str]:
    """The commands that are left out if the one at the index `failed` fails. A recipe stops at any line that does."""
    last = failed
    while parts[last].separator == "&&":
        last += 1
    separator = parts[last].separator
    if separator == "||":
        stops = _handler_exits(parts[last + 1 :])
    else:
        # `set -e` does not act on a command that has && after it.
        stops = (is_recipe and separator == "\n") or (last == failed and _has_errexit(parts[: failed + 1]))
    return [part.command for part in parts[failed + 1 : None if stops else last + 1]]


def _handler_exits(parts: Sequence[Part]) -> bool:
    """Whether the command or the { group } that these parts begin with ends the script."""
    is_group = parts[0].command.startswith("{")
    for part in parts:
        if _EXITS.search(part.command):
            return True
        if not is_group or part.command.endswith("}"):
            break
    return False


def _has_errexit(parts: Sequence[Part]) -> bool:
    signs = [match[1] for part in parts if (match := _ERREXIT.match(part.command))]
    return bool(signs) and signs[-1] == "-"
