"""Installs gate in opencode, as a plugin and a slash command."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from gate.agents.events import STATS_COMMAND
from gate.agents.install import edits
from gate.agents.install.edits import Edit
from gate.git.repository import Repository

_PLUGIN_SOURCE = Path(__file__).parent.parent / "opencode.js"
_PLUGIN = ".opencode/plugins/gate.js"
_COMMAND = f".opencode/commands/{STATS_COMMAND}.md"


def install(repo: Repository, gate: Sequence[str]) -> Iterator[Edit]:
    plugin = _PLUGIN_SOURCE.read_text().replace('["gate"]', json.dumps(gate))
    yield edits.write_own_file(repo.root / _PLUGIN, plugin)
    yield edits.write_own_file(repo.root / _COMMAND, edits.stats_command_text("opencode", gate))


def uninstall(repo: Repository) -> Iterator[Edit]:
    yield from edits.remove_own_file(repo.root / _PLUGIN)
    yield from edits.remove_own_file(repo.root / _COMMAND)
