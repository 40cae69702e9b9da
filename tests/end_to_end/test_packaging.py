"""Changes to packaging, checked with a build backend that the project carries itself."""

from harness import HARMLESS, LIBRARY, stopping

BACKEND = """
    import pathlib


    def prepare_metadata_for_build_wheel(folder):
        pathlib.Path("left-by-the-build").touch()
        assert "refused" not in pathlib.Path("pyproject.toml").read_text(), "the backend refuses it"
"""


def packaged(project, requires="", description="fine"):
    system = f'[build-system]\nrequires = [{requires}]\nbuild-backend = "backend"\nbackend-path = ["tools"]\n'
    fields = f'version = "1"\nreadme = "README.md"\ndescription = "{description}"'
    manifest = system + LIBRARY["pyproject.toml"].replace('version = "1"', fields)
    return project.library({"pyproject.toml": manifest, "tools/backend.py": BACKEND, "README.md": "# Lib\n"})


def test_metadata_that_no_longer_builds_blocks_and_leaves_the_tree_alone(project):
    before = packaged(project).edit("pyproject.toml", "fine", "refused").state()
    (finding,) = project.check(exits=1)["findings"]
    assert (finding["cell"], finding["path"]) == ("regressed", "pyproject.toml")
    assert "the backend refuses it" in finding["detail"]
    assert project.state() == before


def test_metadata_that_never_built_does_not_block(project):
    packaged(project, description="refused").edit("pyproject.toml", '"1"', '"2"')
    assert [finding["cell"] for finding in project.check(exits=0)["findings"]] == ["still_failing"]


def test_without_the_backend_the_named_files_are_still_checked(project):
    packaged(project, requires='"an-absent-backend"').edit("pyproject.toml", '"1"', '"2"')
    assert [finding["cell"] for finding in project.check(exits=0)["findings"]] == ["missing_tool"]
    project.git("checkout", "pyproject.toml")
    assert project.write({"README.md": "# Lib\n\n"}).commands() == []
    project.git("mv", "README.md", "README.rst")
    assert stopping(project.check(exits=1)) == ["regressed"]


def test_a_dependency_in_a_file_that_setup_py_reads_must_be_installed(project):
    script = "from setuptools import setup\nsetup(install_requires=open('lib/needs.list').read().split())\n"
    files = {"setup.py": script, "lib/needs.list": "pytest>=7\n", "pyproject.toml": None, "pytest.ini": ""}
    project.library(files).edit(*HARMLESS).edit("lib/needs.list", "7", "700")
    assert stopping(project.check("--only", "test", exits=3)) == ["stale_environment"]
