"""What an edit to a Python file changes."""

import ast
import random

import pytest

from gate.languages.python.added_names import enumerators, mentions
from gate.languages.python.edits import compare
from gate.languages.python.environment import INJECT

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


def edit(old, new, version=None):
    assert old in SOURCE
    return compare(SOURCE.encode(), SOURCE.replace(old, new, 1).encode(), version)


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


@pytest.mark.parametrize(
    ("old", "new", "line", "name"),
    [
        ("return 3", "return 33", 7, "outer.inner"),
        ("return inner", "return None", 5, "outer"),
        ("5", "55", 16, "Plain.area"),
    ],
)
def test_a_body_belongs_to_its_innermost_function(old, new, line, name):
    found = edit(old, new)
    assert (found.bodies, found.structural, [function.name for function in found.functions]) == ((line,), False, [name])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 1", "LIMIT = 2"),
        ("import os", "import os, sys"),
        ("size = 4", "size = 5"),
        ("b=2", "b=3"),
        ("Text.", "Other."),
        ("@property", "@staticmethod"),
        ("return 6", "yield 6"),
        ("def run", "def walk"),
        ("return 6", "break"),
        ("return 6", "return 6 is 6"),
        ("return 6", "return ("),
        ("LIMIT", "def __getattr__(name): pass\nLIMIT"),
        ("LIMIT", "@register\ndef new(): pass\nLIMIT"),
        ("LIMIT", "def new(a=UNDEFINED): pass\nLIMIT"),
        ("LIMIT", "def new(a: Undefined): pass\nLIMIT"),
        ("LIMIT", "def new():\n    '>>> 1'\nLIMIT"),
        ("import os", "# coding: latin-1\nimport os"),
        ("class Plain", "def outer(a, b=2): pass\nclass Plain"),
        ("    def run", "    def hook(self): pass\n    def run"),
        ("    size", "    def keys(self): pass\n    size"),
    ],
)
def test_what_loading_the_module_can_show(old, new):
    assert edit(old, new).structural


def test_syntax_that_the_projects_python_lacks():
    change = ("return 6", "match self:\n            case 1: pass")
    assert [edit(*change, version).structural for version in ((3, 9), (3, 10))] == [True, False]


def test_a_plain_new_function_is_only_a_name():
    for found in (
        edit("LIMIT", "def new(a: int = 1): pass\nLIMIT"),
        edit("    size", "    def new(self): pass\n    size"),
    ):
        assert (found.added[0].removeprefix("Plain."), found.structural, found.bodies) == ("new", False, ())
    assert mentions("Plain.new").search(b"class Visitor(Plain, ast.NodeVisitor): pass")


@pytest.mark.parametrize(
    ("code", "found"),
    [("do_it()", True), ("getattr(x, 'do_' + y)", True), ("f'{y}_it'", True), ("undo_it()", False), ("do_item", False)],
)
def test_code_that_could_come_to_a_name(code, found):
    assert bool(mentions("do_it").search(code.encode())) is found


def test_code_that_lists_attributes():
    assert enumerators(b"def a(): pass\ndef b(x):\n    return dir(x)") == [2]
    assert enumerators(b"NAMES = list(globals())") is None


@pytest.mark.parametrize("seed", range(30))
def test_no_change_to_a_value_goes_unnoticed(seed):
    rng = random.Random(seed)
    source = rng.choice(sorted(INJECT.glob("_*.py"))).read_bytes()
    tree = ast.parse(source)
    assert not compare(source, ast.unparse(tree).encode())
    rng.choice([node for node in ast.walk(tree) if isinstance(node, ast.Name)]).id += "_changed"
    assert compare(source, ast.unparse(tree).encode())


@pytest.mark.parametrize(
    ("annotation", "version", "structural"),
    [
        ("list[int]", (3, 9), False),
        ("dict[str, os] | None", (3, 10), False),
        ("int | None", (3, 9), True),
        ("'a' | None", (3, 10), True),
        ("os | None", (3, 10), True),
        ("os.Nothing", (3, 10), True),
        ("int[str]", (3, 10), True),
        ("list[Plain]", (3, 10), True),
    ],
)
def test_a_new_function_may_have_annotations_that_cannot_fail(annotation, version, structural):
    new = f"def new(a: {annotation}): pass\nLIMIT"
    assert edit("LIMIT", new, version).structural == structural
    lazy = "from __future__ import annotations\n" + SOURCE
    assert not compare(lazy.encode(), lazy.replace("LIMIT", new).encode(), version).structural


def test_a_name_may_be_put_together_without_an_underscore():
    sources = [b'getattr(self, "visit" + name)', b'f"visit{name}"', b'verb + "Item"', b'print("visit")']
    assert [bool(mentions("Plain.visitItem").search(source)) for source in sources] == [True, True, True, False]
