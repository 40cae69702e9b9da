"""Matching a path as a tool wrote it to a file of the repository."""

import pytest

from gate.engine.anchors import Anchors


@pytest.mark.parametrize(
    "path",
    [
        "pkg/lib/a b.py",
        "./lib/a b.py",
        "lib\\a b.py",
        "/repo/pkg/lib/a b.py",
        "file:///repo/pkg/lib/a%20b.py",
        "/ci/work/pkg/lib/a b.py",
        "C:\\w\\pkg\\lib\\a b.py",
        "b/pkg/lib/a b.py",
        "a b.py",
    ],
)
def test_paths_anchor(path):
    assert Anchors({"pkg/lib/a b.py", "other.py"}, "/repo", "pkg")(path) == "pkg/lib/a b.py"
