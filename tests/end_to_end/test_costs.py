"""What a check spends around the tests."""

import shutil

import pytest
from harness import ADD, BREAK, HARMLESS, cells

IMPATIENT = {"gate.yaml": "runs: {hang_first: 1, hang_again: 1, hang_factor: 2}\nflakes: {head_failures: 2}"}
NOTE = "import os\ndef note(*words): print(*words, sep='-', file=open(os.environ['NOTES'], 'a'), flush=True)\n"
UNITTEST = {
    "Makefile": "test:\n\tpython -m unittest\n",
    "shop/__init__.py": "",
    "shop/price.py": "def double(n):\n    return n * 2\n",
    "shop/cart.py": "from shop.price import double\n",
    "test_a.py": NOTE + "import unittest, shop.cart\nclass A(unittest.TestCase):\n    def test(self): note('far')\n",
    **{f"test_other_{number}.py": "import unittest\n" for number in range(4)},
    "test_z.py": NOTE
    + "import unittest, shop.price\nclass Z(unittest.TestCase):\n"
    + "    def test(self): note('near'); assert shop.price.double(2) == 4\n",
}


@pytest.mark.parametrize("in_ci", [False, True])
def test_a_hang_is_cut_short_by_its_recorded_time(project, in_ci):
    options = ["--traces", str(project.home / "traces")] if in_ci else []
    project.library(IMPATIENT).check("--audit" if in_ci else "--all", *options, exits=0)
    if in_ci:
        shutil.rmtree(project.root / ".gate")
    project.edit("lib/sums.py", "return a + b", "while True: pass")
    done = project.gate("check", "--timeout", "60", *options).exits(1)
    assert f"gate: regressed {ADD}: still running after" in done.err
    assert "far longer than it usually takes" in done.out and "hung; failed 2 of 2" in done.out


def test_tests_that_are_slow_on_both_sides_today_do_not_block(project):
    slow = """
        import os, time, pytest, lib.sums
        @pytest.mark.parametrize("n", range(3))
        def test_slow(n): time.sleep(float(os.environ.get("DELAY", 0)) * (n < 2))
    """
    rules = "runs: {hang_first: 1, hang_again: 1, hang_factor: 2}\nflakes: {head_failures: 2, extend_to: 2}"
    project.library({"tests/test_slow.py": slow, "gate.yaml": rules}).check("--all", exits=0)
    assert cells(project.edit(*HARMLESS).check("--all", exits=0, env={"DELAY": "1.3"})) == {}


def test_a_shared_fixture_does_not_count_against_a_tests_limit(project):
    slow = """
        import os, time, pytest, lib.sums
        @pytest.fixture(scope="session")
        def database(): time.sleep(float(os.environ.get("DELAY", 0)))
        def test_query(database): pass
    """
    project.library(IMPATIENT | {"tests/test_slow.py": slow}).check("--all", exits=0)
    assert cells(project.edit(*HARMLESS).check("--all", exits=0, env={"DELAY": "2"})) == {}


def test_every_attempt_has_its_own_hash_seed_and_loads_only_its_file(project):
    files = {
        "tests/test_sums.py": NOTE + "from lib.sums import add\ndef test_add(): note(hash('a')); assert add(1, 2) == 3",
        "tests/test_other.py": NOTE + "import lib.sums\nnote('other')\ndef test_other(): pass",
    }
    project.env.pop("PYTHONHASHSEED", None)
    project.library(files).with_every_attempt().check("--all", exits=0)
    earlier = len(project.notes())
    assert cells(project.edit(*BREAK).check("--all", "--jobs", "2", exits=1)) == {"regressed": [ADD]}
    notes = project.notes()[earlier:]
    assert (notes.count("other"), len(set(notes) - {"other"})) == (1, 3 + 9)


def test_a_rewritten_test_is_replayed_alone(project):
    other = NOTE + "import lib.sums\nnote('loaded')\ndef test_other(): note('ran')"
    project.library({"tests/test_other.py": other}).check("--all", exits=0)
    project.edit(*BREAK).edit("tests/test_sums.py", "== 3", "== -1")
    assert cells(project.check(exits=0)) == {"rewritten": [ADD]}
    assert project.notes() == ["loaded", "ran"]


def test_unittest_runs_the_likeliest_failures_first(project):
    project.start(UNITTEST).edit("shop/price.py", "n * 2", "n * 3")
    assert cells(project.check("--jobs", "2", exits=1)) == {"regressed": ["test_z.py::Z::test"]}
    assert project.notes()[:2] == ["near", "far"]


def test_the_base_lists_its_tests_only_if_the_change_ran_while_they_were_collected(project):
    files = {
        "lib/sizes.py": "def sizes():\n    return [1, 2]\n",
        "tests/test_sizes.py": """
            import pytest, lib.sums
            from lib.sizes import sizes
            @pytest.mark.parametrize("size", sizes())
            def test_size(size): pass
        """,
    }
    project.library(files).edit(*HARMLESS)
    assert [run["side"] for run in project.check(exits=0)["runs"]] == ["head"]
    project.edit("lib/sizes.py", "[1, 2]", "[1]")
    assert cells(project.check("--rerun", exits=0)) == {"retired": ["tests/test_sizes.py::test_size[2]"]}


def test_a_deleted_test_file_is_noticed_beside_an_edited_body(project):
    project.library().edit(*BREAK).write({"tests/test_sums.py": None})
    assert cells(project.check("--all", exits=1))["silenced"] == [ADD]


def test_compiling_the_base_early_hides_no_old_warning(project):
    files = {
        "tests/test_warns.py": "import lib.sums\ndef test_warns(): assert (1, 2)",
        "tests/test_z.py": "import time, lib.sums\ndef test_slow(): time.sleep(1.5)",
    }
    project.library(files, 'filterwarnings = ["error"]').edit(*HARMLESS)
    assert cells(project.check("--jobs", "2", exits=0)) == {"still_failing": ["tests/test_warns.py"]}
