"""Selection by trace: narrow where a record supports it, and never anywhere else."""

import ast
import copy
import random
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from harness import ADD, ADD_SOURCE, BREAK, HARMLESS, LIBRARY, OLD, OLD_FAILURE, cells

from gate.languages.python.environment import INJECT

HUB = {"lib/__init__.py": "from . import sums, words\n"}
UNLOADABLE = {"tests/test_a.py": "import lib.sums, not_installed"}
LATE = "tests/test_hard.py::test_late"
HEADER = "import functools, os, subprocess, sys, pytest\nfrom lib.sums import add\n"


def traced(project, files=None, settings=""):
    project.library(HUB | (files or {}), settings).check("--all", exits=0)
    return project


def hard(project, test, **files):
    return traced(
        project, {"tests/test_hard.py": HEADER + test} | {f"lib/{name}.py": text for name, text in files.items()}
    )


def test_only_what_executes_the_change_runs_and_the_base_is_not_asked(project):
    report = traced(project).edit(*HARMLESS).check(exits=0)
    assert (report["tests"]["ran"], [run["side"] for run in report["runs"]]) == (1, ["head"])
    assert [report["plan"]["radius"][key] for key in ("method", "tests")] == ["trace", ["tests/test_sums.py"]]
    assert project.check("--radius", "graph", exits=0)["tests"]["ran"] == 3


@pytest.mark.parametrize("new", ["    # why\n    return -a", "    'Why.'\n    return -a"], ids=["comment", "docstring"])
def test_what_runs_nothing(project, new):
    traced(project, OLD_FAILURE if "#" in new else {}, "[tool.ruff]").edit("lib/sums.py", "    return -a", new)
    assert project.check("--only", "test", exits=0)["runs"] == []


@pytest.mark.parametrize(("default", "exits"), [("1", 0), ("UNDEFINED", 1)])
def test_a_module_with_a_new_name_is_imported_by_one_test(project, default, exits):
    traced(project).edit("lib/sums.py", "def negate", f"def unheard_of(a={default}):\n    return a\ndef negate")
    assert project.check("--only", "test", exits=exits)["tests"]["ran"] == (0 if exits else 1)


def test_a_removed_name_breaks_the_file_that_only_imports_it(project):
    hard(project, "from lib.part import UNUSED\ndef test_late(): pass", part="UNUSED = 1\n")
    assert cells(project.write({"lib/part.py": ""}).check(exits=1)) == {"regressed": [LATE]}


def test_deleting_a_test_is_noticed_although_no_other_is_affected(project):
    traced(project).edit("tests/test_sums.py", ADD_SOURCE, "")
    assert cells(project.check(exits=0)) == {"retired": [ADD]}


def test_a_test_that_is_newer_than_one_recording_is_not_left_out_by_it(project):
    traced(project).edit(
        "tests/test_words.py", "def test_title", HEADER + "def test_new(): assert add(1, 2) == 3\ndef test_title"
    )
    project.commit()
    assert (
        "tests/test_words.py::test_new" in project.edit(*BREAK).check("--base", "HEAD", exits=1)["tests"]["regressed"]
    )


@pytest.mark.parametrize(
    "fixture",
    [
        "@pytest.fixture(autouse=True)\ndef broken(): assert 0",
        "@pytest.fixture\ndef tmp_path(): return None",
        "@pytest.fixture(name='tmp_path')\ndef other(): return None",
        "from lib.part import broken",
        "def pytest_runtest_call(item): assert 0",
    ],
    ids=["autouse", "override", "renamed", "imported", "hook"],
)
def test_a_new_name_that_the_runner_finds_by_itself(project, fixture):
    part = "import pytest\n@pytest.fixture(autouse=True)\ndef broken(): assert 0"
    test = "import lib.part\ndef test_late(tmp_path): assert tmp_path"
    traced(project, {"tests/conftest.py": "import pytest\n", "lib/part.py": part, "tests/test_hard.py": test})
    assert (
        LATE in project.write({"tests/conftest.py": "import pytest\n" + fixture}).check(exits=1)["tests"]["regressed"]
    )


def test_a_constant_reaches_a_doctest(project):
    files = {"lib/part.py": "RATE = 1\n", "lib/shown.py": '"""\n>>> from lib import part\n>>> part.RATE\n1\n"""\n'}
    traced(project, files, 'addopts = "--doctest-modules"').edit("lib/part.py", "1", "22")
    assert cells(project.check(exits=1)) == {"regressed": ["lib/shown.py::lib.shown"]}


def test_explain_names_the_statement_that_cannot_be_bounded(project):
    traced(project).edit("lib/sums.py", "def negate", "print('loaded')\ndef negate")
    reason = "lib/sums.py:5 runs `print('loaded')` at import, and gate cannot tell what that affects"
    assert reason in project.plan().radius.reasons
    for name in ("lib/sums.py", ADD):
        assert reason in " ".join(project.gate("explain", name).exits(0).out.split())


def test_a_new_test_costs_little(project):
    traced(project).edit("tests/test_words.py", "def test_title", "def test_new(): assert 0\ndef test_title")
    report = project.check(exits=1)
    assert (report["tests"]["ran"], cells(report)) == (2, {"new_failing": ["tests/test_words.py::test_new"]})


@pytest.mark.parametrize(
    ("test", "name"),
    [
        ("def test_late(): assert abs(-1) == lib.size()", "abs"),
        ("def test_late(): assert not hasattr(lib, 'do_' + 'x')", "do_x"),
        ("def test_late(): assert len([n for n in dir(lib) if n[0] == 'z']) == 0", "zed"),
    ],
    ids=["shadows", "computed", "listed"],
)
def test_a_new_function_that_old_code_can_reach(project, test, name):
    hard(project, "import lib.part as lib\n" + test, part="def size():\n    return abs(1)\n")
    project.edit("lib/part.py", "def size", f"def {name}(n):\n    return 0\ndef size")
    assert cells(project.check(exits=1)) == {"regressed": [LATE]}


@pytest.mark.parametrize(
    ("test", "part"),
    [
        ("def test_first(): add(1, 2); part.three()\ndef test_late(): assert part.three() == 3", "@functools.cache\ndef three(): return add(1, 2)"),
        ("def test_first(): part.three()\ndef test_late(): assert part.three() == 3", "three = functools.lru_cache(2)(functools.partial(add, 1, 2))"),
        ("def test_first(): part.ONE.three\ndef test_late(): assert part.ONE.three == 3", "class A:\n @functools.cached_property\n def three(self): return add(1, 2)\nONE = A()"),
        ("def test_first(): part.fill()\ndef test_late(): part.fill(); assert part.N == 3", "N = None\ndef fill():\n global N\n N = N or add(1, 2)"),
        ("def test_first(): add(1, 2); import lib.lazy\ndef test_late(): import lib.lazy; assert lib.lazy.N == 3", ""),
    ],
    ids=["cache", "cache-of-a-partial", "cached-property", "global", "lazy-import"],
)  # fmt: skip
def test_a_result_that_outlives_its_test(project, test, part):
    imports = "import functools\nfrom lib.sums import add\n"
    hard(project, "from lib import part\n" + test, part=imports + part, lazy=imports + "N = add(1, 2)")
    assert LATE in project.edit(*BREAK).check(exits=1)["tests"]["regressed"]


@pytest.mark.parametrize(
    "test",
    [
        "import unittest\nclass TestA(unittest.TestCase):\n @classmethod\n def setUpClass(cls): cls.n = add(1, 2)\n def test_first(self): pass\n def test_late(self): assert self.n == 3",
        "@pytest.fixture(scope='session')\ndef n(): return add(1, 2)\ndef test_first(n): pass\ndef test_late(request): assert request.getfixturevalue('n') == 3",
        "def test_late():\n if not (pid := os.fork()): os._exit(add(1, 2) - 3)\n assert os.waitpid(pid, 0)[1] == 0",
        "def test_late(): subprocess.run([sys.executable, '-c', 'from lib.sums import add; assert add(1, 2) == 3'], env={}, check=True)",
        "def test_late():\n space = {}\n exec(open('lib/sums.py').read(), space)\n assert space['add'](1, 2) == 3",
        "import inspect\ndef test_first(): inspect.getsource(add)\ndef test_late(): assert '+' in inspect.getsource(add)",
        "import asyncio\nasync def three(): return add(1, 2)\ndef test_late(): assert asyncio.run(three()) == 3",
    ],
    ids=["class-setup", "fixture-by-name", "fork", "untraced-child", "exec", "source-as-text", "coroutine"],
)
def test_other_ways_to_depend_on_a_function(project, test):
    report = hard(project, test).edit(*BREAK).check(exits=1)
    assert any(name.endswith("::test_late") for name in report["tests"]["regressed"])
    assert "tests/test_words.py" not in report["plan"]["radius"]["tests"]


CHILD = "subprocess.check_output([sys.executable, '-c', 'from lib.sums import add; print(add(1, 2))']{})"
POOLS = "from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor\n"


@pytest.mark.parametrize(
    "test",
    [
        POOLS + "@pytest.fixture(scope='module')\ndef pool():\n with ProcessPoolExecutor(1) as pool: yield pool\ndef test_first(pool): pool.submit(add, 1, 2).result()\ndef test_late(pool): assert pool.submit(add, 1, 2).result() == 3",
        POOLS + "@functools.cache\ndef n(): return ThreadPoolExecutor().submit(add, 1, 2).result()\ndef test_first(): n()\ndef test_late(): assert n() == 3",
        f"@functools.cache\ndef n(): return {CHILD.format('')}\ndef test_first(): n()\ndef test_late(): assert int(n()) == 3",
        "import multiprocessing\ndef test_late():\n with multiprocessing.get_context('spawn').Pool(1) as pool: assert pool.apply(add, (1, 2)) == 3",
        f"N = {CHILD.format(', env={}')}\ndef test_late(): assert int(N) == 3",
    ],
    ids=["pool", "cached-thread", "cached-child", "spawn", "untraced-child-at-import"],
)  # fmt: skip
def test_work_elsewhere_that_outlives_its_test(project, test):
    assert LATE in hard(project, test).edit(*BREAK).check(exits=1)["tests"]["regressed"]


def test_a_shared_fixtures_teardown_counts_for_its_users(project):
    fixture = "@pytest.fixture(scope='module')\ndef checked():\n yield\n assert add(1, 2) == 3\n"
    hard(project, fixture + "def test_late(checked): pass\ndef test_last(): pass")
    assert LATE in project.edit(*BREAK).check(exits=1)["tests"]["regressed"]


def test_a_generator_counts_for_every_test_that_resumes_it(project):
    test = "from lib.part import ones\nG = ones()\ndef test_first(): next(G)\ndef test_late(): assert next(G) == 1"
    hard(project, test, part="def ones():\n while True: yield 1")
    assert cells(project.edit("lib/part.py", "yield 1", "yield 22").check(exits=1)) == {"regressed": [LATE]}


def test_a_traced_child_is_left_out_like_any_test(project):
    hard(
        project,
        "def test_late(): subprocess.run([sys.executable, '-c', 'import lib; lib.words.title(\"\")'], check=True)",
    )
    assert project.edit(*HARMLESS).check(exits=0)["tests"]["ran"] == 1


def test_tests_that_did_not_pass_are_never_spared(project):
    skipped = "def test_late():\n if not os.path.exists(os.environ['NOTES']): pytest.skip()\n assert add(1, 2) == 3"
    traced(project, OLD_FAILURE | {"tests/test_hard.py": HEADER + skipped})
    (project.home / "notes").touch()
    assert cells(project.edit(*BREAK).check(exits=1)) == {"regressed": [LATE, ADD], "still_failing": [OLD]}


def test_data_files(project):
    test = "def test_late(): assert open('lib/a.csv').read() == '1' and len(os.listdir('docs')) == 1"
    traced(project, {"tests/test_hard.py": HEADER + test, "lib/a.csv": "1", "lib/b.csv": "1", "docs/a.png": ""})
    for files, ran, exits in [({"lib/a.csv": "22"}, 1, 1), ({"docs/b.png": ""}, 1, 1), ({"lib/b.csv": "22"}, 4, 0)]:
        assert project.write(files).check(exits=exits)["tests"]["ran"] == ran
        project.git("stash", "-u")


def test_an_ignored_file_is_part_of_a_trace(project):
    test = "def test_late():\n if open('mode').read(): assert add(1, 2) == 3"
    traced(
        project,
        {
            ".gitignore": LIBRARY[".gitignore"] + "mode\n",
            "mode": "",
            "gate.yaml": "baseline: {carry: [mode]}",
            "tests/test_hard.py": HEADER + test,
        },
    )
    assert LATE in project.write({"mode": "on"}).edit(*BREAK).check(exits=1)["tests"]["regressed"]


def test_another_environment_has_no_traces(project):
    project.library(HUB | {"tests/test_hard.py": HEADER + "def test_late(): os.environ.get('DEEP')"}).venv().check(
        "--all", exits=0
    )
    project.edit(*HARMLESS)

    def method(**env):
        return project.plan(env=env).radius.method

    assert (method(), method(UNRELATED="1"), method(DEEP="1")) == ("trace", "trace", "graph")
    (project.site / "new-1.dist-info").mkdir()
    assert method() == "graph"


def test_traces_survive_branches_and_a_copy_to_a_shallow_checkout(project):
    traced(project).edit("lib/words.py", "text.title()", "str.title(text)").commit()
    other = copy.copy(project)
    other.root = project.home / "other"
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), other.root)
    shutil.copytree(project.root / ".gate", other.root / ".gate")
    assert other.edit(*BREAK).check("--base", "HEAD", exits=1)["tests"]["ran"] == 2  # and the stale test_title
    other.git("checkout", "-q", ".")
    assert other.edit("lib/sums.py", "-a", "0 - a").check("--base", "HEAD", exits=0)["tests"]["ran"] == 1


def test_stated_tests_run_whatever_their_traces_say(project):
    traced(project, {"gate.yaml": "radius: {always: [test_words.py]}"})
    assert project.edit(*HARMLESS).check(exits=0)["tests"]["ran"] == 2


def test_the_likeliest_failures_run_first_and_fail_fast_stops_there(project):
    note = "import os, lib.{}\ndef test(): print(__name__, file=open(os.environ['NOTES'], 'a')); assert lib.sums.add(1, 2) == 3"
    project.library(
        {
            "lib/far.py": "import lib.sums",
            "tests/test_a.py": note.format("far").replace("lib.sums.add", "lib.far.lib.sums.add"),
            "tests/test_b.py": note.format("sums"),
        }
    )
    project.edit(*HARMLESS).check(exits=0)
    assert project.notes() == ["test_b", "test_a"]
    report = project.edit("lib/sums.py", "b + a", "b").check("--fail-fast", "--radius", "graph", exits=1)
    assert (report["tests"]["ran"], cells(report)) == (1, {"regressed": ["tests/test_b.py::test"]})


def test_fail_fast_goes_on_past_an_old_failure(project):
    project.library(OLD_FAILURE | UNLOADABLE).edit(*BREAK)
    assert cells(project.check("--fail-fast", exits=1)) == {"regressed": [ADD], "still_failing": [*UNLOADABLE, OLD]}


def test_an_old_unloadable_file_does_not_spoil_a_narrow_run(project):
    traced(project, UNLOADABLE | {"lib/words.py": LIBRARY["lib/words.py"] + "def unused(): return 1\n"})
    assert project.edit("lib/words.py", "def title", "# why\ndef title").check(exits=0)["runs"] == []
    assert cells(project.edit("lib/words.py", "return 1", "return 22").check(exits=0)) == {
        "still_failing": [*UNLOADABLE]
    }


def test_recording_is_invisible(project):
    part = '''
        """Text."""
        from __future__ import annotations
        import functools, warnings

        def f(a):
            """More."""
            return a / 0

        @functools.lru_cache
        def cached():
            warnings.warn("old", stacklevel=2)
    '''
    test = """
        import builtins, functools, sys, pytest
        from lib import part

        def test_nothing_shows():
            assert (part.__doc__, part.f.__doc__, sys.gettrace(), sys.getprofile()) == ("Text.", "More.", None, None)
            assert not [name for name in (*dir(part), *dir(builtins)) if "gate" in name]
            assert isinstance(part.cached, functools._lru_cache_wrapper) and hash(part.f.__code__)
            with pytest.raises(ZeroDivisionError) as caught:
                part.f(1)
            assert (caught.tb.tb_next.tb_lineno, caught.tb.tb_next.tb_frame.f_code.co_filename) == (7, part.__file__)
            with pytest.warns(UserWarning) as warned:
                part.cached()
            assert warned[0].filename == __file__
    """
    project.library({"lib/part.py": part, "tests/test_part.py": test}, 'filterwarnings = ["error"]')
    assert project.check("--all", exits=0)["findings"] == []
    assert not list(project.root.rglob("*.pyc"))


@pytest.mark.parametrize("damage", ["corrupt", "newer"])
def test_an_unusable_ledger_is_reported_and_left_alone(project, damage):
    ledger = traced(project).root / ".gate/ledger.db"
    if damage == "newer":
        with closing(sqlite3.connect(ledger)) as db:
            db.execute("PRAGMA user_version = 99")
    else:
        ledger.write_bytes(b"damaged" * 1000)
    before, report = ledger.read_bytes(), project.edit(*BREAK).check(exits=1)
    assert (report["plan"]["radius"]["method"], report["findings"][-1]["subject"]) == ("graph", ".gate/ledger.db")
    assert ledger.read_bytes() == before


@pytest.mark.parametrize("seed", range(2))
def test_traces_select_every_test_that_an_edit_breaks(project, seed):
    rng = random.Random(seed)
    lines = ["import functools"]
    for number in range(15):
        calls = "".join(f" + f{other}()" for other in range(number) if rng.random() < 0.15)
        lines += ["@functools.cache"] * (rng.random() < 0.1) + [f"def f{number}(): return {100 + number}{calls}"]
    space = {}
    exec(source := "\n".join(lines), space)
    tests = "\n".join(f"def test_{n}(): assert lib.f{n}() == {space[f'f{n}']()}" for n in rng.sample(range(15), 15))
    project.start({"pytest.ini": "", "lib.py": source, "test_lib.py": "import lib\n" + tests}).check("--all", exits=0)
    spared_something = False
    for number in range(15):
        after = {}
        exec(edited := source.replace(f"return {100 + number}", "return 0"), after)
        broken = {f"test_lib.py::test_{n}" for n in range(15) if after[f"f{n}"]() != space[f"f{n}"]()}
        (command,) = project.write({"lib.py": edited}).plan().commands
        assert broken.isdisjoint(command.focus.unaffected.tests)
        spared_something |= bool(command.focus.unaffected.tests)
    assert spared_something


@pytest.mark.parametrize("file", sorted(INJECT.glob("*.py")), ids=lambda file: file.name)
def test_injected_code_needs_only_python_3_9(file):
    nodes = list(ast.walk(ast.parse(file.read_bytes(), feature_version=(3, 9))))
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    outside = {name.partition(".")[0] for name in imported if not name.startswith("_gate")} - sys.stdlib_module_names
    # The precompiler imports pytest inside a function, which it calls only in a run of pytest.
    may_use_pytest = "pytest" in file.name or file.name == "_gate_precompile.py"
    assert outside <= ({"pytest", "_pytest"} if may_use_pytest else set())


def test_a_test_that_names_a_file_and_only_asks_its_size_still_runs(project):
    reads = {"data/a.txt": "1", "tests/test_reads.py": "def test_reads(): assert open('data/a.txt').read()"}
    traced(
        project, reads | {"tests/test_hard.py": HEADER + "def test_late(): assert os.path.getsize('data/a.txt') == 1"}
    )
    assert cells(project.write({"data/a.txt": "22"}).check(exits=1)) == {"regressed": [LATE]}


def test_a_file_that_is_read_at_import_reaches_the_tests_that_use_its_value(project):
    part = "import pathlib\nRATE = pathlib.Path('lib/rate.txt').read_text()\nOTHER = 1\n"
    test = "from lib import part\ndef test_first(): assert part.OTHER\ndef test_late(): assert part.RATE == '1'"
    traced(project, {"lib/part.py": part, "lib/rate.txt": "1", "tests/test_hard.py": test})
    report = project.write({"lib/rate.txt": "22"}).check(exits=1)
    assert (report["tests"]["ran"], cells(report)) == (1, {"regressed": [LATE]})


def test_a_skip_is_asked_again_unless_only_the_platform_decides_it(project):
    header = HEADER + "from lib.part import WINDOWS\nMISSING = not os.path.exists('/no/such/file')\n"
    marks = {
        "always": "@pytest.mark.skip",
        "version": "@pytest.mark.skipif(sys.version_info > (3,) and os.name != 'java', reason='')",
        "constant": "@pytest.mark.skipif(not WINDOWS, reason='')",
        "outside": "@pytest.mark.skipif(MISSING, reason='')",
        "text": "@pytest.mark.skipif('MISSING', reason='')",
        "chosen": "@(pytest.mark.skip if MISSING else pytest.mark.filterwarnings('error'))",
        "made": "def needs(): return pytest.mark.skipif(MISSING, reason='')\n@needs()",
    }
    tests = "".join(f"{mark}\ndef test_{name}(): assert add(1, 2) == 4\n" for name, mark in marks.items())
    traced(
        project,
        {"lib/part.py": "import sys\nWINDOWS = sys.platform == 'win32'\n", "tests/test_hard.py": header + tests},
    )

    def asked_again():
        (command,) = project.plan().commands
        return [name for name in marks if f"tests/test_hard.py::test_{name}" not in command.focus.unaffected.tests]

    project.edit(*HARMLESS)
    assert asked_again() == ["outside", "text", "chosen", "made"]
    project.edit("lib/part.py", "==", "!=")
    assert asked_again() == list(marks)


def test_an_older_edit_is_followed_again_when_what_it_imports_has_changed(project):
    test = "import decimal\ndef test_late(): assert len(str(decimal.Decimal(1) / 3)) > 9"
    traced(project, {"tests/test_hard.py": HEADER + test, "lib/part.py": "import decimal\n"})
    project.edit("lib/sums.py", "def add", "from . import part\ndef add").check(exits=0)
    project.commit()
    project.write({"lib/part.py": "import decimal\nBASIC = decimal.getcontext().__setattr__('prec', 3)\n"})
    assert cells(project.check("--base", "HEAD", exits=1)) == {"regressed": [LATE]}
