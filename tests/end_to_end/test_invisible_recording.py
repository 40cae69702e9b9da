"""A project's tests behave in the same way with and without the recorder."""

import json
from textwrap import dedent

import pytest
from harness import PYTHON, cells

WORK = """
    import functools, importlib, os, warnings

    KEPT = {}

    def memo(key):
        if key not in KEPT:
            KEPT[key] = plain(key)
        return KEPT[key]

    @functools.cache
    def cached(key): return plain(key)

    class Lazy:
        def __init__(self): self.values = {}
        def get(self, key):
            if key not in self.values:
                self.values[key] = cached(key)
            return self.values[key]

    def plain(key):
        if key:
            return key
        return None

    def compute(key): return memo(key), Lazy().get(key)

    def use_the_system(module, file):
        compute(module)
        importlib.import_module(module)
        os.environ.get(module), os.environ.copy(), os.stat(file), os.listdir("lib/../lib")
        open(file).close()

    def descend(depth):
        if depth:
            return descend(depth - 1)
        return plain(depth)
"""
TESTS = """
    import _thread, builtins, gc, importlib, marshal, os, pickle, posix, sys, threading, time, traceback, warnings
    from unittest import mock
    import pytest
    from lib import work

    MODULES = [builtins, sys, os, os.path, posix, marshal, threading, _thread, time, gc]

    def test_the_recorder_calls_nothing_that_a_test_has_replaced():
        getframe, calls, here = sys._getframe, [], sys._getframe()

        def spy(name, original):
            def call(*args, **options):
                frame = getframe(1)
                is_importlibs = frame.f_globals["__name__"] == "importlib._bootstrap"  # as it would without gate
                while frame is not None and frame is not here and not is_importlibs:
                    if frame.f_globals["__name__"].startswith("_gate"):
                        calls.append((name, frame.f_code.co_name))
                    frame = frame.f_back
                return original(*args, **options)
            return call

        functions = [
            (vars(module), name, value)
            for module in MODULES
            for name, value in vars(module).items()
            if callable(value) and not isinstance(value, type) and name not in ("globals", "locals", "_getframe")
        ]
        for space, name, value in functions:
            space[name] = spy(name, value)
        try:
            work.use_the_system("lib.first", "lib/data.txt")
        finally:
            for space, name, value in functions:
                space[name] = value
        assert not calls, sorted(set(calls))

    def test_the_recorder_needs_nothing_that_a_test_has_removed():
        spaces = [(space, dict(space)) for space in map(vars, MODULES)]
        for space, _ in spaces:
            space.update({name: None for name in space if not name.startswith("__")})
        try:
            result = work.compute("removed")
        finally:
            for space, saved in spaces:
                space.update(saved)
        assert result == ("removed", "removed")

    def test_without_frames(monkeypatch):
        monkeypatch.delattr(sys, "_getframe")
        work.use_the_system("lib.second", "lib/data.txt")

    def test_a_path_is_asked_for_its_name_once():
        class Name:
            __fspath__ = mock.Mock(return_value="lib/data.txt")
        os.stat(Name())
        assert Name.__fspath__.call_count == 1

    def test_plain_functions_and_branches_make_no_call():
        events = []
        sys.setprofile(lambda frame, event, _: events.append(frame.f_code.co_name) if event == "call" else None)
        work.descend(1)
        sys.setprofile(None)
        assert events == ["descend", "descend", "plain"]

    def test_an_import_by_name_adds_no_frame():
        with pytest.warns(UserWarning) as warned, pytest.raises(ZeroDivisionError) as caught:
            importlib.import_module("lib.noisy")
        assert warned[0].filename == __file__
        assert not [entry for entry in traceback.extract_tb(caught.tb) if "_gate" in entry.filename]

    def test_a_function_that_is_rebuilt_from_its_pickled_constants_works_without_gate():
        code = work.plain.__code__
        pickled = pickle.dumps(code.co_consts)
        copy = type(work.plain)(code.replace(co_consts=pickle.loads(pickled)), {})
        assert (copy(1), copy(0), b"_gate" in pickled, type(hash(copy.__code__))) == (1, None, False, int)

    def test_objects_are_not_kept_alive():
        import weakref
        lazy = work.Lazy()
        lazy.get("alive")
        reference = weakref.ref(lazy)
        del lazy
        assert reference() is None

    def test_the_functions_of_os_look_built_in():
        import inspect
        assert inspect.isbuiltin(os.stat) and pickle.loads(pickle.dumps(os.stat)) is os.stat
"""


def test_what_tests_patch_and_observe(project):
    module = "from lib.work import compute\nVALUE = compute(__name__)\ndef f(n):\n if n: return 1\n"
    files = {
        "lib/work.py": WORK,
        "lib/first.py": module,
        "lib/second.py": module,
        "lib/noisy.py": "import warnings\nwarnings.warn('old', stacklevel=3)\n1 / 0",
        "lib/data.txt": "",
        "tests/test_work.py": TESTS,
    }
    project.library(files).run(PYTHON, "-m", "pytest").exits(0)
    assert cells(project.check("--all", "--only", "test", exits=0)) == {}


SHAPES = '''
    """Every kind of statement beside which a probe may stand."""
    from __future__ import annotations
    import contextlib, functools
    COUNT: int

    def same(function): return function

    def declarations(n):
        global COUNT
        if n:
            global OTHER
            OTHER = 1
        elif n is None:
            global UNUSED
        size: int
        for size in range(n or 0):
            size: int
        total = (
            n
        )
        if n:
            @same
            @same
            def inner(): pass
        return total

    def loops(n):
        while True:
            n -= 1
            if n % 2:
                continue
            if n < 0:
                break
        while n > 5:
            pass
        else:
            "text"
        for n in ():
            ...
        if n: return 1
        return 2

    def handlers(n):
        try:
            with contextlib.suppress(KeyError):
                if n == 2:
                    raise KeyError
                1 / n
        except ZeroDivisionError:
            pass
        else:
            return n
        finally:
            n = None
        return n

    def generator(n):
        for step in range(n):
            if step:
                yield step
            else:
                got = yield (
                    step
                )

    KEPT = {}
    def memo(key):
        if key in KEPT:
            return KEPT[key]
        KEPT[key] = key
        return key

    def empty():
        """Only this."""

    @same
    class Last:
        pass
'''


@pytest.mark.parametrize("values", [(0,), (1,), (None, 2, 2)], ids=str)
def test_coverage_finds_the_same_lines_and_branches(project, values):
    test = f"""
        from lib import shapes, ends_with_a_branch
        def test_all():
            for n in {values}:
                shapes.declarations(n), shapes.empty(), shapes.memo(n)
                shapes.loops(n or 0), shapes.handlers(n or 0), list(shapes.generator(n or 0))
    """
    report = project.home / "coverage.json"
    files = {
        "lib/shapes.py": SHAPES,
        "lib/ends_with_a_branch.py": "N = 1\nif N:\n    N = 2\n",
        "tests/test_shapes.py": test,
        "tests/conftest.py": dedent(f"""
            import coverage, pytest
            MEASURING = coverage.Coverage(data_file=None, branch=True, include=["lib/*"])
            MEASURING.start()
            def pytest_sessionfinish():
                MEASURING.stop()
                MEASURING.json_report(outfile={str(report)!r})
        """),
    }

    def measured():
        found = json.loads(report.read_text())["files"]
        report.unlink()
        keys = ("executed_lines", "missing_lines", "executed_branches", "missing_branches")
        return {(path, key): facts[key] for path, facts in found.items() for key in keys}

    project.library(files).run(PYTHON, "-m", "pytest").exits(0)
    plain = measured()
    project.check("--all", "--only", "test", exits=0)
    assert measured() == plain
    assert plain["lib/shapes.py", "missing_branches"]
