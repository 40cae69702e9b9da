"""The variables that a side gives to a command, with every language's isolation."""

import os

import pytest
import trees

from gate import languages, storage
from gate.execution.side import Side, inherited
from gate.model.command import Command

USERS_VARIABLES = {"PATH": "/usr/bin", "PYTHONPATH": "/opt/libraries"}


@pytest.fixture
def side(tmp_path):
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    clone.mkdir()
    (origin / "venv/bin").mkdir(parents=True)
    (origin / "venv/pyvenv.cfg").touch()
    (origin / "venv/bin/python").touch(mode=0o755)
    return Side("base", clone, origin, trees.snapshot({}), tmp_path, USERS_VARIABLES, languages.isolations())


def test_a_gate_inside_a_run_gets_the_users_variables_back(side):
    env = side.redirected("", {"GATE_NODE": "request", "NODE_TEST_CONTEXT": "child"})
    env |= side.monitor(side.private, bool).env
    assert env["PYTHONPATH"] != USERS_VARIABLES["PYTHONPATH"]
    assert inherited(env, side.isolations) == USERS_VARIABLES | {"PWD": str(side.root)}


def test_the_interpreters_environment_is_activated_except_for_what_a_command_states(side):
    home = side.origin / "venv"
    python = str(home / "bin/python")
    env = side.environment(Command(("make",), interpreter=python))
    assert (env["PATH"], env["VIRTUAL_ENV"]) == (f"{home}/bin{os.pathsep}/usr/bin", str(home))
    env = side.environment(Command(("make",), interpreter=python, env=(("PATH", "/stated"),)))
    assert (env["PATH"], env["VIRTUAL_ENV"]) == ("/stated", str(home))


def test_no_bytecode_is_written_where_a_file_may_be_cut_short(side, monkeypatch):
    assert side.low_space_variables("") == {}
    monkeypatch.setattr(storage, "size_limit", lambda: 4096)
    assert side.low_space_variables("") == {"PYTHONDONTWRITEBYTECODE": "1"}
