"""Selection by name, case by case. Each case is a module, a test of it, and an edit. One recording serves them all."""

import pytest
from harness import Project
from selection_rig import RecordedProject

pytestmark = pytest.mark.slow

LIBRARY = """\
import dataclasses, importlib
def size_of(thing):
    return getattr(thing, "size")
def setting(name):
    return importlib.import_module(name).RATE
def build(cls):
    return cls(**{f.name: build(f.type) for f in dataclasses.fields(cls) if dataclasses.is_dataclass(f.type)})
"""
BOX = "class Box:\n    'A box.'\n    size = 1\n    def get(self, n=1):\n        'Gets.'\n        return n\n"

# The edit breaks the test, although it changes no branch that the test takes.
BREAKS = {
    "derived-constant": ("A = 1\nB = A + 1\ndef b(): return B", "m.b() == 2", "A = 1", "A = 2"),
    "default": ("A = 1\ndef a(n=A): return n", "m.a() == 1", "A = 1", "A = 2"),
    "default-in-a-signature": ("A = 1\ndef a(n=A): pass", "'1' in str(inspect.signature(m.a))", "A = 1", "A = 2"),
    "computed-global": ("R_EU = 1\ndef rate(zone): return globals()['R_' + zone]", "m.rate('EU') == 1", "= 1", "= 2"),
    "computed-attribute-of-a-module": ("R_EU = 1", "getattr(m, 'R_' + 'eu'.upper()) == 1", "= 1", "= 2"),
    "module-from-sys-modules": ("A = 1", "sys.modules[m.__name__].A == 1", "= 1", "= 2"),
    "module-by-name": ("A = 1", "importlib.import_module(m.__name__).A == 1", "= 1", "= 2"),
    "module-read-by-a-library": ("RATE = 1", "outside.setting(m.__name__) == 1", "= 1", "= 2"),
    "eval": ("A = 1\ndef get(): return eval('A + 0')", "m.get() == 1", "= 1", "= 2"),
    "item-set-at-import": ("T = {}\nA = 1\nT['a'] = A", "m.T['a'] == 1", "= 1", "= 2"),
    "item-set-through-an-alias": ("T = {}\nU = T\nU['a'] = 1", "m.T['a'] == 1", "= 1", "= 2"),
    "extended-through-an-alias": ("T = []\nU = T\nU += [1]", "m.T == [1]", "[1]", "[2]"),
    "registry": ("ALL = []\ndef known(f):\n    ALL.append(f)\n    return f\n# here", "not m.ALL", "# here", "@known\ndef one(): pass"),
    "registered-class": ("ALL = []\ndef known(c):\n    ALL.append(c)\n    return c\n@known\n" + BOX, "m.ALL[0].size == 1", "size = 1", "size = 2"),
    "registry-of-subclasses": ("class A:\n    all = []\n    def __init_subclass__(cls): cls.all.append(cls)\n# here", "not m.A.all", "# here", "class B(A): pass"),
    "constructor-that-registers": ("class A:\n    all = []\n    def __init__(self): self.all.append(self)\n# here", "not m.A.all", "# here", "one = A()"),
    "subclasses": ("class A: pass\n# here", "not m.A.__subclasses__()", "# here", "class B(A): pass"),
    "result-of-a-function-at-import": ("def one(): return 1\nA = one()", "m.A == 1", "return 1", "return 2"),
    "cached-function": ("import functools\nA = 1\n@functools.cache\ndef get(): return A\nget()", "m.get() == 1", "= 1", "= 2"),
    "dataclass-default": ("import dataclasses\n@dataclasses.dataclass\nclass P:\n    x: int = 1", "repr(m.P()) == 'P(x=1)'", "= 1", "= 2"),
    "dataclass-annotation": ("import dataclasses\n@dataclasses.dataclass\nclass P:\n    x = 1", "repr(m.P()) == 'P()'", "x =", "x: int ="),
    "dataclass-by-the-project": ("import dataclasses\ndef record(c): return dataclasses.dataclass(c)\n@record\nclass P:\n    x: int = 1", "repr(m.P()) == 'P(x=1)'", "= 1", "= 2"),
    "enum-member": ("import enum\nclass Size(enum.Enum):\n    S = 1", "len(m.Size) == 1", "S = 1", "S = 1\n    M = 2"),
    "special-method": (BOX, "m.Box()", "size = 1", "def __len__(self): return 0"),
    "method-that-the-standard-library-calls": ("class A:\n    def __iter__(self): return iter([])\n    # here", "dict(m.A()) == {}", "# here", "def keys(self): return [1]"),
    "method-of-a-visitor": ("import ast\nclass V(ast.NodeVisitor):\n    pass", "m.V().visit(m.ast.Pass()) is None", "pass", "def visit_Pass(self, node): return 1"),
    "mixin-of-a-visitor": ("import ast\nclass M:\n    pass\nclass V(M, ast.NodeVisitor): pass", "m.V().visit(m.ast.Pass()) is None", "    pass", "    def visit_Pass(self, node): return 1"),
    "override": ("class A:\n    def f(self): return 1\nclass B(A):\n    pass", "m.B().f() == 1", "pass", "def f(self): return 2"),
    "abstract-method": ("import abc\nclass A(abc.ABC):\n    pass", "m.A()", "pass", "@abc.abstractmethod\n    def f(self): pass"),
    "lost-implementation": ("import abc\nclass A(abc.ABC):\n    @abc.abstractmethod\n    def f(self): pass\nclass B(A):\n    def f(self): return 1", "m.B()", "f(self): return", "g(self): return"),
    "member-of-a-shared-instance": (BOX + "ONE = Box()", "m.ONE.size == 1", "size = 1", "size = 2"),
    "member-from-a-member": (BOX + "    twice = size * 2", "m.Box.twice == 2", "size = 1", "size = 2"),
    "member-in-a-format": (BOX, "'{0.size}'.format(m.Box()) == '1'", "size = 1", "size = 2"),
    "member-read-by-a-library": (BOX, "outside.size_of(m.Box()) == 1", "size = 1", "size = 2"),
    "member-listed": (BOX, "'fresh'.upper() not in dir(m.Box)", "size = 1", "FRESH = 2"),
    "function-docstring": ("def f():\n    'Sells.'", "inspect.getdoc(m.f) == 'Sells.'", "Sells.", "Buys."),
    "docstring-through-a-table": ("def f():\n    'Sells.'\nT = [f]", "m.T[0].__doc__ == 'Sells.'", "Sells.", "Buys."),
    "docstring-at-import": ("def f():\n    'Sells.'\nHELP = f.__doc__", "m.HELP == 'Sells.'", "Sells.", "Buys."),
    "docstring-for-a-decorator": ("def command(f): return f.__doc__\n@command\ndef f():\n    'Sells.'", "m.f == 'Sells.'", "Sells.", "Buys."),
    "method-docstring": (BOX, "m.Box.get.__doc__ == 'Gets.'", "Gets.", "Puts."),
    "class-docstring": (BOX, "m.Box().__doc__ == 'A box.'", "A box.", "A bag."),
    "module-docstring": ("'Usage.'\ndef usage(): return __doc__", "m.usage() == 'Usage.'", "Usage.", "Other."),
    "annotation": ("def f(x: int): pass", "m.f.__annotations__['x'] is int", "int", "str"),
    "alias-in-an-annotation": ("T = int\ndef f(x: T): pass", "typing.get_type_hints(m.f)['x'] is int", "int", "str"),
    "annotation-that-dispatches": ("import functools\n@functools.singledispatch\ndef kind(x): return 0\n@kind.register\ndef _(x: int): return 1", "m.kind('a') == 0", "x: int", "x: str"),
    "postponed-annotations": ("# here\ndef f(x: int): pass", "m.f.__annotations__['x'] is int", "# here", "from __future__ import annotations"),
    "shadowed-builtin": ("# here\ndef big(): return max(1, 2)", "m.big() == 2", "# here", "from os.path import join as max"),
    "module-getattr": ("# here", "not hasattr(m, 'missing')", "# here", "def __getattr__(name): return 1"),
    "new-local": ("n = 1\ndef get(reset=False):\n    if reset:\n        pass\n    return n", "m.get() == 1", "pass", "n = 0"),
    "no-longer-a-generator": ("def f():\n    yield 1", "m.f()", "yield 1", "return 0"),
    "now-a-generator": ("def f(n):\n    if n:\n        pass", "m.f(0) is None", "pass", "yield"),
    "closure-made-at-import": ("def make(n):\n    return lambda: n\nA = 1\nget = make(A)", "m.get() == 1", "A = 1", "A = 2"),
    "fallback-import": ("try:\n    from os import sep\nexcept ImportError:\n    sep = None", "m.sep", "import sep", "import nothing as sep"),
    "subparser-bound-to-a-name": ("import argparse\nP = argparse.ArgumentParser(exit_on_error=False)\nS = P.add_subparsers(dest='c')\nrun = S.add_parser('run')", "m.P.parse_args(['run']).c == 'run'", "'run')", "'go')"),
    "subcommand-decorator": ("import argparse\nP = argparse.ArgumentParser(exit_on_error=False)\nS = P.add_subparsers()\ndef command(default):\n    def add(f):\n        p = S.add_parser(f.__name__)\n        p.add_argument('-n', default=default)\n        return f\n    return add\n@command(1)\ndef run(args): pass", "m.P.parse_args(['run']).n == 1", "command(1)", "command(2)"),
    "registry-by-insort": ("import bisect\nALL = []\ndef known(f):\n    bisect.insort(ALL, f.__name__)\n    return f\n# here", "not m.ALL", "# here", "@known\ndef one(): pass"),
    "operator-statement": ("class T:\n    def __init__(self): self.after = []\n    def __rshift__(self, other): self.after.append(other)\na = T()\nb = T()\na >> b", "m.a.after == [m.b]", "a >> b", "b >> a"),
    "generic-argument": ("import typing\nT = typing.TypeVar('T')\nclass User:\n    table = 'users'\nclass Repo(typing.Generic[T]):\n    def table(self): return typing.get_args(self.__orig_bases__[0])[0].table\nclass Users(Repo[User]): pass", "m.Users().table() == 'users'", "'users'", "'people'"),
    "nested-record-for-a-library": ("import dataclasses\n@dataclasses.dataclass\nclass Inner:\n    x: int = 1\n@dataclasses.dataclass\nclass Mid:\n    inner: Inner\n@dataclasses.dataclass\nclass Outer:\n    mid: Mid\n", "outside.build(m.Outer).mid.inner.x == 1", "= 1", "= 2"),
    "record-for-a-library-through-a-helper": ("import dataclasses\n@dataclasses.dataclass\nclass Inner:\n    x: int = 1\n@dataclasses.dataclass\nclass Mid:\n    inner: Inner\n@dataclasses.dataclass\nclass Outer:\n    mid: Mid\nimport outside\ndef load(cls): return outside.build(cls)", "m.load(m.Mid).inner.x == 1", "= 1", "= 2"),
    "new-annotated-member": ("class A:\n    x: int\n    def keys_(self): return list(self.__annotations__)", "m.A().keys_() == ['x']", "x: int", "x: int\n    y: int"),
    "new-member-in-type-hints": ("class A:\n    x: int", "list(typing.get_type_hints(m.A)) == ['x']", "x: int", "x: int\n    y: int"),
    "method-annotation-through-a-table": ("class A:\n    def f(self, n: int): pass\nT = {'go': A().f}", "'int' in str(inspect.signature(m.T['go']))", "int", "str"),
    "item-of-a-shallow-copy": ("BASE = {'db': {'port': 1}}\nDEV = dict(BASE)\n# here", "m.BASE['db']['port'] == 1", "# here", "DEV['db']['port'] = 2"),
    "item-of-an-inherited-table": ("class A:\n    table = {}\nclass B(A): pass\n# here", "not m.A.table", "# here", "B.table['x'] = 1"),
    "conditional-subclass-registers": ("import sys\nclass A:\n    all = []\n    def __init_subclass__(cls): cls.all.append(cls)\n# here", "not m.A.all", "# here", "if sys.platform:\n    class B(A): pass"),
    "conditional-subclass": ("import sys\nclass A: pass\n# here", "not m.A.__subclasses__()", "# here", "if sys.platform:\n    class B(A): pass"),
    "conditional-dispatch": ("import functools, sys\n@functools.singledispatch\ndef kind(x): return 0\n# here", "m.kind(1) == 0", "# here", "if sys.platform:\n    @kind.register\n    def _(x: int): return 1"),
    "mangled-name": ("class A:\n    __n = 1", "m.A._A__n == 1", "= 1", "= 2"),
    "order-of-methods": ("class A:\n    def a(self): pass\n    def b(self): pass\n", "[n for n in vars(m.A) if len(n) == 1] == ['a', 'b']", "    def a(self): pass\n    def b(self): pass", "    def b(self): pass\n    def a(self): pass"),
    "member-read-at-import-from-a-registry": ("class A:\n    all = []\n    def __init_subclass__(cls): cls.all.append(cls)\nclass B(A):\n    key = 'b'\nBY = {c.key: c for c in A.all}", "'b' in m.BY", "'b'", "'c'"),
    "subclasses-uncalled": ("class A: pass\n# here", "not list(map(type.__subclasses__, [m.A]))[0]", "# here", "class B(A): pass"),
    "stdlib-setting-in-a-function": ("import logging\ndef level(n, name):\n    logging.addLevelName(n, name)\n    return n\nTRACE = level(5, 'TRACE')\ndef show(n): return logging.getLevelName(n)", "m.show(5) == 'TRACE'", "'TRACE'", "'FINE'"),
    "format-with-an-index": (BOX, "'{0[0].size}'.format([m.Box()]) == '1'", "size = 1", "size = 2"),
    "hook-alias": ("ALL = []\nhook = ALL.append\n# here", "not m.ALL", "# here", "@hook\ndef one(): pass"),
    "postponed-for-a-local-class": ("# here\ndef make():\n    import typing\n    class A: pass\n    class B:\n        a: A\n    return typing.get_type_hints(B)", "m.make()", "# here", "from __future__ import annotations"),
    "no-longer-postponed": ("from __future__ import annotations\nimport typing\nif typing.TYPE_CHECKING:\n    from os import PathLike\ndef f() -> int:\n    def key(p: PathLike): return 1\n    return key(0)", "m.f() == 1", "from __future__ import annotations\n", ""),
    "cache-size": ("import functools\nN = 1\n@functools.lru_cache(maxsize=N)\ndef f(): pass", "m.f.cache_info().maxsize == 1", "N = 1", "N = 2"),
    "parser-option-bound": ("import configparser\nC = configparser.ConfigParser()\ndef load():\n    C.read_dict({'a': {'n': '1'}})\n    return True\nLOADED = load()", "m.C['a']['n'] == '1'", "'1'", "'2'"),
    "alias-of-a-nested-class": ("class O:\n    class I:\n        n = 1\nclass S(O.I): pass", "m.S.n == 1", "n = 1", "n = 2"),
    "shared-through-a-call": ("BASE = {'a': 1}\ndef more(d, **k):\n    d |= k\n    return d\n# here", "m.BASE == {'a': 1}", "# here", "DEV = more(BASE, b=2)"),
    "extended-parameter": ("BASE = [1]\ndef more(items):\n    items += [2]\n    return items\n# here", "m.BASE == [1]", "# here", "DEV = more(BASE)"),
    "fresh-holds-shared": ("BASE = {'a': [1]}\ndef more():\n    d = dict(BASE)\n    d['a'] += [2]\n    return d\n# here", "m.BASE == {'a': [1]}", "# here", "DEV = more()"),
}  # fmt: skip

# The test uses the module, and cannot notice the edit.
HARMLESS = {
    "other-constant": ("A = 1\nB = 2", "m.A == 1", "B = 2", "B = 3"),
    "constant-of-another-branch": ("A = 1\ndef f(n):\n    if n:\n        return A", "m.f(0) is None", "A = 1", "A = 2"),
    "other-member": (BOX, "m.Box().get() == 1", "size = 1", "size = 2"),
    "same-member-of-another-class": (BOX + "class Bag:\n    size = 5", "m.Box.size == 1", "size = 5", "size = 6"),
    "new-method": (BOX, "m.Box().get() == 1", "size = 1", "size = 1\n    def put(self): pass"),
    "new-method-of-a-dataclass": ("import dataclasses\n@dataclasses.dataclass\nclass P:\n    x: int = 1", "m.P().x", "= 1", "= 1\n    def put(self): pass"),
    "docstring": (BOX, "m.Box().get() == 1", "Gets.", "Puts."),
    "docstring-of-a-function-that-is-only-called": ("def f():\n    'Sells.'", "m.f() is None and int.__doc__", "Sells.", "Buys."),
    "annotation": (BOX, "m.Box().get() == 1", "n=1", "n: int = 1"),
    "class-in-an-annotation": (BOX + "def f(box: Box = None): pass", "m.f() is None", "size = 1", "__slots__ = ()"),
    "new-instance": (BOX + "# here", "m.Box().get() == 1", "# here", "ONE = Box()"),
    "new-import": (BOX + "# here", "m.Box().get() == 1", "# here", "import operator"),
    "import-for-type-checkers": ("import typing\nif typing.TYPE_CHECKING:\n    import os\nA = 1", "m.A", "import os", "import nothing"),
    "main-block": ("A = 1\nif __name__ == '__main__':\n    print(1)", "m.A", "print(1)", "print(2)"),
    "signature-of-another-method": (BOX + "    def other(self): pass", "m.Box().other() is None", "n=1", "n=1, k=2"),
    "other-cached-function": ("import functools\ndef one(): return 1\n@functools.cache\ndef f(): return one()\nA = 1", "m.A", "return 1", "return 2"),
}  # fmt: skip


def module_of(case):
    return "case_" + case.replace("-", "_")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, quick_rules):
    project = Project(tmp_path_factory.mktemp("cases").resolve(), quick_rules)
    files = {".gitignore": ".venv/\n"}
    for case, (source, assertion, _, _) in (
        BREAKS | {f"harmless-{name}": case for name, case in HARMLESS.items()}
    ).items():
        name = module_of(case)
        files[f"{name}.py"] = source + "\n"
        header = f"import importlib, inspect, sys, typing\nimport outside\nimport {name} as m\n"
        files[f"test_{name}.py"] = f"{header}def test():\n    assert {assertion}\n"
    files["test_uses_the_cache.py"] = "import case_harmless_other_cached_function as m\ndef test():\n    m.f()\n"
    project.venv(outside_dot_py=LIBRARY)
    found = RecordedProject(project, files)
    found.folder.mkdir()
    (found.folder / "outside.py").write_text(LIBRARY)
    return found


@pytest.mark.parametrize("case", BREAKS)
def test_a_test_that_the_edit_breaks_is_selected(recorded, case):
    name = module_of(case)
    changes = recorded.edited(f"{name}.py", *BREAKS[case][2:])
    assert recorded.truth(changes, only=f"test_{name}.py") == ({f"test_{name}.py::test"}, set())
    assert f"test_{name}.py::test" in recorded.selected(recorded.reach(changes))


@pytest.mark.parametrize("case", HARMLESS)
def test_a_test_that_cannot_notice_the_edit_is_left_out(recorded, case):
    name = module_of(f"harmless-{case}")
    reach = recorded.reach(recorded.edited(f"{name}.py", *HARMLESS[case][2:]))
    assert f"test_{name}.py::test" not in recorded.selected(reach)
