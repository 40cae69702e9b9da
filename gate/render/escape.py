"""Names and messages from a repository stay text: they cannot drive a terminal, a CI runner or a Markdown reader."""

import re

_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_CI_COMMAND = re.compile(r"##(?=\w*\[)|(?<=^)(\s*:)(?=:)")
_MARKUP = re.compile(r"[\\`*_{}\[\]<>|~&!#$@:]")


def line(text: str) -> str:
    """One line, with control characters spelt out."""
    spelt = _UNPRINTABLE.sub(_spell, text)
    return _CI_COMMAND.sub(lambda match: f"{match[0]} ", spelt)


def lines(text: str) -> list[str]:
    return [line(part.rstrip()) for part in text.replace("\r\n", "\n").split("\n")]


def markdown(text: str) -> str:
    return _MARKUP.sub(lambda match: "\\" + match[0], line(text))


def code(text: str, in_table: bool = False) -> str:
    """An inline code span that the text cannot close."""
    text = line(text).replace("|", "\\|") if in_table else line(text)
    fence = "`" * (_longest_backticks(text) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text or ' '}`"


def block(text: str) -> list[str]:
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return [f"{fence}text", *lines(text), fence]


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _spell(match: re.Match[str]) -> str:
    point = ord(match[0])
    return (
        f"\\x{point - 0xDC00:02x}" if 0xDC80 <= point <= 0xDCFF else ascii(match[0])[1:-1]
    )  # a byte that is not UTF-8
