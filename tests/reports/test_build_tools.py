"""The reports of Maven, Gradle and CTest, and the folders that they leave. fixtures/README.md says how each was made."""

import shutil
from functools import cache
from pathlib import Path

import pytest
from harness import configured

from gate.errors import GateError
from gate.reports import results
from gate.workflows import flip
from gate.workflows.ruling import Leniency
from gate.workflows.session import Place

FIXTURES = Path(__file__).parent / "fixtures"
config = cache(configured)
PASS = '<testcase classname="C" name="t"/>'
FAIL = '<testcase classname="C" name="t"><failure message="no"/></testcase>'


def flipped(before, after):
    return flip.run(Place(FIXTURES, config()), flip.FlipOptions(str(before), str(after)), Leniency())


def read(path):
    return results.read(str(path), FIXTURES, results.Grader(config().results))


def names(report, cell):
    return sorted(test.partition("::")[2] for test in report.cells[cell])


def suite(file, cases, totals=""):
    file.write_text(f'<testsuite name="C" {totals}>{cases}</testsuite>')
    return file


def test_surefire_reruns_are_attempts_at_one_test():
    report = flipped("maven/before", "maven/after")
    assert names(report, "regressed") == ["costsNothing", "regresses", "sizes(int)[2]", "throwsNow"]
    assert {"wavers", "waversWithAnError", "drains"} <= set(names(report, "held"))
    assert (names(report, "fixed"), names(report, "missing"), names(report, "new")) == (["getsFixed"], ["connects"], [])
    assert [error.subject for error in report.run_errors] == ["shop.DbTest", "shop.PoolTest"]


def test_a_failure_that_gradle_merged_with_another_methods_pass_still_blocks():
    report = flipped("gradle/before", "gradle/after")
    regressed = ["[2] 2", "costsNothing()", "regresses()", "throwsNow()", "wavers()", "waversWithAnError()"]
    assert names(report, "regressed") == regressed
    assert [error.subject for error in report.run_errors] == [
        "shop.DbTest::initializationError",
        "shop.PoolTest::executionError",
    ]


@pytest.mark.parametrize("report", ["maven/before", "maven/after", "gradle/before", "gradle/after", "ctest/after.xml"])
def test_real_totals_add_up(report):
    assert read(report).miscounts == []


def test_ctest():
    cells = flipped("ctest/before.xml", "ctest/after.xml").cells
    assert (cells["regressed"], cells["held"]) == (("regresses",), ("holds",))


@pytest.mark.parametrize(
    ("attributes", "body", "totals", "outcome", "adds_up"),
    [
        ("", "<failure/><failure/>", 'tests="1" failures="1"', "failed", True),
        ("", "<failure/><failure/>", 'tests="1" failures="2"', "failed", True),
        ("", "<failure/><error/>", 'tests="1" failures="0" errors="1"', "failed", True),
        ('status="failed"', "<failure/>", 'tests="1" failures="1"', "failed", True),
        ('status="failed"', "", 'tests="1" failures="1"', "failed", True),
        ("", "<failure/><rerunFailure/>", 'tests="2" failures="2"', "failed", True),
        ("", "<flakyFailure/>", 'tests="2" failures="1"', "passed", True),
        ("", "<flakyError/>", 'tests="1" failures="0"', "passed", True),
        ('status="failed"', "<failure/>", 'tests="1" failures="2"', "failed", False),
        ("", "<failure/>", 'tests="1" failures="0"', "failed", False),
        ("", "<flakyFailure/>", 'tests="3" failures="1"', "passed", False),
    ],
)
def test_totals_may_count_tests_or_attempts(tmp_path, attributes, body, totals, outcome, adds_up):
    sheet = read(suite(tmp_path / "r.xml", f'<testcase classname="C" name="t" {attributes}>{body}</testcase>', totals))
    assert ([row.case.outcome for row in sheet.rows], sheet.errors, not sheet.miscounts) == ([outcome], [], adds_up)


@pytest.mark.parametrize(
    ("before", "after", "cell"), [(PASS, FAIL + PASS, "regressed"), (FAIL + PASS, PASS, "missing")]
)
def test_a_finding_says_that_repeated_rows_may_be_retries(tmp_path, before, after, cell):
    report = flipped(suite(tmp_path / "a.xml", before), suite(tmp_path / "b.xml", after))
    (finding,) = report.judgement.findings
    assert finding.cell == cell and "may be retries" in finding.message


def test_the_note_on_retries_is_not_lost_below_a_long_trace(project):
    failure = '<testcase classname="C" name="t"><failure message="no">no' + "\n at C.t" * 50 + "</failure></testcase>"
    before, after = suite(project.home / "a.xml", PASS), suite(project.home / "b.xml", failure + PASS)
    assert "may be retries" in project.call("flip", str(before), str(after)).exits(1).out


@pytest.mark.parametrize(
    "name",
    [
        "2026-01-05T10-00-00_123-jvmRun1.dumpstream",
        "shop.Gone-output.txt",
        "testng-results.xml",
        "junitreports/TEST-shop.DbTest.xml",
        "Surefire suite/Surefire test.xml",
        "emailable-report.html",
        "TESTS-TestSuites.xml",
        "../emptyTask/binary/results.bin",
    ],
)
def test_files_that_hold_no_results_are_passed_over(tmp_path, name):
    file = shutil.copytree(FIXTURES / "maven/before", tmp_path / "test") / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("<other/>")
    assert read(tmp_path).rows == read("maven/before").rows


@pytest.mark.parametrize("name", ["TEST-shop.Cut.xml", "pytest.xml", "notes.txt"])
def test_any_other_file_must_be_a_report(tmp_path, name):
    (shutil.copytree(FIXTURES / "maven/before", tmp_path / "test") / name).write_text("<testsuite")
    with pytest.raises(GateError, match=name):
        read(tmp_path)


@pytest.mark.parametrize(
    ("timeout", "body", "errors"),
    [
        ("false", "<completed>1</completed><errors>0</errors><failureMessage/>", 0),
        ("true", "", 1),
        ("false", "<failureMessage>The forked VM terminated</failureMessage>", 1),
        ("false", "<failures>1</failures>", 1),
    ],
)
def test_failsafes_summary_shows_what_no_report_does(tmp_path, timeout, body, errors):
    suite(tmp_path / "TEST-C.xml", PASS)
    (tmp_path / "failsafe-summary.xml").write_text(f'<failsafe-summary timeout="{timeout}">{body}</failsafe-summary>')
    assert len(read(tmp_path).errors) == errors


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16", "UTF-8"])
def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path, encoding):
    report = f'<?xml version="1.0" encoding="{encoding}"?><testsuite><testcase classname="C" name="größe"/></testsuite>'
    (tmp_path / "r.xml").write_bytes(report.encode(encoding))
    assert [row.name for row in read(tmp_path).rows] == ["größe"]
