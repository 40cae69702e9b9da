"""Whole checks of changes that leave state behind for tests which never execute them."""

import pytest
from harness import ADD, cells, only_tests
from sites import SITE

POLLUTER = "from lib import sums\n\n\ndef test_patch():\n    sums.add.__code__ = (lambda a, b: 0).__code__\n"


def test_a_polluting_test_runs_in_the_order_of_the_suite(project):
    only_tests(project.library(), "--all", exits=0)
    assert cells(only_tests(project.write({"tests/test_z.py": POLLUTER}), exits=0)) == {}

    project.write({"tests/test_z.py": None, "tests/test_a.py": POLLUTER})
    assert cells(only_tests(project, exits=1)) == {"regressed": [ADD]}
    assert "tests/test_a.py:5 writes to shared state of lib/sums.py" in project.call("explain", ADD).exits(0).out


def test_a_django_test_that_changes_a_class_for_the_others(project):
    only_tests(project.start(SITE), "--all", exits=0)
    polluter = """
        from django.test import TestCase

        from shop.models import Item


        class Labels(TestCase):
            def test_plain(self):
                Item.label = lambda self: ""
    """
    report = only_tests(project.write({"shop/test_labels.py": polluter}), exits=1)
    assert [test.rpartition("::")[0] for test in cells(report)["regressed"]] == ["shop/tests.py::Stock"]


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_the_file_that_fills_a_registry_is_imported(project, runner):
    case = "import unittest\n{}\nclass Cases(unittest.TestCase):\n    def test(self):\n        {}\n"
    project.start(
        {
            ".gitignore": "__pycache__/\n",
            "Makefile": f"test:\n\tpython -m {runner}\n",
            "hooks.py": "HOOKS = []\n",
            "plugin.py": "from hooks import HOOKS\n\n\ndef hook():\n    return 1\n\n\nHOOKS.append(hook)\n",
            "test_hooks.py": case.format("from hooks import HOOKS", "assert all(hook() for hook in HOOKS)"),
            "test_plugin.py": case.format("import plugin", "assert plugin.hook"),
        }
    )
    only_tests(project, "--all", exits=0)
    report = only_tests(project.edit("plugin.py", "return 1", "return 0"), exits=1)
    assert cells(report) == {"regressed": ["test_hooks.py::Cases::test"]}
    assert report["tests"]["ran"] == 1
