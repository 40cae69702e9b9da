"""The plugin that tells fast tests from slow ones."""

import sys

import pytest
from harness import ROOT

TESTS = """
    import os, subprocess, threading
    import pytest, sh

    @pytest.fixture
    def project(): pass

    @pytest.fixture(scope="module")
    def started(): os.system("true")

    def test_plain(): pass
    def test_with_a_project(project): subprocess.run(["true"])
    @pytest.mark.slow
    def test_marked(): subprocess.run(["true"])

    def test_subprocess(): subprocess.run(["true"])
    def test_sh(): sh.true()
    def test_fixture(started): pass
    def test_thread():
        thread = threading.Thread(target=subprocess.run, args=(["true"],))
        thread.start()
        thread.join()
"""


@pytest.mark.parametrize(
    ("marks", "summary", "exits"),
    [("not slow", "3 failed, 1 passed, 2 deselected", 1), ("slow", "2 passed, 5 deselected", 0)],
)
def test_only_a_slow_test_may_start_a_process(project, marks, summary, exits):
    project.write({"test_it.py": TESTS})
    command = [sys.executable, "-m", "pytest", "-p", "no_processes", "-m", marks]
    output = project.run(*command, env={"PYTHONPATH": str(ROOT / "tests")}).exits(exits).out
    assert summary in output
    assert ("ERROR test_it.py::test_fixture" in output) == (marks == "not slow")
