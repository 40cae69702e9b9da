"""Selection by name, in cases that need several files, or pytest's own way of finding tests and fixtures."""

from harness import cells

# Each is a package's files, and an edit to one of them that breaks `test_a` in `test_it.py` and no other test.
CASES = {
    "fixture-new-in-a-class": ({"conftest.py": "import pytest\n@pytest.fixture\ndef rate(): return 1\n", "test_it.py": "import pytest\nclass TestA:\n    # here\n    def test_a(self, rate): assert rate == 1\n    def test_b(self): pass\n"}, "test_it.py", "# here", "@pytest.fixture\n    def rate(self): return 2"),
    "fixture-new-in-a-base-class": ({"conftest.py": "import pytest\n@pytest.fixture\ndef rate(): return 1\n", "base.py": "import pytest\nclass Base:\n    pass\n", "test_it.py": "from .base import Base\nclass TestA(Base):\n    def test_0(self): pass\n    def test_a(self, rate): assert rate == 1\n"}, "base.py", "pass", "@pytest.fixture\n    def rate(self): return 2"),
    "test-overridden": ({"test_it.py": "class Base:\n    def test_0(self): pass\n    def test_a(self): pass\nclass TestA(Base):\n    n = 1\n"}, "test_it.py", "n = 1", "n = 1\n    def test_a(self): assert False"),
    "request-module": ({"conftest.py": "import pytest\n@pytest.fixture\ndef server(request): return getattr(request.module, 'SERVER', 'x')\n", "test_it.py": "SERVER = 'a'\ndef test_0(): pass\ndef test_a(server): assert server == 'a'\n"}, "test_it.py", "SERVER = 'a'", "SERVER = 'b'"),
    "request-module-imported": ({"m.py": "SERVER = 'a'\n", "conftest.py": "import pytest\n@pytest.fixture\ndef server(request): return request.module.SERVER\n", "test_it.py": "from .m import SERVER\ndef test_0(): pass\ndef test_a(server): assert server == 'a'\n"}, "m.py", "'a'", "'b'"),
    "scenarios": ({"conftest.py": "def pytest_generate_tests(metafunc):\n    if 'n' in metafunc.fixturenames:\n        metafunc.parametrize('n', metafunc.cls.scenarios, ids=['one'])\n", "test_it.py": "def test_0(): pass\nclass TestA:\n    scenarios = [1]\n    def test_a(self, n): assert n == 1\n"}, "test_it.py", "[1]", "[2]"),
    "imports-sorted": ({"reg.py": "ALL = []\n", "a.py": "from .reg import ALL\nALL.append('a')\n", "b.py": "from .reg import ALL\nALL.append('b')\n", "m.py": "from .reg import ALL\nfrom . import b, a\ndef first(): return ALL[0]\n", "test_it.py": "from . import m\ndef test_0(): pass\ndef test_a(): assert m.first() == 'b'\n"}, "m.py", "b, a", "a, b"),
    "import-hoisted": ({"s.py": "import os\nMODE = os.environ.get('REVIEW_MODE', 'live')\n", "conftest.py": "import os\nos.environ['REVIEW_MODE'] = 'test'\nfrom . import s\n", "test_it.py": "from . import s\ndef test_0(): pass\ndef test_a(): assert s.MODE == 'test'\n"}, "conftest.py", "os.environ['REVIEW_MODE'] = 'test'\nfrom . import s", "from . import s\nos.environ['REVIEW_MODE'] = 'test'"),
    "import-hoisted-in-a-module": ({"cfg.py": "OPTS = {}\n", "s.py": "from .cfg import OPTS\nMODE = OPTS.get('k', 'live')\n", "m.py": "from . import cfg\ncfg.OPTS['k'] = 'test'\nfrom .s import MODE\n", "test_it.py": "from . import m\ndef test_0(): pass\ndef test_a(): assert m.MODE == 'test'\n"}, "m.py", "cfg.OPTS['k'] = 'test'\nfrom .s import MODE", "from .s import MODE\ncfg.OPTS['k'] = 'test'"),
    "global-lazy-import": ({"heavy.py": "RATE = 1\n", "m.py": "heavy = None\ndef load():\n    global heavy\n    from . import heavy\ndef rate():\n    load()\n    return heavy.RATE\n", "test_it.py": "from . import m\ndef test_0(): m.load()\ndef test_a(): assert m.rate() == 1\n"}, "heavy.py", "1", "2"),
    "loaded-by-path-too": ({"tool.py": "RATE = 1\ndef f(): pass\n", "test_0.py": "from . import tool\ndef test_0(): tool.f()\n", "test_it.py": "import importlib.util, pathlib\nspec = importlib.util.spec_from_file_location('x', pathlib.Path(__file__).parent / 'tool.py')\nx = importlib.util.module_from_spec(spec)\nspec.loader.exec_module(x)\ndef test_a(): assert x.RATE == 1\n"}, "tool.py", "1", "2"),
    "removed-import-another-loads-later": ({"reg.py": "ALL = []\n", "p.py": "from .reg import ALL\nALL.append(1)\n", "late.py": "from . import p\n", "m.py": "from .reg import ALL\nfrom . import p\n", "test_it.py": "from .m import ALL\ndef test_0(): pass\ndef test_a(): assert ALL\ndef test_b():\n    from . import late\n"}, "m.py", "from . import p\n", ""),
    "function-at-import-starts-to-configure": ({"m.py": "import argparse\nP = argparse.ArgumentParser()\ndef common(p):\n    g = p.add_argument_group('g')\n    g.add_argument('-n', default=1)\n    return g\nG = common(P)\n", "test_it.py": "from . import m\ndef test_0(): pass\ndef test_a(): assert m.P.parse_args([]).n == 1\n"}, "m.py", "default=1", "default=2"),
    "member-on-a-lasting-object": ({"m.py": "class A:\n    size = 1\nclass Ctx: pass\nCTX = Ctx()\ndef boot(): CTX.a = A()\n", "conftest.py": "import pytest\nfrom . import m\n@pytest.fixture(scope='session')\ndef booted(): m.boot()\n", "test_it.py": "from . import m\ndef test_0(booted): pass\ndef test_a(): assert m.CTX.a.size == 1\n"}, "m.py", "size = 1", "size = 2"),
    "test-added-to-a-base": ({"base.py": "class Base:\n    def test_0(self): pass\n", "test_it.py": "from .base import Base\nclass TestA:\n    class TestInner(Base): pass\n", "test_0.py": "from .base import Base\ndef test_0(): pass\n"}, "base.py", "pass\n", "pass\n    def test_a(self): assert False\n"),
    "test-added-to-an-imported-class": ({"base.py": "class TestBase:\n    def test_0(self): pass\n", "test_it.py": "from .base import TestBase\n", "test_0.py": "from . import base\ndef test_0(): pass\n"}, "base.py", "pass\n", "pass\n    def test_a(self): assert False\n"),
    "subclass-module-imported": ({"base.py": "class Base: pass\ndef names(): return [c.__name__ for c in Base.__subclasses__()]\n", "a.py": "from .base import Base\nclass A(Base): pass\n", "b.py": "from .base import Base\nclass B(Base): pass\n", "m.py": "from .base import names\nfrom . import a\n", "test_it.py": "from . import m\ndef test_0(): pass\ndef test_a(): assert m.names() == ['A']\n"}, "m.py", "import a", "import a, b"),
    "subclass-module-dropped": ({"base.py": "class Base: pass\ndef names(): return [c.__name__ for c in Base.__subclasses__()]\n", "a.py": "from .base import Base\nclass A(Base): pass\n", "b.py": "from .base import Base\nclass B(Base): pass\n", "m.py": "from .base import names\nfrom . import a, b\n", "test_it.py": "from . import m\ndef test_0(): pass\ndef test_a(): assert m.names() == ['A', 'B']\n"}, "m.py", "import a, b", "import a"),
    "conditional-autouse": ({"conftest.py": "import sys, pytest\n# here\n", "test_it.py": "def test_0(): pass\ndef test_a(): pass\n"}, "conftest.py", "# here", "if sys.platform:\n    @pytest.fixture(autouse=True)\n    def clean(): raise OSError"),
    "postponed-in-a-test-file": ({"test_it.py": "import typing\ndef test_0(): pass\ndef test_a():\n    def f(x: int): pass\n    assert f.__annotations__['x'] is int\n"}, "test_it.py", "import typing", "from __future__ import annotations\nimport typing"),
    "plain-member-hides-a-test": ({"test_it.py": "class Base:\n    def test_0(self): pass\n    def test_a(self): pass\nclass Mixin:\n    pass\nclass TestA(Mixin, Base): pass\n"}, "test_it.py", "class Mixin:\n    pass", "class Mixin:\n    def test_a(self): assert False"),
    "duplicate-test-method": ({"test_it.py": "class TestA:\n    def test_0(self): pass\n    def test_a(self): pass\n    # here\n"}, "test_it.py", "# here", "def test_a(self, tmp_path): assert False"),
    "module-in-a-class": ({"k.py": "RATE = 1\n", "m.py": "class A:\n    from . import k\n", "test_it.py": "from . import m\ndef test_0(): pass\ndef test_a(): assert m.A.k.RATE == 1\n"}, "k.py", "1", "2"),
}  # fmt: skip


def test_every_broken_test_is_found(project):
    packages = {name.replace("-", "_"): case for name, case in CASES.items()}
    files = {"pytest.ini": ""}
    for package, (sources, *_) in packages.items():
        files |= {f"{package}/{path}": text for path, text in {"__init__.py": "", **sources}.items()}
    project.start(files).check("--all", exits=0)
    for package, (_, path, old, new) in packages.items():
        project.edit(f"{package}/{path}", old, new)
        (command,) = project.plan().commands
        left_out = command.focus.unaffected
        assert f"{package}/test_it.py" in command.focus.files, package
        assert not [test for test in left_out.tests if test.startswith(f"{package}/") and "::test_a" in test], package
        project.git("add", "-A")
        project.git("stash")
    for package, (_, path, old, new) in packages.items():
        project.edit(f"{package}/{path}", old, new)
    broken = [test for tests in cells(project.check("--only", "test", exits=1)).values() for test in tests]
    assert {test.partition("/")[0] for test in broken if "::test_a" in test} == set(packages)
