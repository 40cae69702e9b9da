"""What the unittest and Django runners say of single tests, files and processes."""

import os
from unittest import mock

import pytest
from sites import SITE, stated

from gate.languages import runner_named
from gate.model.plan import Narrowing
from gate.model.progress import quietly
from gate.model.results import Outcome, Selection
from gate.workflows import check, plan, session

PASSED, FAILED, SKIPPED = Outcome.PASSED, Outcome.FAILED, Outcome.SKIPPED


def run(project, *selections):
    """The results of the project's stated command, for each selection."""
    with mock.patch.dict(os.environ, project.env, clear=True), session.opened(session.Options(project.root)) as current:
        planned = plan.make(current, Narrowing())
        context = check.context_for(current, planned, check.CheckOptions(), quietly)
        (command,) = (command for command in planned.discovered if command.origin.stated)
        job = context.job(context.sides.head(), command, "tests")
        return [runner_named(command.runner).run(job, selection) for selection in selections]


def outcomes(results):
    return {test.removeprefix("tests/"): case.outcome for test, case in results.entries()}


def users(trace, path):
    numbers, is_lasting = trace.users(path)
    return "all" if is_lasting else sorted(trace.tests[number].rpartition("::")[2] for number in numbers)


OUTCOMES = {
    "tests/__init__.py": "",
    "tests/test_kinds.py": """
        import unittest


        class Kinds(unittest.TestCase):
            def test_a_fails(self):
                self.assertEqual(1, 2)

            @unittest.skip("not today")
            def test_skipped(self):
                pass

            @unittest.expectedFailure
            def test_expected(self):
                self.fail()

            @unittest.expectedFailure
            def test_unexpected(self):
                pass

            def test_sizes(self):
                for size in (1, 2, 3, 4):
                    with self.subTest("box", size=size):
                        if size == 1:
                            self.skipTest("small")
                        self.assertEqual(size, 2)

            def test_runs_a_suite(self):
                result = unittest.TestResult()
                unittest.TestSuite([Kinds("test_a_fails")]).run(result)
                self.assertEqual(len(result.failures), 1)


        class NoSetUp(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                raise OSError("no server")

            def test_a(self):
                pass

            def test_b(self):
                pass


        class NoTearDown(unittest.TestCase):
            @classmethod
            def tearDownClass(cls):
                raise OSError("still open")

            def test_a(self):
                pass

            def test_b(self):
                self.fail()


        class Offline(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                raise unittest.SkipTest("offline")

            def test_a(self):
                pass
    """,
    "tests/test_module.py": """
        import unittest


        def setUpModule():
            raise KeyError("token")


        class A(unittest.TestCase):
            def test_a(self):
                pass


        class B(A):
            pass
    """,
    "tests/test_import.py": "import os\nos.nothing\n",
    "tests/test_skip.py": "import unittest\nraise unittest.SkipTest('not here')\n",
    "tests/test_with_docs.py": '''
        """
        >>> 1 + 1
        2
        """
        import doctest
        import unittest


        class Size(unittest.TestCase):
            size = 0

            def test_small(self):
                self.assertLess(self.size, 5)


        def load_tests(loader, tests, pattern):
            large = Size("test_small")
            large.size = 9
            tests.addTests([large, doctest.DocTestSuite(__name__)])
            return tests
    ''',
}
NAMES = " ".join(f"tests.test_{name}" for name in ("import", "kinds", "module", "skip", "with_docs"))


@pytest.mark.parametrize("arguments", ["--failfast --buffer", NAMES], ids=["discovered", "named"])
def test_every_kind_of_outcome(project, arguments):
    project.start(OUTCOMES | stated(f"python -m unittest {arguments}"))
    second_case = "tests/test_with_docs.py::Size::test_small[2]"
    alone = Selection(files=frozenset(["tests/test_with_docs.py"]), only=frozenset([second_case]))
    results, narrowed = run(project, Selection(record=True), alone)

    assert results.problem is None
    assert outcomes(results) == {
        "test_kinds.py::Kinds::test_a_fails": FAILED,
        "test_kinds.py::Kinds::test_expected": Outcome.XFAILED,
        "test_kinds.py::Kinds::test_runs_a_suite": PASSED,
        "test_kinds.py::Kinds::test_sizes": FAILED,
        "test_kinds.py::Kinds::test_skipped": SKIPPED,
        "test_kinds.py::Kinds::test_unexpected": FAILED,
        "test_kinds.py::NoSetUp::test_a": FAILED,
        "test_kinds.py::NoSetUp::test_b": FAILED,
        "test_kinds.py::NoTearDown::test_a": FAILED,
        "test_kinds.py::NoTearDown::test_b": FAILED,
        "test_kinds.py::Offline::test_a": SKIPPED,
        "test_module.py::A::test_a": FAILED,
        "test_module.py::B::test_a": FAILED,
        "test_with_docs.py::Size::test_small": PASSED,
        "test_with_docs.py::Size::test_small[2]": FAILED,
        "test_with_docs.py::tests.test_with_docs": PASSED,
        "test_import.py": Outcome.UNLOADABLE,
        "test_skip.py": SKIPPED,
    }
    failure = results["tests/test_kinds.py::Kinds::test_a_fails"]
    assert (failure.message, failure.line, failure.detail) == ("AssertionError: 1 != 2", 6, "self.assertEqual(1, 2)")
    sizes = results["tests/test_kinds.py::Kinds::test_sizes"]
    assert sizes.skipped_subtests == ("[box] (size=1)",)
    assert sizes.passed_subtests == ("[box] (size=2)",)
    assert sizes.subtests == ("[box] (size=3)", "[box] (size=4)")
    assert results["tests/test_kinds.py::NoTearDown::test_a"].in_teardown
    assert results["tests/test_module.py::B::test_a"].message == "KeyError: 'token'"
    assert results["tests/test_import.py"].message == "AttributeError: module 'os' has no attribute 'nothing'"
    assert (narrowed.executed, narrowed.containers, narrowed.problem) == ([second_case], {}, None)


def case(*bodies, base="unittest.TestCase"):
    tests = "".join(f"    def test_{index}(self):\n        {body}\n" for index, body in enumerate(bodies))
    return f"import os, time, unittest\nclass A({base}):\n{tests}"


def test_the_run_goes_on_after_a_crash_or_a_hang(project):
    files = {
        "tests/__init__.py": "",
        "tests/test_a.py": "import os\nos._exit(0)\n",
        "tests/test_b.py": case("pass", "os._exit(0)", "time.sleep(600)", "pass"),
    }
    (results,) = run(project.start(files | stated("python -m unittest", ", timeout: 6")), Selection())
    assert outcomes(results) == {
        "test_a.py": Outcome.CRASHED,
        "test_b.py::A::test_0": PASSED,
        "test_b.py::A::test_1": Outcome.CRASHED,
        "test_b.py::A::test_2": Outcome.HUNG,
        "test_b.py::A::test_3": PASSED,
    }


def test_a_trace_credits_a_set_up_to_all_of_its_tests(project):
    files = {f"{name}.py": "def call():\n    pass\n" for name in ("by_test", "by_class", "by_module", "by_suite")}
    files["test_a.py"] = """
        import unittest

        import by_class, by_module, by_suite, by_test


        def setUpModule():
            by_module.call()


        class A(unittest.TestCase):
            @classmethod
            def tearDownClass(cls):
                by_class.call()

            def test_1(self):
                by_test.call()

            def test_2(self):
                pass


        class B(unittest.TestCase):
            def test_3(self):
                pass


        class WithAServer(unittest.TestSuite):
            def run(self, result):
                by_suite.call()
                return super().run(result)


        def load_tests(loader, tests, pattern):
            return WithAServer(tests)
    """
    files["test_0.py"] = case("pass")
    (results,) = run(project.start(files | stated("python -m unittest")), Selection(record=True))
    trace = results.trace

    def callers(module):
        numbers, is_lasting = trace.users(f"{module}.py", [1])
        return "all" if is_lasting else sorted(trace.tests[number][-1] for number in numbers)

    assert len(trace.complete) == 4
    assert callers("by_test") == ["1"]
    assert callers("by_class") == ["1", "2"]
    assert callers("by_module") == ["1", "2", "3"]
    assert callers("by_suite") == "all"
    assert users(trace, "") == []  # Discovery's own listing of the folder is not the project's.


SPAWNING = (
    SITE["manage.py"]
    .replace("import sys", "import sys, multiprocessing")
    .replace("    os.environ", "    multiprocessing.set_start_method('spawn')\n    os.environ")
)


@pytest.mark.parametrize(
    ("options", "files"),
    [("", {}), ("--parallel 2", {}), ("--parallel 2", {"manage.py": SPAWNING})],
    ids=["serial", "forked", "spawned"],
)
def test_django_reports_each_test_and_what_it_read(project, options, files):
    broken = {"shop/test_broken.py": case("self.fail()", "with self.subTest(f=lambda: 1): self.fail()", "pass")}
    project.start(SITE | files | broken | stated(f"python manage.py test --failfast --exclude-tag slow {options}"))
    (results,) = run(project, Selection(record=True))

    assert results.problem is None
    assert outcomes(results) == {
        "shop/tests.py::Pages::test_bold": PASSED,
        "shop/tests.py::Pages::test_price": PASSED,
        "shop/tests.py::Stock::test_count": PASSED,
        "shop/tests.py::Stock::test_name": PASSED,
        "shop/tests.py::Stock::test_slow": Outcome.DESELECTED,
        "shop/test_broken.py::A::test_0": FAILED,
        "shop/test_broken.py::A::test_1": FAILED,
        "shop/test_broken.py::A::test_2": PASSED,
    }
    assert len(results.trace.complete) == 5
    assert users(results.trace, "shop/templates/item.html") == ["test_bold", "test_price"]
    assert users(results.trace, "shop/templates/page.html") == ["test_bold", "test_price"]
    assert users(results.trace, "shop/fixtures/items.json") == ["test_count", "test_name"]
    assert users(results.trace, "shop/migrations/0001_initial.py") == "all"


def test_a_dead_worker_costs_only_its_own_test(project):
    files = {"shop/test_crash.py": case("os._exit(3)", "pass"), "shop/test_slow.py": case("time.sleep(1)")}
    (results,) = run(project.start(SITE | files | stated("python manage.py test --parallel 2")), Selection())
    failing = {test: outcome for test, outcome in outcomes(results).items() if outcome is not PASSED}
    assert (failing, results.problem) == ({"shop/test_crash.py::A::test_0": Outcome.CRASHED}, None)


RUNNERS = """
    import os
    import unittest

    from django.test.runner import DiscoverRunner


    class Extra(unittest.TestCase):
        def test_ready(self):
            self.assertEqual(os.environ["READY"], "yes")


    class Custom(DiscoverRunner):
        def run_suite(self, suite, **options):
            os.environ["READY"] = "yes"
            super().run_suite(unittest.TestSuite([Extra("test_ready")]), **options)
            return super().run_suite(suite, **options)


    class Foreign:
        def __init__(self, **options):
            pass

        def run_tests(self, labels):
            print("Ran the tests in another way.")
            return int(os.path.exists("fails"))
"""


def test_a_custom_runner_stays_in_charge(project):
    project.start(SITE | {"runners.py": RUNNERS} | stated("python manage.py test --testrunner runners.Custom"))
    everything, listing = run(project, Selection(record=True), Selection(only=frozenset()))
    assert (len(everything.executed), everything.fails, everything.problem) == (6, False, None)
    assert everything["runners.py::Extra::test_ready"].outcome is PASSED
    assert (list(listing.cases), listing.executed) == (list(everything.cases), [])


def test_a_runner_without_unittest_is_judged_by_its_exit_status(project):
    project.start(SITE | {"runners.py": RUNNERS} | stated("python manage.py test --testrunner runners.Foreign"))
    assert list(outcomes(run(project, Selection())[0]).values()) == [PASSED]
    assert outcomes(run(project.write({"fails": ""}), Selection())[0]) == {"": Outcome.UNLOADABLE}


@pytest.mark.parametrize("options", ["", "--keepdb"])
def test_a_narrowed_run_leaves_the_real_databases_alone(project, options):
    """Django would create no test database for a plain TestCase alone, whose queries would then reach the real one."""
    databases = '"NAME": "real.db", "TEST": {"NAME": "kept.db"}'
    files = {
        "site_settings.py": SITE["site_settings.py"].replace('"NAME": ":memory:"', databases),
        "shop/test_plain.py": "from shop.models import Item\n" + case("Item.objects.create()"),
        "kept.db": "mine",
    }
    project.start(SITE | files | stated(f"python manage.py test {options}"))
    (results,) = run(project, Selection(files=frozenset(["shop/test_plain.py"])))
    assert outcomes(results) == {"shop/test_plain.py::A::test_0": PASSED}
    assert not (project.root / "real.db").exists()
    assert (project.root / "kept.db").read_text() == "mine"


def test_a_broken_migration_fails_the_whole_suite(project):
    project.start(SITE | stated("python manage.py test")).write({"shop/migrations/0002_more.py": "1 / 0\n"})
    results, listing = run(project, Selection(record=True), Selection(only=frozenset()))
    assert (results[""].outcome, results[""].message) == (Outcome.UNLOADABLE, "ZeroDivisionError: division by zero")
    assert (len(listing.cases), listing.fails, listing.problem) == (5, False, None)  # A listing needs no database.


def test_what_a_library_caches_for_later_tests_is_credited_to_them(project):
    files = {
        "rates.py": """
            from django.utils.functional import SimpleLazyObject, cached_property


            class Bank:
                @cached_property
                def fee(self):
                    return 1


            def load():
                return Bank()


            bank = SimpleLazyObject(load)
        """,
        "test_rates.py": "from rates import bank\n" + case("bank.fee", "bank.fee"),
    }
    (results,) = run(project.start(files | stated("python -m unittest")), Selection(record=True))
    for line in (6, 10):
        _, is_lasting = results.trace.users("rates.py", [line])
        assert is_lasting
