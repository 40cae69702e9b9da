"""What a record leaves open, and whether a report lists every test."""

import re
from dataclasses import replace

import pytest

from gate.agents import claude_code, events
from gate.engine import evidence, rollcall
from gate.engine.evidence import Answer
from gate.engine.rollcall import Expected
from gate.languages import runner_named
from gate.languages.common import expected
from gate.ledger import records
from gate.model.change import Snapshot
from gate.model.command import Command, Kind, Share
from gate.model.finding import Cell, Finding, Source
from gate.model.record import Details
from gate.model.results import Case, Outcome, Results

PASSED, SKIPPED, FAILED = Case(Outcome.PASSED), Case(Outcome.SKIPPED), Case(Outcome.FAILED)
PARTLY = Case(Outcome.PASSED, skipped_subtests=("online",))
PLAIN = Command(("check",), kind=Kind.TEST)
SUITE = replace(PLAIN, runner="pytest", collects=frozenset(["t/a.py", "t/b.py"]))
ONLY_A = Share(frozenset(["t/a.py"]))


def about(test, cell):
    return Finding(Source.TEST, cell, test, path=test.partition("::")[0])


@pytest.mark.parametrize(
    ("case", "cell", "is_open"),
    [
        (SKIPPED, None, True),
        (Case(Outcome.XFAILED), None, True),
        (PARTLY, None, True),
        (FAILED, Cell.STILL_FAILING, True),
        (FAILED, Cell.FLAKY, True),
        (FAILED, Cell.REGRESSED, False),
        (Case(Outcome.DESELECTED), None, False),
        (PASSED, None, False),
    ],
)
def test_skips_and_excused_failures_are_open(case, cell, is_open):
    results = Results({"t/a.py::x": case, "t/a.py::y": PASSED, "t/b.py::z": PASSED})
    answer = Answer(results, [about("t/a.py::x", cell)] if cell else [])
    expected = evidence.Questions(ONLY_A, frozenset(["t/a.py::x"]), frozenset(["t/a.py::y"]))
    assert evidence.open_questions(SUITE, SUITE.needs, answer) == (expected if is_open else evidence.Questions())


def test_a_skip_is_open_only_for_the_record_that_answers_for_its_file():
    assert not evidence.open_questions(SUITE, ONLY_A, Answer(Results({"t/b.py::z": SKIPPED}))).share


@pytest.mark.parametrize(("name", "share"), [("t/a.py", ONLY_A), ("t", Share(SUITE.collects)), ("", SUITE.needs)])
def test_a_skipped_file_or_folder_is_open(name, share):
    assert evidence.open_questions(SUITE, SUITE.needs, Answer(Results(containers={name: SKIPPED}))).share == share


@pytest.mark.parametrize(
    ("answer", "is_open"),
    [
        (Answer(None, [Finding(Source.COMMAND, Cell.FLAKY, "check")]), True),
        (Answer(None, probes={Cell.STILL_FAILING: ("a",)}), True),
        (Answer(Results({"a": SKIPPED})), True),
        (Answer(None, [Finding(Source.LINT, Cell.STILL_FAILING, "F401")]), False),
    ],
)
def test_a_command_without_a_runner_is_asked_whole(answer, is_open):
    assert evidence.open_questions(PLAIN, PLAIN.needs, answer).share == (PLAIN.needs if is_open else Share())


def test_an_answer_holds_only_if_nothing_about_it_has_changed():
    old = Answer(Results({"a::x": FAILED}), [about("a::x", Cell.STILL_FAILING)])
    assert evidence.still_holds([old], old, ["a::x"])
    assert not evidence.still_holds([old], replace(old, findings=[about("a::x", Cell.REGRESSED)]), ["a::x"])
    assert not evidence.still_holds([old], Answer(Results({"a::x": PASSED})), ["a::x"])
    assert not evidence.still_holds([old], Answer(Results({"a::x": FAILED}, problem="it crashed")), ["a::x"])


def test_skipped_subtests_are_stored():
    assert records.unpack(records.pack(Details(Results({"a::x": PARTLY})))).results["a::x"] == PARTLY


@pytest.mark.parametrize(
    ("ids", "lacks"),
    [
        (["a.js::adds", "a.js::quickly adds"], False),
        (["/ci/a.js::sums > adds", "/ci/a.js::sums > quickly adds"], False),
        (["sums adds", "sums quickly adds", "words adds"], False),
        (["a.js::quickly adds"], True),
        (["b.js::adds", "a.js::quickly adds"], True),
        (["words adds", "sums quickly adds"], True),
    ],
)
def test_each_result_answers_for_one_test(ids, lacks):
    expected = {"a.js": [Expected("adds"), Expected("quickly adds")], "b.js": [Expected("adds")]}
    assert bool(rollcall.incomplete(Results(dict.fromkeys(ids, PASSED)), expected, ["a.js"])) == lacks


def declared_in(runner, files, settings=""):
    snapshot = Snapshot(
        "", {name: name for name in files}, lambda blobs: {blob: files[blob].encode() for blob in blobs}
    )
    suite = expected.Suite(replace(SUITE, runner=runner), snapshot, settings, re.compile(b"skipIf"))
    first = next(iter(files))
    return {test.name: test.cases for test in expected.tests(runner_named(runner), suite, [first])[first]}


def test_the_tests_that_pytest_must_report():
    source = """
SIZES = [1, 2, 3]
@pytest.fixture
def test_client(): pass
@pytest.mark.slow
def test_slow(): pass
@pytest.mark.parametrize("a", SIZES)
@pytest.mark.parametrize("b", range(2))
def test_grid(a, b): pass
class Shared:
    def test_shared(self): pass
class TestOwn(Shared): pass
class Old(unittest.TestCase):
    def test_old(self): pass
class TestAbstract:
    __test__ = False
    def test_never(self): pass
"""
    found = declared_in("pytest", {"t.py": source}, "addopts = -m 'not slow'")
    assert found == {"test_grid": 6, "TestOwn::test_shared": 1, "Old::test_old": 1}


def test_the_tests_that_cargo_must_report():
    root = '#[cfg(test)]\nmod inner;\n#[cfg(feature = "x")]\n#[test]\nfn optional() {}\n'
    assert declared_in("cargo", {"src/lib.rs": root, "src/inner.rs": "#[test]\nfn always() {}"}) == {"always": 1}


@pytest.mark.parametrize(
    ("response", "codes"),
    [
        ({"stdout": "ok", "stderr": "", "interrupted": False}, [0]),
        ({"stdout": "", "stderr": "", "exit_code": 1}, [1]),
        ({"stdout": "", "stderr": "", "exitCode": None}, []),
        ({"stdout": "", "stderr": "", "returnCodeInterpretation": "No matches found"}, []),
        ({"success": True}, []),
        ("1 failed", []),
        (None, []),
    ],
)
def test_a_shell_call_that_succeeded_needs_its_exit_status(response, codes):
    call = {"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "Bash", "tool_response": response}
    assert [event.code for event in claude_code.read(call) if isinstance(event, events.Shell)] == codes
