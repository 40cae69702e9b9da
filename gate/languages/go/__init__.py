"""All that gate knows about Go."""

from collections.abc import Sequence

from gate.languages.common.links import Project
from gate.languages.language import Language, RunnerEntry
from gate.model.command import Command
from gate.model.plan import Graph

_RUNNERS = {
    "go": RunnerEntry(f"{__name__}.runner"),
}


class Go(Language):
    name = "go"
    runners = _RUNNERS
    test_declaration = r"func \w+"

    def build_graph(self, project: Project, commands: Sequence[Command]) -> tuple[Graph, list[Command]]:
        from gate.languages.go import graph

        return graph.build(project, commands)
