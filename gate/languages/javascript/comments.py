"""Whether two versions of a JavaScript or TypeScript file differ in more than comments and layout."""

from gate.languages.common.syntax import tokens
from gate.languages.javascript.graph.modules import SUFFIXES
from gate.languages.javascript.syntax import parse


def code_differs(path: str, old: str, new: str) -> bool | None:
    """Gives None for a file of another language."""
    if not path.endswith(SUFFIXES):
        return None
    old_root = parse(path, old.encode(errors="replace")).root
    new_root = parse(path, new.encode(errors="replace")).root
    return tokens(old_root) != tokens(new_root)
