"""Whole checks of projects that test with unittest or Django."""

from harness import cells, only_tests
from sites import SITE

SHOP = {
    ".gitignore": "__pycache__/\n",
    "Makefile": "test:\n\tpython -W error -m unittest discover -s tests\n",
    "shop.py": '''
        import warnings


        def double(n):
            return n * 2


        def legacy():
            return 1


        def half(n):
            """
            >>> half(2)
            1.0
            """
            return n / 2


        def third(n):
            """
            >>> third(3)
            1.0
            """
            return n / 3


        class Cart:
            pass
    ''',
    "tests/test_docs.py": "import doctest\nimport shop\n\n\ndef load_tests(*args):\n    return doctest.DocTestSuite(shop)\n",
    "tests/test_cart.py": """
        import unittest

        from shop import Cart


        class Carts(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.cart = Cart()

            def test_exists(self):
                self.assertTrue(self.cart)
    """,
    "tests/test_shop.py": """
        import unittest

        import shop


        class Prices(unittest.TestCase):
            def test_double(self):
                self.assertEqual(shop.double(2), 4)

            def test_legacy(self):
                self.assertEqual(shop.legacy(), 1)

            def test_old(self):
                self.assertEqual(shop.double(0), 1)
    """,
}
DOUBLE = "tests/test_shop.py::Prices::test_double"


def reproduces(project, report):
    (finding,) = (finding for finding in report["findings"] if finding["cell"] == "regressed")
    return "Ran 1 test" in project.run("sh", "-c", finding["reproduce"]).exits(1).err


def test_a_break_beside_an_old_failure(project):
    report = only_tests(project.start(SHOP).edit("shop.py", "n * 2", "n * 3"), exits=1)
    assert cells(report) == {"regressed": [DOUBLE], "still_failing": ["tests/test_shop.py::Prices::test_old"]}
    assert reproduces(project, report)


def test_deleted_tests_are_replayed(project):
    project.start(SHOP).write({"tests/test_shop.py": None, "tests/test_cart.py": None})
    project.edit("shop.py", "n * 2", "n * 3")
    project.edit("shop.py", "    return 1\n", "    warnings.warn('old', DeprecationWarning)\n    return 1\n")
    project.edit("shop.py", "class Cart", "class Basket")
    project.edit("shop.py", "    >>> half(2)\n    1.0\n", "").edit("shop.py", "n / 2", "n // 2")
    project.edit("shop.py", "def third", "def a_third").edit("shop.py", ">>> third", ">>> a_third")
    assert cells(only_tests(project, exits=1)) == {
        "silenced": ["tests/test_docs.py::shop.half", DOUBLE],
        "retired": [
            "tests/test_cart.py::Carts::test_exists",
            "tests/test_docs.py::shop.third",
            "tests/test_shop.py::Prices::test_legacy",
            "tests/test_shop.py::Prices::test_old",
        ],
    }


def test_a_recorded_run_stands_for_the_check_and_narrows_the_next(project):
    project.start(SITE).edit("shop/models.py", "self.name.title()", "self.name.capitalize()")
    project.gate("run", "--", "python", "manage.py", "test", "-v", "2").exits(0)
    assert only_tests(project, exits=0)["tests"]["ran"] == 0
    project.commit()

    report = only_tests(project.edit("shop/templates/page.html", "EUR", "USD"), "--base", "HEAD", exits=1)
    assert (report["tests"]["ran"], cells(report)) == (2, {"regressed": ["shop/tests.py::Pages::test_price"]})
    assert reproduces(project, report)
