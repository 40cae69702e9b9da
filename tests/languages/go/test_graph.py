"""The radius in Go. No toolchain is needed to plan."""

import pytest

GO = {
    "go.mod": "module shop\n",
    "a/a.go": 'package a\n\nimport _ "embed"\n\n//go:embed "text files" all:more/*.md\nvar text string\n',
    "a/text files/deep/one.txt": "",
    "a/more/notes.md": "",
    "a/a_test.go": 'package a\n\nimport "shop/helper"\n',
    "a/second_test.go": "package a_test\n",
    "a/testdata/case.txt": "",
    "b/b.go": 'package b\n\nimport alias "shop/a"\n',
    "b/b_test.go": "package b\n",
    "helper/helper.go": "package helper\n",
    "c/c_test.go": "package c\n",
}
A = ("a/a_test.go", "a/second_test.go")


@pytest.mark.parametrize(
    ("changed", "tests"),
    [
        ("a/a.go", (*A, "b/b_test.go")),
        ("a/text files/deep/one.txt", (*A, "b/b_test.go")),
        ("a/more/notes.md", (*A, "b/b_test.go")),
        ("a/testdata/case.txt", A),
        ("helper/helper.go", A),
        ("a/second_test.go", A),
    ],
)
def test_go_packages_test_imports_embed_and_testdata(memory_project, changed, tests):
    found = memory_project.radius_of_an_edit(GO, changed)
    assert (found.tests, found.degraded) == (tests, False)
