"""Getting the base and the confirming runs ready on a spare core, from the head's first failure that is news."""

from collections.abc import Callable
from dataclasses import dataclass

from gate.execution.side import Side
from gate.languages.runner import Runner
from gate.model.command import Command
from gate.model.results import Results
from gate.workflows.checking.context import Context


@dataclass
class Readiness:
    context: Context
    command: Command
    runner: Runner
    is_news: Callable[[str, Results], bool]
    _wanted: list[Side] | None = None

    def watch(self, failures: list[str], so_far: Results) -> None:
        """Called often while the head runs. Runners start one by one, so that the head keeps its own core."""
        context = self.context
        if context.jobs == 1 or context.config.baseline.setup or not context.plan.change.files:
            return
        if self._wanted is None and any(self.is_news(test, so_far) for test in failures):
            flakes, sides = context.config.flakes, context.sides
            self._wanted = [sides.base()] * flakes.first_base_passes + [sides.head()] * (flakes.head_failures - 1)
        if self._wanted and context.launcher.standbys_starting() < context.jobs - 1:
            self._start_next()

    def finish(self) -> None:
        while self._wanted:
            self._start_next()

    def _start_next(self) -> None:
        if self._wanted:
            self.runner.stand_by(self.context.job(self._wanted.pop(0), self.command, ""))
