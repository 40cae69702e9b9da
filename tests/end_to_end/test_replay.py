"""gate replay, on real histories."""

import json
import signal
import subprocess
import sys
import time

import pytest
from harness import ADD, BREAK, HARMLESS, LIBRARY, OLD_FAILURE, validator

IN_SRC = {path.replace("lib/", "src/lib/"): text for path, text in LIBRARY.items()}
# It fails at its second plain run. gate's own runs are in the other clone, and count in another file.
FLAKY = """
    import hashlib, os, pathlib


    def test_flaky():
        count = pathlib.Path(os.environ["HOME"], hashlib.sha256(__file__.encode()).hexdigest())
        with open(count, "a") as file:
            file.write(".")
        assert "/full/" not in __file__ or count.read_text() != ".."
"""


def column(document, name):
    return [commit[name] for commit in document["commits"]]


def test_each_commit_runs_its_own_code_with_carried_traces_and_the_checkout_is_left_alone(project):
    project.start(IN_SRC | OLD_FAILURE).venv(lib_dot_pth=f"{project.root}/src\n")
    project.edit("src/lib/sums.py", *HARMLESS[1:]).commit(message="Swap <b>")
    project.edit("src/lib/sums.py", "b + a", "a - b").commit(message="Break")
    project.git("checkout", "-q", "-b", "side")
    project.edit("src/lib/sums.py", "a - b", "a * b").commit()
    project.edit("src/lib/sums.py", "a * b", "a + b").commit()
    project.git("checkout", "-q", "work")
    project.git("merge", "-q", "--no-ff", "-m", "Merge the fix", "side")
    project.write({"src/lib/sums.py": "raise SystemExit('uncommitted')\n", "staged.txt": ""}).git("add", "staged.txt")
    before, page = project.state(), project.home / "replay.html"

    document = project.ask("replay", "--output", f"html={page}")

    assert column(document, "subject") == ["Swap <b>", "Break", "Merge the fix"]
    assert column(document, "agreement") == ["agreed", "caught", "agreed"]
    swap, broken, _ = document["commits"]
    # Only a trace leaves test_negate out. The old failure has no complete trace, so it runs.
    assert (swap["gate"]["tests"], swap["suite"]["tests"], swap["suite"]["old_failures"]) == (2, 4, 1)
    assert broken["suite"]["broken"] == [ADD]
    assert "is the first commit" in document["notes"][-1]
    assert "Swap &lt;b&gt;" in page.read_text()
    assert project.state() == before
    assert not (project.root / ".gate").exists() and not list(project.temp.iterdir())


def test_a_miss_is_reported_under_todays_uncommitted_settings_and_a_flake_is_none(project):
    project.library({"tests/test_flaky.py": FLAKY, "gate.yaml": "not a setting: 1\n"})
    project.edit("lib/words.py", "text.title()", "str.title(text)").commit()
    missed = project.edit(*BREAK).commit()
    project.write({"gate.yaml": "radius: {method: graph, depth: 0}\n"})

    document = project.ask("replay", exits=1)

    assert column(document, "agreement") == ["agreed", "missed"]
    assert document["commits"][0]["suite"]["flaky"] == ["tests/test_flaky.py::test_flaky"]
    assert (document["misses"], document["commits"][1]["suite"]["broken"]) == ([missed], [ADD])


def test_the_advice_saves_what_it_says_and_spares_a_file_that_a_test_reads(project):
    reader = "import pathlib\n\n\ndef test_rate():\n    assert pathlib.Path('rate' + 's.js' + 'on').read_text()\n"
    project.library({"deploy.yaml": "a: 1\n", "rates.json": "1", "tests/test_rate.py": reader, "tools/bump.py": ""})
    project.commit({"deploy.yaml": "a: 2\n", "tools/bump.py": "print(1)\n"})
    project.commit({"rates.json": "2"})

    document = project.ask("replay")

    (advice,) = document["advice"]
    assert (advice["key"], advice["subjects"]) == (["radius", "inert"], ["deploy.yaml", "tools/bump.py"])
    first = document["commits"][0]["gate"]
    assert first["widened"] and "deploy.yaml" in first["reasons"][0] and first["tests"] == advice["tests"] == 4
    project.write({"gate.yaml": advice["yaml"]})
    assert column(project.ask("replay", "--cold", "HEAD~2..HEAD~1"), "share") == [0]


def test_an_editable_install_in_an_activated_environment_leads_to_the_clone(project):
    """The finder maps a name that no folder has, so only the environment can tell where the code is."""
    test = "from other_name import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"
    project.library({"tests/test_sums.py": test})
    project.edit(*BREAK).commit()
    finder = f"""
        import importlib.util, sys

        class Finder:
            def find_spec(name, path=None, target=None):
                if name == "other_name":
                    return importlib.util.spec_from_file_location(name, "{project.root}/lib/sums.py")

        sys.meta_path.append(Finder)
    """
    project.venv(__editable___lib_finder_dot_py=finder, lib_dot_pth="import __editable___lib_finder\n")
    environment = (project.root / ".venv").rename(project.home / "environment")

    document = project.ask("replay", "--cold", env={"VIRTUAL_ENV": str(environment)})

    assert column(document, "agreement") == ["caught"]
    assert document["recording_seconds"] is None


def test_a_commit_whose_dependencies_are_not_installed_is_not_compared(project):
    project.library().edit("pyproject.toml", 'version = "1"', 'version = "1"\ndependencies = ["absent-package"]')
    project.commit({"lib/__init__.py": "import absent_package\n"})
    project.edit(*HARMLESS).commit()

    document = project.ask("replay", "--cold", exits=3)

    assert column(document, "agreement") == ["not_compared"] * 2
    adds_it, later = (suite["problem"] for suite in column(document, "suite"))
    assert "not those installed" in adds_it and "absent_package" in later


def test_a_command_that_gives_only_an_exit_status_is_compared_by_that(project):
    project.start({"gate.yaml": "commands: {unit: {kind: test, run: sh check.sh}}\n", "check.sh": "grep -q 1 x.c\n"})
    project.commit({"x.c": "1"})
    project.commit({"x.c": "2"})

    document = project.ask("replay")

    assert (column(document, "agreement"), column(document, "share")) == (["agreed", "caught"], [None, None])


def test_a_submodule_follows_each_commit(project):
    inner = project.home / "inner"
    project.git("init", "-q", inner)
    for text in ("1", "2"):
        (inner / "x.c").write_text(text)
        project.git("add", "x.c", cwd=inner)
        project.git("commit", "-qm", text, cwd=inner)
    project.start({"gate.yaml": "commands: {unit: {kind: test, run: grep -q 1 inner/x.c}}\n"})
    project.git("submodule", "add", "-q", inner, "inner")
    for revision in ("HEAD~1", "origin/HEAD"):
        project.git("checkout", "-q", revision, cwd="inner")
        project.commit()

    assert column(project.ask("replay", "--cold"), "agreement") == ["agreed", "caught"]


def test_a_workspaces_own_package_is_the_clones(project):
    test = "require('node:test')('one', () => require('node:assert').equal(require('one'), 1));\n"
    project.using("node", "npm").start(
        {
            ".gitignore": "node_modules/\n",
            "package.json": '{"name": "app", "workspaces": ["one"], "scripts": {"test": "node --test"}}',
            "one/package.json": '{"name": "one"}',
            "one/index.js": "module.exports = 1;\n",
            "one.test.js": test,
        }
    )
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/one").symlink_to("../one")
    project.commit({"one/index.js": "module.exports = 2 - 1;\n"})
    project.commit({"one/index.js": "module.exports = 2;\n"})

    document = project.ask("replay")

    assert (column(document, "agreement"), column(document, "share")) == (["agreed", "caught"], [1, 1])


def test_ctrl_c_shows_what_was_done_and_leaves_nothing_behind(project):
    waits = (
        "import os, time\n\n\ndef test_waits():\n    open(os.environ['NOTES'], 'w').write('in')\n    time.sleep(60)\n"
    )
    project.library().commit({"README.md": "Hello\n"}, "Greet")
    project.commit({"tests/test_waits.py": waits})
    argv = [sys.executable, "-P", *project.program, "replay", "--cold", "--format", "json"]
    with subprocess.Popen(argv, cwd=project.root, env=project.env, stdout=subprocess.PIPE) as gate:
        while not project.notes() and gate.poll() is None:
            time.sleep(0.05)
        gate.send_signal(signal.SIGINT)
        document = json.loads(gate.communicate()[0])

    validator("replay").validate(document)
    assert (gate.returncode, document["complete"], column(document, "subject")) == (130, False, ["Greet"])
    assert not list(project.temp.iterdir())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("nothing", "nothing is not a commit"),
        ("HEAD..main", "no commit to replay"),
        ("main...HEAD", "two dots"),
        ("main", "is the first commit"),
    ],
)
def test_a_range_without_commits_is_refused(project, given, message):
    project.library().commit()
    assert message in project.call("replay", given).exits(2).err


def test_a_shallow_clone_says_how_to_get_more_history(project):
    project.library().commit()
    project.git("clone", "-q", "--depth", "1", project.root.as_uri(), project.home / "shallow")
    assert "git fetch --deepen" in project.call("replay", cwd=project.home / "shallow").exits(2).err
