"""The state that a session keeps between hook calls."""

import json

import pytest

from gate.agents import conversation as conversations
from gate.model.quality import Feedback

TURN = {
    "id": "t",
    "started": 1.5,
    "tools": {"a": True, "b": False},
    "messages": {"m": [10, 2, None], "n": [5, 1, 0.25]},
    "edits": {"a.py": [None, "blob"]},
    "reported": {"a.py": [["error", 3]]},
    "diagnostics": [{}, {"error": 1}],
    "feedback": "redo",
}
STATE = {"id": "s", "start": None, "turns": [TURN], "running": {"c": ["tree", 2.0, "lib"]}, "diagnosed": {}}


def saved(home, state):
    file = conversations.folder_of(home, "s") / "state.json"
    file.parent.mkdir()
    file.write_text(json.dumps(state))
    return file


def test_a_saved_session_reads_back_as_records_and_is_saved_the_same(tmp_path):
    file = saved(tmp_path, STATE)
    with conversations.opened(tmp_path, "s") as conversation:
        (turn,) = conversation.turns
        response = turn.as_response(conversation)
    assert (turn.edits["a.py"].after, turn.reported["a.py"][0].line) == ("blob", 3)
    assert conversation.running["c"].folder == "lib"
    assert (response.tokens_input, response.tokens_output, response.cost) == (15, 3, 0.25)
    assert response.feedback is Feedback.REDO
    assert (response.signals.tools_failed, response.signals.added("error")) == (1, 1)
    assert TURN.items() <= json.loads(file.read_text())["turns"][0].items()


@pytest.mark.parametrize("damage", [{"turns": 3}, {"running": []}, {"turns": [TURN | {"messages": {"m": [1]}}]}])
def test_a_damaged_session_starts_afresh(tmp_path, damage):
    saved(tmp_path, STATE | damage)
    with conversations.opened(tmp_path, "s") as conversation:
        assert conversation.turns == []
