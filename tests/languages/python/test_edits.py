"""What an edit to a Python file changes."""

import ast
import random

import pytest

from gate.languages.python import edits
from gate.languages.python.environment import INJECT
from gate.languages.python.names import differences, statements
from gate.model.trace import BRANCH

SOURCE = '''\
import os
LIMIT = 1


def outer(a, b=2):
    """Text."""
    def inner():
        return 3
    return inner


class Plain:
    size = 4

    @property
    def area(self):
        return 5


class Derived(os.PathLike):
    def run(self):
        return 6
'''


def versions(old, new, source=SOURCE):
    assert old in source
    return source.encode(), source.replace(old, new, 1).encode()


def edit(old, new, version=None):
    return differences.compare(*versions(old, new), version)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import os", "# why\n\nimport os  # noqa"),
        ("return 5", "return (\n5)"),
        ('"""Text."""', "'Text.'"),
        ("\n", "\r\n"),
    ],
)
def test_comments_and_layout_are_no_edit(old, new):
    assert not edit(old, new)
    assert not edits.compare(*versions(old, new))


@pytest.mark.parametrize(
    ("old", "new", "line", "name"),
    [
        ("return 3", "return 33", 7, "outer.inner"),
        ("return inner", "return None", 5, "outer"),
        ("5", "55", 16, "Plain.area"),
    ],
)
def test_a_body_belongs_to_its_innermost_function(old, new, line, name):
    assert (edit(old, new).branches, edit(old, new).changes_names) == ([line], False)
    found = edits.compare(*versions(old, new))
    assert (found.structural, [function.name for function in found.functions]) == (False, [name])


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("LIMIT = 1", "LIMIT = 2", [2]),
        ("size = 4", "size = 5", [13]),
        ("b=2", "b=3", [5]),
        ("@property", "@staticmethod", [16]),
        ("return 6", "yield 6", [21]),
        ("def run", "def walk", [21]),
        ("def run", "async def run", [21]),
        ("(os.PathLike)", "", [20]),
        ("import os", "import os, sys", []),
        ("    size", "    def keys(self): pass\n    size", []),
    ],
)
def test_the_statements_that_differ(old, new, lines):
    found, parts = edit(old, new), statements.split(ast.parse(SOURCE))
    assert ([parts[index].node.lineno for index in found.removed], len(found.added)) == (lines, 1)


def test_docstrings_and_annotations_are_told_apart_from_values():
    found = [edit("Text.", "Other."), edit("(a, b=2)", "(a: int, b=2)"), edit("size = 4", "size: int = 4")]
    assert [(one.docstrings, one.annotations, one.removed) for one in found] == [
        ([2], [], []),
        ([], [2], []),
        ([], [4], []),
    ]


def test_sorting_imports_changes_no_name_unless_one_hides_another():
    def removed(first, second):
        return differences.compare(f"{first}\n{second}".encode(), f"{second}\n{first}".encode()).removed

    assert not removed("import a", "from b import c")
    assert removed("from a import c", "from b import c")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return 6", "break"),
        ("return 6", "return 6 is 6"),
        ("return 6", "return ("),
        ("import os", "# coding: latin-1\nimport os"),
    ],
)
def test_a_file_that_does_not_compile_as_before(old, new):
    assert edit(old, new).problem


def test_syntax_that_the_projects_python_lacks():
    change = ("return 6", "match self:\n            case 1: pass")
    assert [bool(edit(*change, version).problem) for version in ((3, 9), (3, 10))] == [True, False]


BRANCHES = """\
def f(n):
    if n < 0:
        raise ValueError
    elif n == 0:
        return limit
    for item in n:
        total: int = 1
    try:
        g()
    except KeyError:
        h()
    return 2
"""


@pytest.mark.parametrize(
    ("old", "new", "keys"),
    [
        ("n < 0", "n < 1", [1]),
        ("ValueError", "TypeError", [BRANCH + 3]),
        ("n == 0", "n == 1", [BRANCH + 4]),
        ("in n", "in [n]", [BRANCH + 6]),
        ("= 1", "= 1\n        fresh = 2", [BRANCH + 7]),
        ("total: int", "total: float", []),
        ("h()", "i()", [BRANCH + 11]),
        ("KeyError", "OSError", [BRANCH + 8]),
        ("return 2", "return 3", [BRANCH + 12]),
        ("return limit", "return limit\n    else:\n        g()", [BRANCH + 4]),
        ("h()", "limit = 1", [1, BRANCH + 11]),
        ("h()", "global other", [1, BRANCH + 11]),
    ],
)
def test_an_edit_reaches_the_branch_that_it_is_in(old, new, keys):
    assert differences.compare(*versions(old, new, BRANCHES)).branches == keys


@pytest.mark.parametrize("seed", range(30))
def test_no_change_to_a_name_goes_unnoticed(seed):
    rng = random.Random(seed)
    source = rng.choice(sorted(INJECT.glob("_*.py"))).read_bytes()
    tree = ast.parse(source)
    assert not differences.compare(source, ast.unparse(tree).encode())
    calls = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)]
    rng.choice(calls).id += "_changed"
    assert differences.compare(source, ast.unparse(tree).encode())
    assert edits.compare(source, ast.unparse(tree).encode())
