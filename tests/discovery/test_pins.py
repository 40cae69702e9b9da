"""What a change asks for, against what is installed."""

import json

import pytest
from packaging.version import Version

from gate.discovery import pins
from gate.discovery.files import Files
from gate.model.config import Pins
from gate.model.globs import Globs

PYTHON = pins.Python("3.11", {"my-dep": Version("1.5")})
TEXT = Pins(Globs(()), "requirements")
PYPROJECT = Pins(Globs(()), "requirements", ("project.dependencies", "dependency-groups.*"))


class Tree(dict):
    read = dict.get


def sides(path, *texts):
    return [Files(Tree({path: text.encode()})) for text in texts]


@pytest.mark.parametrize(
    ("old", "new", "unmet"),
    [
        ("my_dep>=1", "My.Dep[x] >= 2  # why", ["1.5"]),
        ("my-dep==1.5", "\ufeff-r base.txt\r\nmy-dep==2 \\\r\n    --hash=sha256:00\r\n", ["1.5"]),
        ("", "my-dep<1", ["1.5"]),
        ("", "other", [None]),
        ("other==1", "other==2", []),
        ("my-dep>=1", "my-dep>=1.2", []),
        ("my-dep==0.1", "my-dep==0.2", []),
        ("my-dep", "my-dep>=2; python_version >= '3.12'\nmy-dep; python_version < '3.12'", []),
        ("", "other; sys_platform == 'win32'\n./vendored\n-e .", []),
    ],
)
def test_a_requirements_file(old, new, unmet):
    found = pins.in_python("r.txt", TEXT, *sides("r.txt", old, new), PYTHON)
    assert [one.installed for one in found] == unmet


@pytest.mark.parametrize(
    ("new", "unmet"),
    [
        ("[project]\ndependencies = ['my-dep>2']", ["1.5"]),
        ("[dependency-groups]\ndev = ['my-dep>2', 'other', {include-group = 'more'}]", ["1.5"]),
        ("[dependency-groups]\noldest = ['my-dep==1']", []),
        ("project = 3\n[dependency-groups", []),
    ],
)
def test_a_manifest(new, unmet):
    old = "[dependency-groups]\ndev = ['my-dep']"
    assert [one.installed for one in pins.in_python("p.toml", PYPROJECT, *sides("p.toml", old, new), PYTHON)] == unmet


@pytest.mark.parametrize(
    ("form", "path", "text"),
    [
        ("npm", "package-lock.json", '{"packages": {"": {"version": "V"}, "node_modules/@a/b": {"version": "V"}}}'),
        ("pnpm", "pnpm-lock.yaml", "importers:\n  .:\n    dependencies:\n      '@a/b': {version: V(peer@1.0.0)}\n"),
    ],
)
@pytest.mark.parametrize(("installed", "unmet"), [("1.0.0", ["@a/b"]), ("2.0.0", [])])
def test_a_javascript_lockfile(tmp_path, form, path, text, installed, unmet):
    (tmp_path / "node_modules/@a/b").mkdir(parents=True)
    (tmp_path / "node_modules/@a/b/package.json").write_text(json.dumps({"version": installed}))
    both = sides(path, text.replace("V", "1.0.0"), text.replace("V", "2.0.0"))
    assert [one.name for one in pins.in_node(path, Pins(Globs(()), form), *both, tmp_path)] == unmet
