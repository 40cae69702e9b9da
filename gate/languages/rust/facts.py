"""What one Rust file says about other files. Its `use` lines do not matter, because a crate is compiled whole."""

import re
from dataclasses import dataclass
from typing import Any

VERSION = 2  # raise it when `read` gives other facts for the same source

_LOOKS_LIKE_A_PATH = re.compile(r"[\w./-]{1,200}\.\w+")


@dataclass(frozen=True)
class Facts:
    path_strings: list[str]  # strings that look like the path of a file
    starts_a_process: bool
    error: str  # where it does not parse

    def dump(self) -> dict[str, Any]:
        return vars(self)


def read(suffix: str, source: bytes) -> Facts:
    # A plan whose facts are all cached does not load the parser.
    from gate.languages.common import syntax
    from gate.languages.rust.items import GRAMMAR

    root = GRAMMAR.parse(source)
    strings = {syntax.text(node) for node in GRAMMAR.captures("(string_content) @string", root).get("string", ())}
    return Facts(
        path_strings=sorted(filter(_LOOKS_LIKE_A_PATH.fullmatch, strings)),
        starts_a_process=bool(re.search(rb"\bCommand::|cargo_bin", source)),
        error=syntax.error(root),
    )
