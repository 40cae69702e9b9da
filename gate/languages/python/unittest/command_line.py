"""Reads a `python -m unittest` command line."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.languages.python.testing.options import split_option

DEFAULT_PATTERN = "test*.py"

# The options of `discover`, in the order in which they may also be given without their names.
_DISCOVERY_OPTIONS = (("-s", "--start-directory"), ("-p", "--pattern"), ("-t", "--top-level-directory"))
_WITH_A_VALUE = frozenset(["-k", "--durations", *(name for names in _DISCOVERY_OPTIONS for name in names)])


@dataclass(frozen=True)
class CommandLine:
    """Its paths are as they were typed."""

    program: tuple[str, ...]  # up to and including `unittest`
    options: tuple[str, ...] = ()  # those that do not choose tests
    names: tuple[str, ...] = ()  # of modules, classes, methods or files; without any, it discovers tests
    start: str = "."
    pattern: str = DEFAULT_PATTERN
    top: str | None = None  # the folder from which module names start, if it is not `start`


def read(words: Sequence[str]) -> CommandLine:
    length = words.index("unittest") + 1 if "unittest" in words else len(words)
    remaining = list(words[length:])
    discovers = bool(remaining) and remaining[0].lower() == "discover"
    if discovers:
        del remaining[0]
    options: list[str] = []
    operands: list[str] = []
    values: dict[str, str] = {}
    while remaining:
        if not remaining[0].startswith("-"):
            operands.append(remaining.pop(0))
            continue
        option = split_option(remaining, _WITH_A_VALUE)
        if option.name in _WITH_A_VALUE and option.name != "--durations":
            values[option.name] = option.value
        else:
            options += option.words
    if not discovers:
        return CommandLine(tuple(words[:length]), tuple(options), names=tuple(operands))

    def setting(position: int) -> str | None:
        short, long = _DISCOVERY_OPTIONS[position]
        return operands[position] if position < len(operands) else values.get(short, values.get(long))

    return CommandLine(
        tuple(words[:length]),
        tuple(options),
        start=setting(0) or ".",
        pattern=setting(1) or DEFAULT_PATTERN,
        top=setting(2),
    )
