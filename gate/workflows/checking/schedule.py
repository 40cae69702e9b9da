"""Carrying out a plan's commands: cheapest first, and side by side where they cannot disturb each other."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from gate import process
from gate.model import paths
from gate.model.command import STATIC, Command
from gate.model.finding import Finding
from gate.workflows.checking import tests
from gate.workflows.checking.context import Context, Contribution
from gate.workflows.checking.reuse import Reuse

Parts = dict[Command, list[tuple[Command, Contribution]]]  # each planned command, with the shares that make it up


def carry_out(context: Context, reuse: Reuse | None, blocks: Callable[[list[Finding]], bool] | None) -> Parts:
    """With `blocks`, stop as soon as it says that the findings so far do."""
    done: Parts = {}
    stop = threading.Event()
    chosen = {one: reuse.choose(one) if reuse else ([], one.needs) for one in context.plan.commands}

    def blocked(*more: Contribution) -> bool:
        parts = [*more, *(part for found in list(done.values()) for _, part in found)]
        return bool(blocks and blocks([finding for part in parts for finding in part.findings]))

    def verify(command: Command) -> None:
        pieces, left = chosen[command]
        parts = done[command] = []
        for at, piece in enumerate(pieces) if reuse else ():
            share = replace(command, share=piece.share)
            if reuse and reuse.may_run and command.reader and piece.details.results and not piece.comparison:
                # Its tests need no run, but the base's may be gone.
                part = tests.compare(context, share, known=reuse.results(piece))
                parts.append(
                    (share, replace(part, reused=piece.record, recording=piece.record.recording, compared=True))
                )
            elif reuse:
                parts.append((share, reuse.contribution(command, piece, pieces[:at])))
        if left and reuse and not reuse.may_run:
            parts.append((command, Contribution([reuse.missing(command, left)], partial=True)))
        elif left or not pieces:
            share = replace(command, share=left) if pieces else command
            part = _run(context, share, stop=blocks is not None)
            if part.head and part.head.stopped and not blocked(part):  # it stopped at a failure that is no blocker
                part = _run(context, share, stop=False)
            parts.append((share, replace(part, compared=True)))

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


def _run(context: Context, command: Command, stop: bool) -> Contribution:
    if command.probe:
        from gate.workflows.checking import probes

        return probes.compare(context, command)
    if command.reader:
        return tests.compare(context, command, stop)
    from gate.workflows.checking import commands

    return commands.compare(context, command)


def _lanes(ordered: Sequence[Command]) -> list[list[Command]]:
    """Tests and builds in overlapping folders take turns: they may share ports, databases and output."""
    writers = {command.folder for command in ordered if command.kind not in STATIC}
    lanes: dict[object, list[Command]] = {}
    for command in ordered:
        outermost = min((folder for folder in writers if paths.within(command.folder, folder)), key=len, default="")
        lanes.setdefault(command if command.kind in STATIC else outermost, []).append(command)
    return list(lanes.values())
