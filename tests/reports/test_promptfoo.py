"""gate flip on real promptfoo runs, between which providers, prompts and tests were added, moved and edited."""

import json
from functools import cache
from pathlib import Path

import pytest
from harness import configured

from gate.workflows import flip
from gate.workflows.ruling import Leniency
from gate.workflows.session import Place

RUNS = Path(__file__).parent / "fixtures/promptfoo"
config = cache(configured)


def cells(before, after):
    report = flip.run(Place(RUNS, config()), flip.FlipOptions(str(before), str(after)), Leniency())
    return {str(cell): list(tests) for cell, tests in report.cells.items() if tests}


@pytest.mark.parametrize("after", ["grown.json", "grown.jsonl"])
def test_adding_and_reordering_changes_no_old_case(after):
    found = cells("before.json", after)
    assert len(found.pop("new")) == 3 * 3 * 3 - 2 * 2 * 2
    assert found == cells("before.json", "before.json")
    assert found["still_failing"] == ["large::greets (prompt 1)", "small::greets (prompt 1)"]


def test_a_prompt_that_is_edited_and_moved_is_compared_with_its_old_version():
    found = cells("before.json", "edited.json")
    assert found["regressed"] == ["large::greets", "small::greets"]
    assert found.keys() == {"regressed", "still_failing", "held"}


def test_what_is_removed_is_missing():
    assert len(cells("grown.json", "before.json")["missing"]) == 3 * 3 * 3 - 2 * 2 * 2


def test_providers_with_one_name_are_told_apart_by_their_settings(tmp_path):
    run = json.loads((RUNS / "twins.json").read_text())
    rows = run["results"]["results"]
    rows[1]["success"] = True
    (tmp_path / "before").write_text(json.dumps(run))
    run["config"]["providers"].reverse()
    for row in rows:
        row["promptIdx"] = (row["promptIdx"] + 2) % 4
    (tmp_path / "after").write_text(json.dumps(run))
    found = cells(tmp_path / "before", tmp_path / "after")
    assert {cell: len(tests) for cell, tests in found.items()} == {"held": 3, "still_failing": 1}
