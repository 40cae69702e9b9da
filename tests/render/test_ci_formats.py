"""The formats that CI systems and browsers read."""

import json
import random
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from sample_reports import TESTS, check_report, failing, plan_for, review_report, reviewed

from gate.model.finding import Class, Severity
from gate.model.stats import Day, Distribution, Entry, Model, Summary, Timeline, Trend
from gate.render import charts, github, gitlab, html, junit, markdown, sarif
from gate.render.style import Style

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
    report = review_report(reviewed(text, path=text, detail=text, code=text))
    commands = [
        line for line in github.report(report, Style()).split("\n") if line.lstrip().startswith("::") or "##[" in line
    ]
    assert len(commands) == 1 and re.fullmatch(r"::error file=[^,:]+,line=3,title=[^,:]+::[^\r\x1b]+", commands[0])
    assert len(ElementTree.fromstring(junit.report(report, Style()).encode()).findall(".//failure")) == 1
    plain = review_report(reviewed(detail="d", code="c"))
    assert Tags(html.report(report, Style())).found == Tags(html.report(plain, Style())).found
    (result,) = json.loads(sarif.report(report, Style()))["runs"][0]["results"]
    assert "](" not in result["message"]["text"]
    assert re.fullmatch(r"[\w%./~-]+", result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])


def test_annotations_keep_to_the_runners_limits_with_blockers_first():
    old = [reviewed(f"old {n}", Class.PRE_EXISTING, in_diff=True) for n in range(30)]
    out = github.report(review_report(*old, *(reviewed(f"new {n} " + "x" * 9000) for n in range(30))), Style())
    commands = [line.split("::") for line in out.splitlines() if line.startswith("::")]
    assert [command[1].split()[0] for command in commands] == ["error"] * 10 + ["notice"] * 10
    assert commands[9][2].startswith("21 more") and max(len(command[2]) for command in commands) <= 4096


def test_a_summary_fits_its_room_and_keeps_the_verdict():
    report = review_report(*(reviewed(f"finding {n} " + "é" * 900) for n in range(500)))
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
            gitlab.report(review_report(*(reviewed(line=line, severity=Severity.LOW) for line in lines)), Style())
        )
        assert {item["severity"] for item in items} == {"blocker"}
        return {item["fingerprint"] for item in items}

    assert len(prints(1, 2)) == 2 and prints(1, 2) == prints(7, 9)


def test_junit_fails_exactly_when_gate_does():
    totals = [
        ElementTree.fromstring(junit.report(review_report(reviewed(), override=why), Style())).get("failures")
        for why in (None, "agreed")
    ]
    assert totals == ["1", "0"]


def test_a_failing_test_is_annotated_at_its_line():
    assert github.report(check_report(failing()), Style()).startswith("::error file=tests/test_sums.py,line=5,")


def drawing_of(report):
    return ElementTree.fromstring(re.search("<svg.*</svg>", html.report(report, Style()), re.DOTALL)[0])


def test_the_page_draws_the_radius_and_fetches_nothing():
    report = check_report(failing())
    assert [(box.get("class"), box[0].text) for box in drawing_of(report).iter("g")] == [
        ("marked", "lib/sums.py"),
        ("bad", "tests/test_sums.py"),
    ]
    assert not re.search(r"<script|<link|src=|url\(|https?:", html.report(report, Style()))


def test_a_changed_test_file_is_drawn_on_both_sides_and_joined():
    drawing = drawing_of(check_report(plan=plan_for(TESTS)))
    assert [(box.get("class"), box[0].text) for box in drawing.iter("g")] == [("marked", TESTS), ("good", TESTS)]
    assert len(drawing.findall("path")) == 1


def test_the_charts_keep_a_models_name_as_text():
    def page(name):
        days, trend = (Day(0, 90.0, 1),), Trend(7, 90.0, 1, None)
        session = Timeline(name, 90.0, (Entry(name, 0, name, 90.0, 90.0, None, None, name, "minor", -6.0, name),))
        summary = Summary(30, 0, 90.0, 1, trend, (Model(name, 90.0, 1, trend, days),), session.responses, session)
        return charts.html(summary, [Distribution(name, 1, 90.0, 90.0, 90.0, 90.0, 90.0, 90.0, (trend,), days)])

    hostile = page("".join(PIECES))
    assert Tags(hostile).found == Tags(page("plain")).found
    assert hostile.isascii() and "\x1b" not in hostile and hostile.count("<svg") == 3
