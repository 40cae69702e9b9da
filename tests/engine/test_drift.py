"""What has changed since a recording, decided from plain data."""

from array import array

import pytest

from gate.engine import drift
from gate.engine.drift import Difference, DriftFacts
from gate.model.plan import Graph
from gate.model.trace import MODULE, OPENED, Interpreter, SourceReach, Touch, Trace
from tests import trees

FIRST_TEST = Touch(array("I", [0]))
TRACE = Trace(
    tests=["test_a.py::test", "test_b.py::test"],
    complete=frozenset({0, 1}),
    fixtures={},
    unsettled=[],
    interpreter=Interpreter(),
    touches={"lib.py": {3: FIRST_TEST}, "data.json": {OPENED: FIRST_TEST}, "built.py": {MODULE: FIRST_TEST}},
)
GRAPH = Graph(
    dependents={"lib.py": ["test_a.py"], "data.json": ["test_a.py", "test_b.py"]},
    tests=frozenset({"test_a.py", "test_b.py"}),
)


def decide(**facts):
    return drift.decide(DriftFacts(**facts), TRACE, GRAPH)


def edited(path, is_in_change=True):
    return [Difference(path, is_in_change, new_versions=("new",))]


def test_differences_cover_the_base_and_the_head():
    recorded = trees.snapshot({"same.py": "1", "older.py": "1", "both.py": "1", "pkg/gone.py": "1"})
    base = {"same.py": "1", "older.py": "2", "both.py": "2", "pkg/gone.py": "1"}
    change = trees.change(base, {"both.py": "3", "pkg/gone.py": None})
    second, third = change.before.files["both.py"], change.after.files["both.py"]
    assert set(drift.differences(recorded.files, change)) == {
        Difference("older.py", False, new_versions=(second,)),
        Difference("both.py", True, new_versions=tuple(sorted([second, third]))),
        Difference("pkg/gone.py", True, relisted=("", "pkg")),
    }


def test_an_edit_to_a_source_file_is_as_narrow_as_its_language_can_show():
    reach = SourceReach(tests=frozenset({0}), unbounded={"plugins.py": "why"})
    found = decide(differences=edited("lib.py"), sources={"lib.py"}, reach=reach)
    assert (found.reach, found.structural) == (reach, {"plugins.py"})


@pytest.mark.parametrize(("is_in_change", "matters"), [(False, False), (True, True)])
def test_a_source_file_that_no_test_uses_matters_only_in_the_change(is_in_change, matters):
    assert drift.source_matters(Difference("unused.py", is_in_change), TRACE, GRAPH) is matters


def test_a_file_that_no_language_can_look_into_is_left_to_the_graph():
    assert decide(differences=edited("lib.py")).structural == {"lib.py"}


def test_a_data_file_affects_its_readers_and_the_tests_that_only_name_it():
    found = decide(differences=edited("data.json"), data_files={"data.json"})
    assert (found.contents, found.structural) == ({"data.json": []}, {"test_b.py"})


def test_a_data_file_that_no_test_opened_is_left_to_the_graph():
    assert decide(differences=edited("other.json"), data_files={"other.json"}).structural == {"other.json"}


def test_changed_ignored_code_voids_the_recording_and_changed_ignored_data_does_not():
    assert decide(changed_ignored=["built.py"]) is None
    assert decide(changed_ignored=["data.json"]).contents == {"data.json": []}
