"""Carrying out a plan's commands: cheapest first, and side by side where they cannot disturb each other."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from gate import process
from gate.engine import evidence, shards
from gate.engine.evidence import Answer, Piece, Questions
from gate.model import paths
from gate.model.command import STATIC, Command, Share
from gate.model.finding import Finding
from gate.model.trace import Unaffected
from gate.workflows.checking import tests
from gate.workflows.checking.context import Context
from gate.workflows.checking.contributions import Contribution, Contributions, Shares
from gate.workflows.checking.reuse import Reuse

Blocks = Callable[[list[Finding]], bool]


def carry_out(context: Context, reuse: Reuse | None, blocks: Blocks, fail_fast: bool) -> Contributions:
    """With `fail_fast`, stop as soon as the findings so far block."""
    commands, costs = context.plan.commands, context.config.costs
    recorded = {command: reuse.choose(command) if reuse else ([], command.needs) for command in commands}
    schedule = _Schedule(context, reuse, blocks, fail_fast, recorded)
    lanes = _lanes(sorted(commands, key=lambda command: costs.get(command.planning.cost, 0)))
    process.side_by_side([partial(schedule.work_through, lane) for lane in lanes], context.jobs)
    return Contributions({command: schedule.done[command] for command in commands if command in schedule.done})


@dataclass
class _Schedule:
    context: Context
    reuse: Reuse | None
    blocks: Blocks
    fail_fast: bool
    recorded: Mapping[Command, tuple[list[Piece], Share]]  # what records answer for, and what is left
    done: dict[Command, Shares] = field(default_factory=dict)
    _stop: threading.Event = field(default_factory=threading.Event)

    def work_through(self, lane: list[Command]) -> None:
        try:
            for command in lane:
                if self._stop.is_set():
                    return
                self._verify(command)
                if self._should_stop():
                    self._stop.set()
        except BaseException:
            self._stop.set()
            raise

    def _verify(self, command: Command) -> None:
        context, reuse = self.context, self.reuse
        pieces, left = self.recorded[command]
        shares = self.done[command] = _reused(reuse, command, pieces, Share()) if reuse else []
        # What blocks already needs no run. Anything less must not rest on an old skip or an old excuse.
        is_open = bool(shares) and not self.blocks([finding for _, part in shares for finding in part.findings])
        if reuse and reuse.may_run and is_open and (again := _ask_again(context, command, shares)):
            shares[:] = _reused(reuse, command, pieces, again)
            left |= again
        if left and reuse and not reuse.may_run:
            shares.append((command, Contribution([reuse.missing(command, left)], partial=True)))
        elif left or not shares:
            rest = command.for_share(left) if shares else command
            part = _run(context, rest, stop=self.fail_fast)
            if part.head and part.head.stopped and not self._should_stop(part.findings):
                part = _run(context, rest, stop=False)  # It stopped at a failure that is no blocker.
            if whole := shards.rejoined(rest, part.findings):
                rest, part = whole, _run(context, whole, stop=False)
            shares.append((rest, replace(part, compared=True)))

    def _should_stop(self, more: Sequence[Finding] = ()) -> bool:
        if not self.fail_fast:
            return False
        parts = [part for shares in list(self.done.values()) for _, part in shares]
        return self.blocks([*more, *(finding for part in parts for finding in part.findings)])


def _reused(reuse: Reuse, command: Command, pieces: Sequence[Piece], left_out: Share) -> Shares:
    """What the records add, apart from the share that is to run again."""
    shares: Shares = []
    superseded = set(left_out.files)
    for piece in pieces:
        if not piece.share - left_out:
            continue
        share = command.for_share(piece.share - left_out)
        if reuse.may_run and command.reader and piece.details.results and not piece.comparison:
            # Its tests need no run, but the base's may be gone.
            part = tests.compare(reuse.context, share, known=reuse.results(piece))
            part = replace(part, reused=piece.record, recording=piece.record.recording, compared=True)
        else:
            part = reuse.contribution(command, piece, superseded)
        shares.append((share, part))
        superseded |= piece.share.files - piece.divided
    return shares


def _ask_again(context: Context, command: Command, reused: Shares) -> Share:
    """The share that must run again because of the records' skips and excused failures.

    Where the runner can select single tests, just those are tried first. Their files run only if something has changed.
    """
    answers = [Answer(part.head, part.findings, part.probes) for _, part in reused]
    questions = Questions()
    for (share, _), answer in zip(reused, answers, strict=True):
        questions |= evidence.open_questions(command, share.needs, answer)
    if not (command.traits.selects_tests and questions.settled):
        return questions.share
    others = Unaffected(tests=(questions.settled | command.focus.unaffected.tests) - questions.tests)
    focus = replace(command.focus, share=questions.share, unaffected=others)
    trial = tests.compare(context, replace(command, focus=focus))
    if not evidence.still_holds(answers, Answer(trial.head, trial.findings), questions.tests):
        return questions.share
    reused[0][1].executed.update(trial.executed)
    return Share()


def _run(context: Context, command: Command, stop: bool) -> Contribution:
    if command.output.probe:
        from gate.workflows.checking import probes

        return probes.compare(context, command)
    if command.builds_metadata:
        from gate.workflows.checking import metadata

        return metadata.compare(context, command)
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
