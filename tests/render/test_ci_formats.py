"""The formats that CI systems and browsers read."""

import json
import random
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from harness import BREAK, configured

from gate.model.finding import Cell, Class, Finding, Severity, Source
from gate.model.report import Report
from gate.render import github, gitlab, html, junit, markdown, sarif
from gate.render.text import Style
from gate.workflows import ruling

PIECES = [
    "\n::error::x",
    "##[group]",
    "\x1b[2J",
    "<script>",
    "</pre>",
    "]]>",
    "&",
    '"',
    "%0A",
    "\r",
    "\0",
    "\udcff",
    "\uffff",
    "[a](b)",
    ",",
    "é",
]


def reported(*findings, override=None):
    return Report(
        "review", ruling.judge(findings, configured(), ruling.Leniency(override=override)), inputs=("f.json",)
    )


def remark(text="odd", class_=Class.REGRESSION, **more):
    return Finding(Source.REVIEW, Cell.REPORTED, text, text, class_, **{"path": "a.py", "line": 3} | more)


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, sorted(name for name, _ in attributes)))


@pytest.mark.parametrize("seed", range(50))
def test_text_stays_text(seed):
    text = "x" + "".join(random.Random(seed).choices(PIECES, k=8))
    report = reported(remark(text, path=text, detail=text, code=text))
    commands = [
        line for line in github.report(report, Style()).split("\n") if line.lstrip().startswith("::") or "##[" in line
    ]
    assert len(commands) == 1 and re.fullmatch(r"::error file=[^,:]+,line=3,title=[^,:]+::[^\r\x1b]+", commands[0])
    assert len(ElementTree.fromstring(junit.report(report, Style()).encode()).findall(".//failure")) == 1
    plain = reported(remark(detail="d", code="c"))
    assert Tags(html.report(report, Style())).found == Tags(html.report(plain, Style())).found
    (result,) = json.loads(sarif.report(report, Style()))["runs"][0]["results"]
    assert "](" not in result["message"]["text"]
    assert re.fullmatch(r"[\w%./~-]+", result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])


def test_annotations_keep_to_the_runners_limits_with_blockers_first():
    old = [remark(f"old {n}", Class.PRE_EXISTING, in_diff=True) for n in range(30)]
    out = github.report(reported(*old, *(remark(f"new {n} " + "x" * 9000) for n in range(30))), Style())
    commands = [line.split("::") for line in out.splitlines() if line.startswith("::")]
    assert [command[1].split()[0] for command in commands] == ["error"] * 10 + ["notice"] * 10
    assert commands[9][2].startswith("21 more") and max(len(command[2]) for command in commands) <= 4096


def test_a_summary_fits_its_room_and_keeps_the_verdict():
    report = reported(*(remark(f"finding {n} " + "é" * 900) for n in range(500)))
    summary = markdown.within(report, 20_000)
    assert (
        len(summary.encode()) <= 20_000
        and "500 regressions" in summary
        and "finding 0" in summary
        and "more." in summary
    )


def test_fingerprints_are_distinct_and_survive_a_move():
    def prints(*lines):
        items = json.loads(
            gitlab.report(reported(*(remark(line=line, severity=Severity.LOW) for line in lines)), Style())
        )
        assert {item["severity"] for item in items} == {"blocker"}
        return {item["fingerprint"] for item in items}

    assert len(prints(1, 2)) == 2 and prints(1, 2) == prints(7, 9)


def test_junit_fails_exactly_when_gate_does():
    totals = [
        ElementTree.fromstring(junit.report(reported(remark(), override=why), Style())).get("failures")
        for why in (None, "agreed")
    ]
    assert totals == ["1", "0"]


def test_a_check_in_a_workflow(project):
    summary, page = project.home / "summary", project.home / "page.html"
    summary.write_text("x" * (github.SUMMARY_BYTES - 400))
    project.library().edit(*BREAK)
    done = project.gate(
        "check", "--format", "github", "--output", f"html={page}", env={"GITHUB_STEP_SUMMARY": str(summary)}
    )
    assert done.exits(1).out.startswith("::error file=tests/test_sums.py,line=5,")
    assert "# gate: BLOCK" in summary.read_text() and summary.stat().st_size <= github.SUMMARY_BYTES
    drawing = ElementTree.fromstring(re.search("<svg.*</svg>", page.read_text(), re.DOTALL)[0])
    assert [(box.get("class"), box[0].text) for box in drawing.iter("g")] == [
        ("marked", "lib/sums.py"),
        ("bad", "tests/test_sums.py"),
    ]
    assert not re.search(r"<script|<link|src=|url\(|https?:", page.read_text())
