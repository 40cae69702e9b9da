"""The radius of a change that crosses from one language to another."""

from shops import crate

PYTHON = {"pytest.ini": "", "test_plain.py": "", "test_starts.py": "import subprocess\nsubprocess.run(['tool'])\n"}


def test_a_python_test_that_starts_a_process_depends_on_a_go_program(memory_project):
    files = PYTHON | {"go.mod": "module tool\n", "main.go": "package main\n", "main_test.go": "package main\n"}
    assert memory_project.radius_of_an_edit(files, "main.go").tests == ("main_test.go", "test_starts.py")
    assert [line.split()[-1] for _, line in memory_project.commands() if "test" in line] == ["./...", "test_starts.py"]


def test_every_python_test_depends_on_a_native_library(memory_project):
    files = PYTHON | {"Cargo.toml": crate("ext", '[lib]\ncrate-type = ["cdylib"]\n'), "src/lib.rs": ""}
    assert memory_project.radius_of_an_edit(files, "src/lib.rs").tests == (
        "src/lib.rs",
        "test_plain.py",
        "test_starts.py",
    )
