"""Which edits leave a module's import just as it was."""

import pytest

from gate.languages.python.testing.listing import edited_branches

SOURCE = """SIZES = [1]
def first(n=1):
    "Doubles."
    return n * 2
class Cart:
    def total(self):
        def inner(): return 3
        return inner()
"""


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("n * 2", "n + n", [2]),
        ("return 3", "return 4", [7]),
        ("SIZES", "# a comment\nSIZES", []),
        ("[1]", "[]", None),
        ("n=1", "n=2", None),
        ("Doubles.", ">>> 1", None),
        ("return n", "yield n", None),
        ("def first", "async def first", None),
        ("def first", "@known\ndef first", None),
        ("class Cart", "class Cart(Base)", None),
        ("        return inner()\n", "        return inner()\ndef more(): pass\n", None),
        ("n * 2", "n *", None),
    ],
)
def test_edited_branches(old, new, lines):
    assert edited_branches(SOURCE.encode(), SOURCE.replace(old, new).encode()) == lines


def test_a_new_or_deleted_file_is_more_than_a_body():
    assert edited_branches(None, b"") is edited_branches(b"", None) is None
