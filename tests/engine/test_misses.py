"""Which broken tests a selection misses, and selecting them afterwards."""

from dataclasses import replace

from harness import ADD, HARMLESS, configured

from gate.engine import misses, radius
from gate.model.finding import Cell, Finding, Source
from gate.model.plan import Miss
from gate.model.trace import Unaffected

TITLE = "tests/test_words.py::test_title"


def test_a_test_is_missed_if_the_graph_or_a_trace_leaves_it_out(memory_project):
    plan = memory_project.library().edit(*HARMLESS).plan()
    (command,) = plan.commands
    by_trace = replace(command, focus=replace(command.focus, unaffected=Unaffected(tests=frozenset([ADD]))))

    def is_selected(commands, test):
        return misses.is_selected(replace(plan, commands=commands), command, Finding(Source.TEST, Cell.REGRESSED, test))

    assert is_selected([command], ADD) and is_selected([by_trace], "tests/test_sums.py::test_negate")
    assert not any([is_selected([command], TITLE), is_selected([by_trace], ADD), is_selected([], ADD)])


def test_a_missed_file_is_selected_whatever_its_name_and_follows_a_rename(memory_project):
    odd, source = "tests/test_[a] *.py", "def test_it():\n    pass\n"
    memory_project.library({odd: source, "tests/test_a b.py": "import os"})
    plan = memory_project.edit(*HARMLESS).plan()
    known = [Miss(f"{odd}::test_it", ("docs/a.md",)), Miss("tests/test_gone.py::test")]
    graph, config = misses.selecting(known, plan.change, plan.graph, configured())
    assert radius.forced(plan.code, graph, config) == {odd} and odd in radius.closure(graph, ["docs/a.md"])

    (edited,) = plan.change.files
    renamed = replace(plan.change, files=(replace(edited, old_path="tests/test_gone.py", path=odd),))
    assert misses.after(known, plan.change) == known[:1]
    assert misses.after(known[1:], renamed) == [Miss(f"{odd}::test")]
