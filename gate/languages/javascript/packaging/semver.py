"""Tells whether a version lies in one of npm's ranges."""

import operator
import re
from dataclasses import dataclass

_VERSION = r"v?(?P<numbers>(?:\d+|[xX*])(?:\.(?:\d+|[xX*])){0,2})(?:-(?P<prerelease>[\w.-]+))?(?:\+[\w.-]+)?"
_COMPARATOR = re.compile(r"(?P<sign>\^|~>?|[<>]=?|=)?" + _VERSION)
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}


@dataclass(frozen=True, order=True)
class _Identifier:
    """One part of a prerelease such as beta.2. Numbers sort before words."""

    is_word: bool
    number: int = 0
    word: str = ""

    @classmethod
    def of(cls, text: str) -> "_Identifier":
        return cls(is_word=False, number=int(text)) if text.isdecimal() else cls(is_word=True, word=text)


@dataclass(frozen=True, order=True)
class _Version:
    numbers: tuple[int, ...]  # fewer than three in a range such as 1.x
    is_release: bool = True
    prerelease: tuple[_Identifier, ...] = ()

    @classmethod
    def of(cls, found: re.Match[str]) -> "_Version":
        before_wildcard = re.split(r"[xX*]", found["numbers"])[0]
        numbers = tuple(int(part) for part in before_wildcard.split(".") if part)
        parts = found["prerelease"].split(".") if found["prerelease"] else []
        return cls(numbers, is_release=not parts, prerelease=tuple(map(_Identifier.of, parts)))


def allows(wanted: str, version: str) -> bool:
    """A tag, a path or a URL allows any version. Unlike npm, any range may hold a prerelease that is installed."""
    installed = re.fullmatch(_VERSION, version)
    if not installed:
        return True
    return any(_is_in_range(_Version.of(installed), alternative) for alternative in wanted.split("||"))


def _is_in_range(installed: _Version, wanted: str) -> bool:
    """`wanted` is a list of comparators that must all hold, or a range with a hyphen."""
    wanted = re.sub(r"(\S+)\s+-\s+(\S+)", r">=\1 <=\2", wanted)
    wanted = re.sub(r"(?<=[<>=^~])\s+", "", wanted)
    comparators = [match for word in wanted.split() if (match := _COMPARATOR.fullmatch(word))]
    return all(_satisfies(installed, match["sign"] or "=", _Version.of(match)) for match in comparators)


def _satisfies(installed: _Version, sign: str, bound: _Version) -> bool:
    if len(bound.numbers) < len(installed.numbers):
        installed = _Version(installed.numbers[: len(bound.numbers)])
    if sign in _COMPARISONS:
        return bool(_COMPARISONS[sign](installed, bound))
    if sign == "^":  # everything up to the first number that is not zero stays the same
        nonzero = (index + 1 for index, number in enumerate(bound.numbers) if number)
        fixed = next(nonzero, len(bound.numbers))
    else:  # with ~, the major and minor versions stay the same
        fixed = 2
    return installed >= bound and installed.numbers[:fixed] == bound.numbers[:fixed]
