"""The two kinds of project that a test can ask for: a real repository, and one in memory."""

import re
import shutil

import pytest

pytest.register_assert_rewrite("harness")

from harness import ROOT, Project  # noqa: E402
from in_memory import MemoryProject  # noqa: E402


@pytest.fixture(scope="session")
def quick_rules(tmp_path_factory):
    """The bundled rules, but with two passes at the base for a flip. More would double the time of the tests."""
    rules = shutil.copytree(ROOT / "rules", tmp_path_factory.mktemp("quick") / "rules")
    (rules / "check.yaml").write_text(
        re.sub(r" base_passes: \d+", " base_passes: 2", (rules / "check.yaml").read_text())
    )
    return rules


@pytest.fixture
def project(tmp_path, quick_rules):
    return Project(tmp_path.resolve(), quick_rules)


@pytest.fixture(scope="session")
def empty_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("empty").resolve()


@pytest.fixture
def memory_project(empty_folder):
    return MemoryProject(empty_folder)
