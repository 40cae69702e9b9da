"""The page on adding a runner is followed to the letter, in a copy of gate."""

import re
import shutil

import pytest
from harness import ROOT, cells
from test_manual import follow

PAGE = ROOT / "docs/how-to/add-a-runner.md"
STEP = re.compile(r"(?ms)^(?:Create|Edit) `(?P<path>[^`]+)`:$|^```(?P<language>\w+)\n(?P<block>.*?)^```$")
TOTAL, ROUNDING = "tests/prices.toy::test_total", "tests/prices.toy::test_rounding"


def make_the_pages_changes(checkout):
    """Each block belongs to the file that was named last. It is that file's content, or a diff to it."""
    for step in STEP.finditer(PAGE.read_text()):
        if step["path"]:
            file = checkout / step["path"]
        elif step["language"] == "diff":
            lines = step["block"].splitlines(keepends=True)
            old = "\n" + "".join(line[1:] for line in lines if not line.startswith("+"))
            new = "\n" + "".join(line[1:] for line in lines if not line.startswith("-"))
            assert file.read_text().count(old) == 1, f"the page's edit no longer fits {file.name}"
            file.write_text(file.read_text().replace(old, new))
        elif step["language"] not in ("console", "text"):  # Those are only shown.
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(step["block"])


@pytest.fixture
def checkout(project):
    """A project that holds a copy of gate with the page's changes, and whose `gate` is that copy."""
    for folder in ("gate", "rules", "schemas"):
        shutil.copytree(ROOT / folder, project.root / folder)
    make_the_pages_changes(project.root)
    project.env["PYTHONPATH"] = str(project.root)
    return project.with_every_attempt().with_gate_on_path()


def test_the_page_prints_what_it_shows(checkout):
    follow(checkout, PAGE)


def test_a_runner_with_only_the_defaults_gets_the_right_verdicts(checkout):
    shop = checkout
    shop.root /= "toy-shop"
    (shop.root / "toytest").chmod(0o755)
    shop.start({"tests/other.toy": "test_other() { true; }\n"})

    shop.edit("prices.toy", "$1 + $2", "$2 + $1")
    assert shop.ask("plan")["radius"]["tests"] == ["tests/other.toy", "tests/prices.toy"]
    assert cells(shop.check(exits=0)) == {"still_failing": [ROUNDING]}

    shop.edit("prices.toy", "$2 + $1", "$1 - $2")
    assert cells(shop.check(exits=1)) == {"regressed": [TOTAL], "still_failing": [ROUNDING]}

    shop.edit("tests/prices.toy", "test_total", "unused_total")
    assert cells(shop.check(exits=1)) == {"silenced": [TOTAL], "still_failing": [ROUNDING]}
