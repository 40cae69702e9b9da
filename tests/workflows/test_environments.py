"""What may differ between two machines on which the same traces apply."""

import json

import pytest
from harness import configured

from gate.languages.python.environment.toolchain import PythonToolchain
from gate.languages.toolchain import Machine
from gate.model.command import Command
from gate.workflows.environments import portable_content


@pytest.mark.parametrize(
    ("first", "second", "is_own", "is_same"),
    [
        ("1.2.dev3+g5c0ffee", "1.2.dev4+gdec0ded.d20260131", True, True),
        ("1.2.dev3+g5c0ffee", "1.3.dev3+g5c0ffee", True, False),
        ("1.2", "1.3", True, False),
        ("1.2.dev3+g5c0ffee", "1.2.dev4+gdec0ded", False, False),
    ],
)
def test_only_the_commit_in_the_projects_own_version_is_ignored(tmp_path, first, second, is_own, is_same):
    root = tmp_path / "a project"

    def installed(version):
        site = tmp_path / version
        (site / f"lib-{version}.dist-info").mkdir(parents=True)
        (site / f"__editable__.lib-{version}.pth").touch()
        source = root if is_own else tmp_path / "a project of others"
        (site / f"lib-{version}.dist-info/direct_url.json").write_text(json.dumps({"url": source.as_uri()}))
        return PythonToolchain().installed(Machine(root, {}, configured()), Command(("pytest",)), [str(site)])

    assert (installed(first) == installed(second)) == is_same


def test_a_generated_version_file_is_the_same_at_the_next_commit(tmp_path):
    def content(name, version, commit):
        (tmp_path / name).write_text(f"version = '{version}.dev3+{commit}'\ncommit_id = '{commit}'\n")
        return portable_content(tmp_path / name)

    assert content("_version.py", "1.2", "g5c0ffee") == content("_version.py", "1.2", "gdec0ded")
    assert content("_version.py", "1.2", "g5c0ffee") != content("_version.py", "1.3", "g5c0ffee")
    assert content("settings.py", "1.2", "g5c0ffee") != content("settings.py", "1.2", "gdec0ded")
