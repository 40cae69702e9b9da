"""What a trace records, read from the ledger. A comment in a sample names its line, so that a test can refer to it."""

import ast
import random
import re
import sqlite3
from contextlib import closing
from textwrap import indent

import pytest
from harness import PYTHON, Project, content_of

from gate.ledger.traces import Traces
from gate.model.trace import BRANCH, BY_NAME, KEEPING, LASTING, LOADING, MODULE, OPENED, outlives_tests

pytestmark = pytest.mark.slow

SAMPLE = {
    "lib/__init__.py": "",
    "lib/branches.py": """
        def sign(n):  # sign
            if n > 0:
                return 1  # positive
            elif n < 0:  # not_positive
                n = -1  # negative
            else:
                n = 0  # zero
            n += 0  # after_if
            return n

        def parse(texts):
            for text in texts:
                try:  # loop
                    int(text)  # attempt
                except ValueError:
                    break  # handler
                else:
                    pass  # success
                finally:
                    text = None  # cleanup
            else:
                return True  # exhausted
            return False  # after_loop

        def outer():
            class Inner:
                if True:
                    size = 1
                def method(self):
                    with memoryview(b""):
                        self.size = 2  # in_method
            Inner().method()

        def steps(go):
            if go:
                yield 1  # suspended
                yield 2

        def in_a_child(n):
            if n:
                return 1  # child

        if True:
            STEPS = steps(True)
    """,
    "lib/work.py": """
        def double(n):  # double
            if n > 5:
                return n + n  # large
            return n * 2  # small
        def before_failing(): return 1  # before_failing
        def after_failing(): return 1  # after_failing
        def lazily(): return 1  # lazily
        def for_cache(n):  # for_cache
            if n:
                return 1  # for_cache_branch
        def for_global(): return 1  # for_global
        def for_lambda(): return 1  # for_lambda
        def for_memo(): return 1  # for_memo
        def for_late_memo(): return 1  # for_late_memo
        def after_cache(): return 1  # after_cache
    """,
    "lib/loading.py": """
        from lib import work, kept
        A = work.double(1)  # first
        class B:  # second
            size = work.double(2)
        from lib import inner  # importer
        try:  # guarded
            import lib.failing
        except ImportError:
            work.after_failing()
        TEXT = open("lib/data.txt").read()  # reads
        C = kept.memo(work.for_memo)  # fills
        D = kept.memo(work.for_memo)  # reuses
    """,
    "lib/inner.py": "from lib import work\nC = work.double(9)  # inner",
    "lib/failing.py": "from lib import work\nwork.before_failing()  # failing\nraise ImportError",
    "lib/lazy.py": "from lib import work\nN = work.lazily()  # lazy",
    "lib/for_a_cache.py": "",
    "lib/plugin.py": "",
    "lib/settings.py": "",
    "lib/patched.py": "N = 1",
    "lib/data.txt": "1",
    "lib/kept.py": """
        import functools
        from lib import work

        @functools.cache
        def cached():  # cached
            import lib.for_a_cache
            return work.for_cache(1) + set_global()

        def set_global():  # set_global
            global VALUE
            VALUE = work.for_global()
            return VALUE

        anonymous = functools.cache(lambda: work.for_lambda())
        KEPT = {}

        def memo(make):
            if make not in KEPT:
                KEPT[make] = make()  # filling
            return KEPT[make]
    """,
    "tests/__init__.py": "",
    "tests/test_all.py": """
        import importlib, os, subprocess, sys, unittest
        from unittest import mock
        from lib import branches, kept, work
        from lib import loading  # test_import

        class Test(unittest.TestCase):
            def test_positive(self): assert branches.sign(5) == 1
            def test_negative(self): assert branches.sign(-5) == -1
            def test_numbers(self): assert branches.parse("12")
            def test_words(self): assert not branches.parse("a")
            def test_nested(self): branches.outer()
            def test_step_1(self): next(branches.STEPS)
            def test_step_2(self): next(branches.STEPS)
            def test_spawn(self):
                code = "import os; from lib.branches import in_a_child; in_a_child(1); os._exit(0)"
                subprocess.run([sys.executable, "-c", code], check=True)
            def test_fork(self):
                if not os.fork():
                    os._exit(0)  # forked
                os.wait()
            def test_lazy(self): import lib.lazy
            def test_cache(self): work.for_cache(0); kept.cached(); kept.anonymous(); work.after_cache()
            def test_memo_1(self): kept.memo(work.for_late_memo)
            def test_memo_2(self): kept.memo(work.for_late_memo)
            def test_name_1(self): importlib.import_module("lib.plugin")
            def test_name_2(self): importlib.import_module(".plugin", "lib")
            def test_mock(self):
                with mock.patch("lib.patched.N", 2): pass
            def test_library(self):
                space = {}
                exec(compile("import importlib; importlib.import_module('lib.settings')", "/a/library.py", "exec"), space)
    """,
}
RUNNERS = {
    "pytest": {"pytest.ini": ""},
    "unittest": {"Makefile": "test:\n\tpython -m unittest\n"},
}


class Recorded:
    def __init__(self, project, files):
        report = project.start(files).check("--all", "--only", "test", exits=0)
        assert report["findings"] == []
        self.command = report["plan"]["commands"][0]
        with closing(sqlite3.connect(project.root / ".gate/ledger.db")) as db:
            ((uid,),) = db.execute("SELECT uid FROM recordings")
        with closing(Traces(project.root / ".gate")) as traces:
            self.trace = traces.named(uid).trace
            self.trace.touches = dict(self.trace.touches)
        self.places = {
            match[1]: (path, number)
            for path, text in files.items()
            for number, line in enumerate(content_of(text).decode().splitlines(), 1)
            if (match := re.search(r"# (\w+)$", line))
        }

    def branch(self, name):
        path, line = self.places[name]
        return path, BRANCH + line

    def scope(self, prefix, name):
        return "{}{}:{}".format(prefix, *self.places[name])

    def tests(self, place):
        path, line = self.places.get(place, place)
        return {self.trace.tests[number].rpartition("::test_")[2] for number in self.trace.users(path, [line])[0]}

    def outliving(self, place):
        path, line = self.places.get(place, place)
        return set(filter(outlives_tests, self.trace.touches[path][line].scopes))


@pytest.fixture(scope="module", params=RUNNERS)
def recorded(request, tmp_path_factory, quick_rules):
    found = Recorded(Project(tmp_path_factory.mktemp("sample").resolve(), quick_rules), SAMPLE | RUNNERS[request.param])
    assert request.param in str(found.command)
    return found


def test_a_branch_has_the_tests_that_reached_it(recorded):
    expected = {
        "positive": {"positive"},
        "not_positive": {"negative"},
        "negative": {"negative"},
        "after_if": {"negative"},
        "loop": {"numbers", "words"},
        "attempt": {"numbers", "words"},
        "handler": {"words"},
        "success": {"numbers"},
        "cleanup": {"numbers", "words"},
        "exhausted": {"numbers"},
        "after_loop": {"words"},
        "in_method": {"nested"},
        "suspended": {"step_1", "step_2"},
        "child": {"spawn"},
    }
    path = "lib/branches.py"
    found = {line: recorded.tests((path, line)) for line in recorded.trace.touches[path] if line > BRANCH}
    assert found == {recorded.branch(name)[1]: tests for name, tests in expected.items()}
    assert recorded.tests("sign") == {"positive", "negative"}
    assert recorded.tests(recorded.branch("forked")) == {"fork"}


def test_work_during_an_import_belongs_to_the_innermost_top_level_statement(recorded):
    def loading(*names):
        return {recorded.scope(LOADING, name) for name in names}

    assert recorded.outliving("double") == loading("first", "second", "inner")
    assert recorded.outliving(recorded.branch("small")) == loading("first", "second")
    assert recorded.outliving(recorded.branch("large")) == loading("inner")
    assert recorded.outliving("before_failing") == loading("failing")
    assert recorded.outliving("after_failing") == loading("guarded")
    assert recorded.outliving(("lib/data.txt", OPENED)) == loading("reads")
    assert (recorded.outliving("lazily"), recorded.tests("lazily")) == (loading("lazy"), {"lazy"})


def test_a_module_carries_what_caused_its_import(recorded):
    def cause(path):
        return recorded.outliving((path, MODULE)), recorded.tests((path, MODULE))

    assert cause("lib/inner.py") == ({recorded.scope(LOADING, "importer")}, set())
    assert cause("lib/loading.py") == ({recorded.scope(LOADING, "test_import")}, set())
    assert cause("tests/test_all.py") == ({LASTING}, set())
    assert cause("lib/lazy.py") == (set(), {"lazy"})
    assert cause("lib/for_a_cache.py") == ({recorded.scope(KEEPING, "cached")}, {"cache"})


def test_a_memo_passes_on_the_statements_that_used_it_but_not_to_later_work(recorded):
    assert recorded.outliving("for_memo") == {recorded.scope(LOADING, name) for name in ("fills", "reuses")}
    assert (recorded.outliving("for_late_memo"), recorded.tests("for_late_memo")) == (set(), {"memo_1", "memo_2"})
    assert recorded.tests(recorded.branch("filling")) == {"memo_1", "memo_2"}


def test_work_for_a_cache_names_each_function_that_may_keep_it(recorded):
    cached, set_global = (recorded.scope(KEEPING, name) for name in ("cached", "set_global"))
    for place in ("cached", "for_cache", recorded.branch("for_cache_branch")):
        assert (recorded.outliving(place), recorded.tests(place)) == ({cached}, {"cache"})
    assert recorded.outliving("set_global") == recorded.outliving("for_global") == {cached, set_global}
    assert recorded.outliving("for_lambda") == {LASTING}
    assert recorded.outliving("after_cache") == set()


def test_modules_that_are_asked_for_by_name(recorded):
    plugin = ("lib/plugin.py", BY_NAME)
    assert (recorded.tests(plugin), recorded.outliving(plugin)) == ({"name_1", "name_2"}, set())
    assert recorded.outliving(("lib/settings.py", BY_NAME)) == {LASTING}
    lasting = {path for path in recorded.trace.touches if recorded.trace.users(path, [BY_NAME])[1]}
    assert lasting == {"lib/settings.py"}


def test_work_in_other_threads_and_tasks_counts_for_the_cache_or_the_import_that_waits_for_it(project):
    library = """
        import asyncio, functools
        from concurrent.futures import ThreadPoolExecutor
        def for_import(): return 1  # for_import
        def for_cache(): return 1  # for_cache
        async def for_task(): return 1  # for_task

        @functools.cache
        def cached():  # cached
            return ThreadPoolExecutor().submit(for_cache).result()

        async def connect():  # connect
            global CONNECTION
            CONNECTION = await asyncio.ensure_future(for_task())

        N = ThreadPoolExecutor().submit(for_import).result()  # statement
    """
    tests = "import asyncio, lib\ndef test_thread(): lib.cached()\ndef test_task(): asyncio.run(lib.connect())"
    recorded = Recorded(project, {"pytest.ini": "", "lib.py": library, "test_lib.py": tests})
    assert recorded.scope(LOADING, "statement") in recorded.outliving("for_import")
    assert recorded.outliving("for_cache") == {recorded.scope(KEEPING, "cached")}
    assert recorded.outliving("for_task") == {recorded.scope(KEEPING, "connect")}


PREAMBLE = """
import contextlib
async def count(n):
    for step in range(n): yield step
@contextlib.asynccontextmanager
async def entered(): yield
def run(function, n):
    try: function(n).send(None)
    except BaseException: pass
"""
FORMS = [
    "if n & {bit}:\n{}",
    "if n & {bit}:\n{}\nelif n & 1:\n{}\nelse:\n{}",
    "for _ in range(n & {bit}):\n{}\n if n & 2:\n  break\nelse:\n{}",
    "async for _ in count(n & {bit}):\n{}",
    "while n & {bit}:\n n -= {bit}\n{}",
    "try:\n{}\nexcept KeyError:\n{}\nelse:\n{}\nfinally:\n{}",
    "with contextlib.suppress(KeyError):\n{}",
    "async with entered():\n{}",
    "match n & 3:\n case 1:\n  n += 0\n case 2:\n  raise KeyError",
    "try:\n{}\nexcept* KeyError:\n n += 0",
]


def random_block(rng, depth, forms):
    statements = []
    for _ in range(rng.randint(1, 3)):
        if depth and rng.random() < 0.6:
            form = rng.choice(forms)
            blocks = [random_block(rng, depth - 1, forms) for _ in range(form.count("{}"))]
            statements.append(form.format(*blocks, bit=rng.choice([1, 2, 4, 8])))
        else:
            statements.append(rng.choices(["n += 0", "return n", "raise KeyError"], [8, 1, 1])[0])
    return indent("\n".join(statements), " ")


def branch_lines(function):
    def is_compound(node):
        return hasattr(node, "body") or hasattr(node, "cases")

    for node in ast.walk(function):
        for block in (getattr(node, field, []) for field in ("body", "orelse", "finalbody")):
            yield from (statement.lineno for statement in block[:1] if node is not function)
            yield from (block[index].lineno for index in range(1, len(block)) if is_compound(block[index - 1]))


class LoggingEachStatement(ast.NodeTransformer):
    """Python's own line events will not do, since it gives some jumps the line of a statement that did not run."""

    def visit(self, node):
        self.generic_visit(node)
        return [*ast.parse(f"REACHED.add({node.lineno})").body, node] if isinstance(node, ast.stmt) else node


def test_the_recorded_branches_are_those_that_python_executes(project):
    rng = random.Random(0)
    is_recent = project.run(PYTHON, "-c", "try: pass\nexcept* Exception: pass").code == 0
    forms = FORMS if is_recent else FORMS[:-2]
    source = PREAMBLE.lstrip() + "\n".join(f"async def f{i}(n):\n{random_block(rng, 3, forms)}" for i in range(25))
    functions = ast.parse(source).body[4:]
    cases = [(function, n) for function in functions for n in rng.sample(range(16), 4)]
    tests = "".join(f"def test_{function.name}_{n}(): lib.run(lib.{function.name}, {n})\n" for function, n in cases)
    recorded = Recorded(project, {"pytest.ini": "", "lib.py": source, "test_lib.py": "import lib\n" + tests})

    space = {"REACHED": set()}
    exec(ast.unparse(LoggingEachStatement().visit(ast.parse(source))), space)
    expected = {}
    for function, n in cases:
        space["REACHED"].clear()
        space["run"](space[function.name], n)
        for line in space["REACHED"].intersection(branch_lines(function)):
            expected.setdefault(BRANCH + line, set()).add(f"{function.name}_{n}")
    keys = [key for key in recorded.trace.touches["lib.py"] if key > BRANCH + functions[0].lineno]
    assert {key: recorded.tests(("lib.py", key)) for key in keys} == expected
    assert len(expected) > 100
