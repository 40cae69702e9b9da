"""What the pytest runner says of single tests: their skipped subtests, and deprecations raised as errors."""

import os
from unittest import mock

import pytest

from gate.languages import runner_named
from gate.model.plan import Narrowing
from gate.model.progress import quietly
from gate.model.results import Outcome, Selection
from gate.workflows import check, plan, session


def run(project, selection):
    with mock.patch.dict(os.environ, project.env, clear=True), session.opened(session.Options(project.root)) as current:
        planned = plan.make(current, Narrowing())
        context = check.context_for(current, planned, check.CheckOptions(), quietly)
        (command,) = (command for command in planned.discovered if command.runner == "pytest")
        return runner_named("pytest").run(context.job(context.sides.head(), command, "tests"), selection)


SUBTESTS = """
    import unittest

    import pytest


    def test_fixture(subtests):
        with subtests.test("runs"):
            pass
        with subtests.test("skips", thing=object()):
            pytest.skip("no")
        with subtests.test(size=2):
            pytest.xfail("not yet")


    def test_after_a_failure(subtests):
        with subtests.test("fails"):
            assert False
        with subtests.test("skips"):
            pytest.skip("no")


    class TestSizes(unittest.TestCase):
        def test_method(self):
            for size in (1, 2):
                with self.subTest(size=size):
                    if size == 1:
                        self.skipTest("no")
"""


@pytest.mark.parametrize("options", ["-q", "-v", "-n 2"])
def test_skipped_subtests_are_named_and_leave_the_outcome_alone(project, options):
    project.library({"tests/test_parts.py": SUBTESTS}, f'addopts = "{options}"\n')
    results = run(project, Selection(files=frozenset(["tests/test_parts.py"])))
    assert {
        test.rpartition("::")[2]: (case.outcome, case.skipped_subtests) for test, case in results.cases.items()
    } == {
        "test_fixture": (Outcome.PASSED, ("[skips] (thing=<object object at >)", "(size=2)")),
        "test_after_a_failure": (Outcome.FAILED, ("[skips]",)),
        "test_method": (Outcome.PASSED, ("(size=1)",)),
    }


WARNINGS = """
    import warnings

    import pytest

    {mark}

    class Removed(PendingDeprecationWarning):
        pass


    @pytest.mark.parametrize("category", [DeprecationWarning, FutureWarning, Removed, UserWarning])
    def test_issues(category):
        warnings.warn("old", category)


    def test_expects():
        with pytest.warns(FutureWarning):
            warnings.warn("old", FutureWarning)
        with pytest.deprecated_call():
            warnings.warn("old", DeprecationWarning)
"""
FIXTURE = "@pytest.fixture(autouse=True)\n    def strict():\n        warnings.simplefilter('error')\n"


@pytest.mark.parametrize(
    ("settings", "variables", "mark"),
    [
        ('filterwarnings = ["error"]\n', {}, ""),
        ('addopts = "-W error -n 2"\npythonpath = ["tests"]\n', {}, ""),
        ("", {"PYTHONWARNINGS": "error"}, ""),
        ("", {}, "pytestmark = pytest.mark.filterwarnings('error')"),
        ("", {}, FIXTURE),
    ],
    ids=["ini", "option", "variable", "mark", "fixture"],
)
def test_deprecations_are_recognised_and_can_be_ignored(project, settings, variables, mark):
    project.library({"tests/test_old.py": WARNINGS.format(mark=mark)}, settings).env.update(variables)

    def failures(selection):
        results = run(project, selection)
        assert results["tests/test_old.py::test_expects"].outcome is Outcome.PASSED
        return {
            test.partition("[")[2][:-1]: case.deprecated for test, case in results.entries() if case.outcome.failing
        }

    deprecations = {"DeprecationWarning": True, "FutureWarning": True, "Removed": True}
    assert failures(Selection()) == deprecations | {"UserWarning": False}
    assert failures(Selection(ignore_deprecations=True)) == {"UserWarning": False}


def test_a_deprecation_while_a_file_loads(project):
    source = "import warnings\n\nwarnings.warn('old', DeprecationWarning)\n\n\ndef test_it():\n    pass\n"
    project.library({"tests/test_old.py": source}, 'filterwarnings = ["error::DeprecationWarning"]\n')
    test = "tests/test_old.py::test_it"
    assert run(project, Selection())[test].deprecated
    assert run(project, Selection(ignore_deprecations=True))[test].outcome is Outcome.PASSED


def test_a_cached_template_is_credited_to_each_test_that_renders_it(project):
    tests = """
        import jinja2
        import pytest

        pages = jinja2.Environment(loader=jinja2.FileSystemLoader("pages"))


        @pytest.mark.parametrize("visit", [1, 2])
        def test_page(visit):
            assert pages.get_template("a.html").render() == "a"
    """
    trace = run(project.library({"tests/test_pages.py": tests, "pages/a.html": "a"}), Selection(record=True)).trace
    numbers, is_lasting = trace.users("pages/a.html")
    assert (sorted(trace.tests[number][-3:] for number in numbers), is_lasting) == (["[1]", "[2]"], False)
