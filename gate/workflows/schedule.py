"""Running a plan's commands: cheapest first, and side by side where they cannot disturb each other."""

import threading
from collections.abc import Callable, Sequence
from functools import partial

from gate import process
from gate.model import paths
from gate.model.command import Command, Kind
from gate.model.finding import Finding
from gate.workflows import tests
from gate.workflows.context import Context, Contribution

_READ_ONLY = (Kind.LINT, Kind.TYPECHECK)


def carry_out(context: Context, blocks: Callable[[list[Finding]], bool] | None) -> dict[Command, Contribution]:
    """With `blocks`, stop as soon as it says that the findings so far do."""
    done: dict[Command, Contribution] = {}
    stop = threading.Event()

    def blocked() -> bool:
        return bool(blocks and blocks([finding for part in list(done.values()) for finding in part.findings]))

    def verify(command: Command) -> None:
        if command.probe:
            from gate.workflows import probes

            done[command] = probes.compare(context, command)
            return
        if not command.runner and not (command.report and command.kind in (Kind.TEST, Kind.CHECK)):
            from gate.workflows import commands

            done[command] = commands.compare(context, command)
            return
        part = done[command] = tests.compare(context, command, stop=blocks is not None)
        if part.head and part.head.stopped and not blocked():  # it stopped at a failure that is no blocker
            done[command] = tests.compare(context, command)

    def work(lane: list[Command]) -> None:
        try:
            for command in lane:
                if not stop.is_set():
                    verify(command)
                    if blocked():
                        stop.set()
        except BaseException:
            stop.set()
            raise

    costs = context.config.costs
    lanes = _lanes(sorted(context.plan.commands, key=lambda command: costs.get(command.cost, 0)))
    process.side_by_side([partial(work, lane) for lane in lanes], context.jobs)
    return done


def _lanes(ordered: Sequence[Command]) -> list[list[Command]]:
    """Tests and builds in overlapping folders take turns: they may share ports, databases and output."""
    writers = {command.folder for command in ordered if command.kind not in _READ_ONLY}
    lanes: dict[object, list[Command]] = {}
    for command in ordered:
        outermost = min((folder for folder in writers if paths.within(command.folder, folder)), key=len, default="")
        lanes.setdefault(command if command.kind in _READ_ONLY else outermost, []).append(command)
    return list(lanes.values())
