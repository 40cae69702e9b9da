import json
import os
import pty
import random
import re
import subprocess
import sys

import pytest
from harness import ADD, BREAK, OLD, OLD_FAILURE

from gate.render import escape

HOSTILE = "odd\\n::error::x\\n ##[group]y\\x1b[2J<script>z</script>\\n```\\n# heading"


@pytest.mark.parametrize("seed", range(50))
def test_any_text_is_one_inert_line(seed):
    rng = random.Random(seed)
    text = "".join(
        rng.choices(["::", ":", "##[", "#", "\n", "\r", "\x1b", "\x9b", "\udce9", " ", "`", "<a>", "|", "é"], k=12)
    )
    line = escape.line(text)
    assert line.isprintable() and not line.lstrip().startswith("::") and "##[" not in line
    assert not re.search(r"[<|`]", re.sub(r"\\.", "", escape.markdown(text)))
    fence = re.match("`+", escape.code(text))[0]
    assert fence not in escape.code(text)[len(fence) : -len(fence)]


def test_a_block_says_what_where_and_how_to_see_it(project):
    out = project.library(OLD_FAILURE).edit(*BREAK).gate("check").exits(1).out
    assert out.splitlines()[:7] == [
        "BLOCK: something became worse",
        "1 regressions · 0 new-high-in-diff · 1 pre-existing · 0 observations",
        "",
        f"regressed  {ADD}",
        "  base: passed 2 of 2 · head: failed 3 of 3",
        "  | assert add(1, 2) == 3",
        "  | assert -1 == 3",
    ]
    assert "1 still failing" in out and OLD not in out
    assert OLD in project.gate("check", "--verbose").out
    assert "1 failed" in project.run("sh", "-c", re.search("reproduce: (.*)", out)[1]).exits(1).out


def test_many_tests_broken_by_one_error_are_one_entry(project):
    many = "import pytest, lib.sums\n@pytest.mark.parametrize('n', range(200))\ndef test_n(n): pass\n"
    project.library({"tests/test_many.py": many}).write({"lib/sums.py": "import not_there\n"})
    out = project.gate("check").exits(1).out
    assert "202 tests, one cause" in out and out.count("No module named 'not_there'") == 1
    assert len(out.splitlines()) < 25


def test_a_tests_text_stays_text_in_every_format(project):
    project.library().write({"tests/test_odd.py": f"def test_odd(): raise ValueError('{HOSTILE}')"})
    text = project.gate("check", "--output", "markdown=out/a.md", "--output", "json=out/a.json").exits(1).out
    markdown, document = ((project.root / "out" / name).read_text() for name in ("a.md", "a.json"))
    for output in (text, markdown, document):
        assert "odd" in output and "\x1b" not in output and "##[" not in output
        assert not re.search(r"^\s*::", output, re.MULTILINE)
    assert "<script>" not in re.sub(r"(?s)````text.*?````", "", markdown)
    assert "##[group]" in json.loads(document)["findings"][0]["message"]
    assert [change["path"] for change in project.ask("plan")["changes"]] == ["tests/test_odd.py"]


def test_the_markdown_plan_is_a_checklist(project):
    out = project.library().edit(*BREAK).write({"a|b.md": ""}).gate("plan", "--format", "markdown").exits(0).out
    assert "- [ ] `python -m pytest tests/test_sums.py`" in out and "`a\\|b.md`" in out


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_on_a_terminal(project, env, coloured):
    project.library().write({"tests/test_slow.py": "import time\ndef test_a(): pass\ndef test_b(): time.sleep(2)\n"})
    ours, theirs = pty.openpty()
    argv = [sys.executable, "-P", "-m", "gate", "check"]
    with subprocess.Popen(argv, cwd=project.root, env=project.env | env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        seen = b""
        while b"Ran  " not in seen:
            seen += os.read(ours, 4096)
    os.close(ours)
    assert b"----] 1/2" in seen
    assert (b"\x1b[1;32mPASS" in seen) is coloured
