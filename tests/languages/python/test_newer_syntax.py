"""Source that is newer than gate's interpreter gets a faithful tree, and source that is broken gets none."""

import ast
import random
import sys

import pytest

from gate.languages.python.graph.facts import compiler_warnings, parse
from gate.languages.python.newer_syntax import lowering

# Each with the oldest Python that has it, and the names that it mentions.
FORMS = [
    ("type A = b", 12, "A b"),
    ("if a: type A[T: b, *U, **P] = c[T]", 12, "A T a b c"),
    ("def f[T: (a, b)](x: c) -> d: pass", 12, "a b c d"),
    ("@a\nasync def f[\n    T,  # größe\n\n    U: b,\n](): c", 12, "a b c"),
    ("class C[T: a](b, metaclass=c): d", 12, "Generic a b c d"),
    ("class C[T = a, *U = *b]: pass", 13, "Generic a b"),
    ('f"{a["k"]!r:>{b}} {{" "c"', 12, "a b"),
    ('f"{"\\n".join(a)}"', 12, "a"),
    ("f'{\n    a  # a quote: '\n    + f'{b = }'\n}'", 12, "a b"),
    ("t'{a!s:{b}}' rt'\\{c}'", 14, "a b c"),
    ("try: a\nexcept b, c.d: e", 14, "a b c e"),
    ("try: a\nexcept* b, c: d", 14, "a b c d"),
]


@pytest.mark.parametrize(("source", "minor", "names"), FORMS)
def test_a_newer_form_keeps_its_names_and_its_lines(source, minor, names):
    tree, needs = lowering.lower(f"# é\n{source}\nlast = 1\n".encode())
    mentioned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    assert mentioned == {*names.split(), "last"}
    last_line = source.count("\n") + 2
    assert (tree.body[0].end_lineno, tree.body[1].lineno) == (last_line, last_line + 1)
    assert needs == (3, minor) or sys.version_info >= (3, minor)
    assert ast.dump(lowering.lower(lowering.unparse(tree).encode()).tree) == ast.dump(tree)
    assert ast.unparse(tree)


@pytest.mark.parametrize(("source", "minor"), [form[:2] for form in FORMS if not form[0].startswith("f")])
def test_a_form_is_broken_for_a_python_that_lacks_it(source, minor):
    parse(source.encode(), (3, minor))
    with pytest.raises(SyntaxError):
        parse(source.encode(), (3, minor - 1))


@pytest.mark.parametrize(
    "source",
    [
        "def f[](): pass",
        "def f[T, T](): pass",
        "def f[T = a, U](): pass",
        "def f[*T: a](): pass",
        "def f[T](x: (y := 1)): pass",
        "def f[T",
        "type A = (yield)",
        "type A = b = c",
        "type A = b, c",
        "type A.b = c",
        "type A = b\nreturn",
        "type A = b\nx = (",
        "t'{}'",
        "t'{a!z}'",
        "t'{a'",
        "t'}'",
        "t'a' 'b'",
        "a t'b'",
        "try: a\nexcept b, c as d: pass",
        "print 'a'",
    ],
)
def test_broken_source_stays_broken(source):
    with pytest.raises(SyntaxError):
        compiler_warnings(source.encode())


def test_different_meanings_get_different_trees():
    sources = [
        *("A = b", "type A = b", "type A[T] = b", "type A[*T] = b", "type A[T: c] = b", "type A[T = c] = b"),
        *("def f(): pass", "def f[T](): pass", "def f[U](): pass", "def f[T]() -> None: pass"),
        *("class C: pass", "class C[T]: pass", "class C(Generic[T]): pass"),
        *("f'{a}'", "t'{a}'", "t'{ a}'", "t'{a!r}'", "t'{a=}'", "t'{a:}'", "t''", "('<t-string>',)"),
    ]
    assert len({ast.dump(parse(source.encode())) for source in sources}) == len(sources)


def test_a_lowered_f_string_is_what_the_parser_makes_of_its_older_spelling():
    generator = random.Random(1)
    pieces = ["a", "é", " ", "{{", "}}", "\\n", "\\N{COMMA}", "{b}", "{b!r}", "{b != c}", "{b:>{c}}", "{b=}", "{b:=5}"]
    for _ in range(200):
        text = "".join(generator.choices(pieces, k=4))
        newer, older = (f'f"{text}{{d[{key}]}}"'.encode() for key in ('"k"', "'k'"))
        assert ast.dump(parse(newer)) == ast.dump(ast.parse(older))


def test_a_file_with_newer_syntax_does_not_widen_the_radius(memory_project):
    memory_project.library({"lib/words.py": "type Text = str\ndef title[T](text: T): return t'{text}'\n"})
    radius = memory_project.edit("lib/words.py", "{text}", "{text!s}").plan().radius
    assert (radius.tests, radius.degraded) == (("tests/test_words.py",), False)
