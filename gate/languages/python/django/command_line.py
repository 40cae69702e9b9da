"""Reads the command line of `manage.py test`, `django-admin test` or `python -m django test`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gate.languages.python.testing.options import Option, split_option
from gate.languages.python.unittest.command_line import DEFAULT_PATTERN

_PATTERN = ("-p", "--pattern")
_TOP = ("-t", "--top-level-directory")
_WITH_A_NUMBER = ("--parallel", "--shuffle")  # which may be left out
# A custom test runner may add options. One that is not listed here is taken to have a value, if a word follows it.
_FLAGS = re.compile(
    r"-[bdr]+|--(no-?input|failfast|keepdb|reverse|debug-mode|debug-sql|pdb|buffer|no-faulthandler|timing|traceback"
    r"|no-color|force-color)"
)


@dataclass(frozen=True)
class CommandLine:
    """Its paths are as they were typed."""

    program: tuple[str, ...]  # up to and including `test`
    labels: tuple[str, ...]
    options: tuple[Option, ...]

    @property
    def script(self) -> str | None:
        """The path of manage.py, if the command starts that."""
        return next((word for word in self.program if word.endswith(".py")), None)

    @property
    def pattern(self) -> str:
        return self.value(*_PATTERN) or DEFAULT_PATTERN

    @property
    def top(self) -> str | None:
        return self.value(*_TOP)

    @property
    def general_options(self) -> list[str]:
        """The words of those that do not choose tests by name."""
        return [word for option in self.options if option.name not in ("-k", *_PATTERN) for word in option.words]

    def value(self, *names: str) -> str | None:
        return next((option.value for option in reversed(self.options) if option.name in names), None)


def read(words: Sequence[str]) -> CommandLine:
    starts = (index for index, word in enumerate(words) if re.search(r"(manage\.py|django(-admin)?)$", word))
    length = next((index + 2 for index in starts if list(words[index + 1 : index + 2]) == ["test"]), len(words))
    remaining = list(words[length:])
    labels, options = [], []
    while remaining:
        if remaining[0].startswith("-"):
            options.append(split_option(remaining, remaining[:1] if _value_follows(remaining) else ()))
        else:
            labels.append(remaining.pop(0))
    return CommandLine(tuple(words[:length]), tuple(labels), tuple(options))


def _value_follows(remaining: list[str]) -> bool:
    option, following = remaining[0], "".join(remaining[1:2])
    if option in _WITH_A_NUMBER:
        return following.isdigit() or following == "auto"
    is_bare_name = re.fullmatch(r"-\w|--[\w-]+", option) is not None
    return is_bare_name and not _FLAGS.fullmatch(option) and not following.startswith("-")
