"""The radius in Rust. No toolchain is needed to plan."""

import pytest
from shops import crate

RUST = {
    "Cargo.toml": '[workspace]\nmembers = ["*"]\n[workspace.dependencies]\nalias = { path = "a", package = "a" }\n',
    "a/Cargo.toml": crate("a"),
    "a/src/lib.rs": '#![doc = include_str!("../README.md")]\nmod inner;\n',
    "a/src/inner.rs": "",
    "a/README.md": "",
    "a/tests/it/main.rs": "",
    "b/Cargo.toml": crate("b", "[dependencies]\nalias.workspace = true\n"),
    "b/src/main.rs": "",
    "c/Cargo.toml": crate("c", '[lib]\npath = "c.rs"\n[dev-dependencies]\nb = { path = "../b" }\n'),
    "c/c.rs": "",
    "d/Cargo.toml": crate("d", '[dependencies]\nc = { path = "../c" }\n'),
    "d/src/lib.rs": "",
}
OWN = ("a/src/lib.rs", "a/tests/it/main.rs")


@pytest.mark.parametrize(
    ("changed", "tests"),
    [
        ("a/src/inner.rs", (*OWN, "b/src/main.rs", "c/c.rs")),
        ("a/README.md", (*OWN, "b/src/main.rs", "c/c.rs")),
        ("a/tests/it/main.rs", OWN),
        ("c/c.rs", ("c/c.rs", "d/src/lib.rs")),
    ],
)
def test_crates_by_path_and_workspace_dependencies(memory_project, changed, tests):
    found = memory_project.radius_of_an_edit(RUST, changed)
    assert (found.tests, found.degraded) == (tests, False)
