"""gate check: carry out the plan, and let the rules judge what came of it."""

import datetime
import math
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from gate import process
from gate.checkout import clone
from gate.checkout.side import CHECKING
from gate.checkout.sides import Sides
from gate.engine import verdict
from gate.errors import GateError
from gate.git import base, diff
from gate.ledger import ledger
from gate.ledger.state import FOLDER
from gate.model import paths
from gate.model.change import Head, Status
from gate.model.command import Command, Kind
from gate.model.finding import TEST_CELLS, Cell, Finding, Source, Verdict
from gate.model.plan import Plan
from gate.model.report import Judgement, Report
from gate.runners.launch import Launcher, Progress
from gate.workflows import commands, history, tests
from gate.workflows.context import Context, Contribution
from gate.workflows.gaps import Gaps
from gate.workflows.session import Session

_READ_ONLY = (Kind.LINT, Kind.TYPECHECK)


@dataclass(frozen=True)
class CheckOptions:
    full_baseline: bool = False
    max_regressions: int | None = None
    allow_missing: bool = False
    override: str | None = None
    jobs: int | None = None
    fail_fast: bool = False
    timeout: float | None = None


def refuse_bad_usage(session: Session, options: CheckOptions) -> None:
    if str(session.repo.root) in session.repo.env.get(CHECKING, "").split(os.pathsep):
        raise GateError(
            "this `gate check` was started by a check of the same repository",
            "Give gate a test command that does not call gate, under `commands:` in gate.yaml.",
        )
    if options.override is not None and not session.config.overrides.flag:
        raise GateError("--override is turned off by `overrides: {flag: false}`", "Mend the findings, or add a waiver.")


def run(session: Session, plan: Plan, options: CheckOptions, progress: Progress) -> Report:
    config, state = session.config, session.state
    logs = state.new_logs(config.runs.keep_logs) if plan.commands else None
    bytecode = (state.bytecode(config.runs.keep_bytecode) if plan.commands else None) or session.scratch
    launcher = Launcher(session.repo.root, session.scratch, logs, bytecode, config.runs, options.timeout, progress)
    cache = state.folder / "tools" if state.folder else None
    sides = Sides(session.repo, plan, config, session.scratch, cache, launcher.prepare)
    context = Context(
        session, plan, sides, launcher, options.full_baseline, options.jobs or config.runs.jobs or os.cpu_count() or 1
    )

    findings = list(plan.findings)
    done: dict[Command, Contribution] = {}
    if plan.commands:
        findings += _stale_builds(context)
        done = _carry_out(context, options)
        findings += [finding for command in plan.commands if command in done for finding in done[command].findings]
        findings += _unexercised(plan, done)
        findings += _aftermath(context)
    gaps = Gaps(context, [part.head for part in done.values() if part.head]).find()
    findings += gaps.findings
    findings += _record(context, done, trustworthy=not any(one.cell is Cell.TREE_CHANGED for one in findings))

    judgement = _judge(session, plan, findings, options, options.override or _trailer(session))
    cells = {
        cell: {one.subject for one in findings if one.source is Source.TEST and one.cell is cell} for cell in TEST_CELLS
    }
    cells[Cell.FIXED] = {test for part in done.values() for test in part.fixed}
    ran = len({test for part in done.values() for test in part.executed})
    runs = sorted(launcher.runs, key=lambda one: _place(plan, one.argv, one.folder))
    return Report(
        plan,
        judgement,
        tuple(runs),
        ran,
        {cell: tuple(sorted(ids)) for cell, ids in cells.items()},
        tuple(gaps.exercises),
    )


def _place(plan: Plan, argv: tuple[str, ...], folder: str) -> int:
    """Runs are listed in the plan's order, whichever finished first."""
    matching = (at for at, one in enumerate(plan.commands) if one.folder == folder and argv[: len(one.run)] == one.run)
    return next(matching, -1)


def _carry_out(context: Context, options: CheckOptions) -> dict[Command, Contribution]:
    done: dict[Command, Contribution] = {}
    stop = threading.Event()

    def blocks() -> bool:
        so_far = [finding for part in list(done.values()) for finding in part.findings]
        return _judge(context.session, context.plan, so_far, options).verdict is Verdict.BLOCK

    def verify(command: Command) -> None:
        if not command.runner:
            done[command] = commands.compare(context, command)
            return
        part = done[command] = tests.compare(context, command, stop=options.fail_fast)
        if part.head and part.head.stopped and not blocks():  # it stopped at a failure that is no blocker
            done[command] = tests.compare(context, command)

    def work(lane: list[Command]) -> None:
        try:
            for command in lane:
                if not stop.is_set():
                    verify(command)
                    if options.fail_fast and blocks():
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


def _stale_builds(context: Context) -> Iterator[Finding]:
    if context.config.baseline.setup:
        return  # each side builds its own
    for output, source in sorted(context.sides.ignored.stale.items()):
        message = f"It is built from sources that this change touches, such as {source}, so neither side can trust it."
        remedy = "Name the command that builds it as baseline.setup in gate.yaml."
        yield Finding(Source.EVIDENCE, Cell.STALE_BUILD, output, message, remedy=remedy)


def _unexercised(plan: Plan, done: dict[Command, Contribution]) -> Iterator[Finding]:
    for command in plan.commands:
        if command not in done:
            yield Finding(Source.PLAN, Cell.LEFT_OUT, command.line, "Not run, because --fail-fast found a blocker.")
        elif (idle := done[command].idle) and not _has_a_result(command, done):
            why, _, detail = idle.partition("\n")
            remedy = "Make at least one test run, or check the change another way."
            message = f"No test ran: {why}."
            yield Finding(Source.EVIDENCE, Cell.NOTHING_RAN, command.line, message, detail=detail, remedy=remedy)
    missing = [part.findings and all(one.cell is Cell.MISSING_TOOL for one in part.findings) for part in done.values()]
    if plan.code_test_required and all(missing):
        message = "None of the planned tools is installed, so nothing verified this change."
        yield Finding(
            Source.EVIDENCE, Cell.NOTHING_RAN, "the plan", message, remedy="Install them, or state a command."
        )


def _has_a_result(command: Command, done: dict[Command, Contribution]) -> bool:
    """Whether an idle command found a break, or shares its job with one that exercised the change."""
    siblings = (part for other, part in done.items() if (other.package, other.kind) == (command.package, command.kind))
    breaks = (Cell.REGRESSED, Cell.NEW_FAILING, Cell.SILENCED)
    return any(part.vouches for part in siblings) or any(one.cell in breaks for one in done[command].findings)


def _aftermath(context: Context) -> Iterator[Finding]:
    """What the runs did to the files that they were meant to judge."""
    session, change, head = context.session, context.plan.change, context.sides.head()
    if head.problem:
        return
    repo = session.repo
    if head.is_clone:
        repo = replace(clone.opened(head.root, repo), stores=repo.stores)
    now = session.working_tree(repo)
    altered = diff.between(repo, change.after.tree, now, renames=False)[0]
    created = [] if head.is_clone else [file.path for file in altered if file.status is Status.ADDED]
    if created:
        session.state.add_residue(created)
        message = f"The run created {_some(created)}. Such files stay out of the diff until they are edited or staged."
        yield Finding(Source.EVIDENCE, Cell.FILES_CREATED, created[0], message, remedy="Add them to .gitignore.")
    for path in (file.path for file in altered if file.status is not Status.ADDED):
        message = "It changed while the checks ran, so their results are not for this change as it stands."
        remedy = "Stop the command from writing to it, or wait for edits to end; then check again."
        yield Finding(Source.EVIDENCE, Cell.TREE_CHANGED, path, message, path=path, remedy=remedy)


def _record(context: Context, done: dict[Command, Contribution], trustworthy: bool) -> Iterator[Finding]:
    session, plan = context.session, context.plan
    traces = session.state.traces
    if used := [number for spared in plan.spared for number in spared.recordings]:
        traces.mark_used(used)
    for command, part in done.items():
        if trustworthy and part.head and part.head.trace and not part.head.problem:
            history.keep(session, plan.graph, command, part.head.trace, part.excluded)
    if traces.problem:
        message = f"Traces cannot be used or kept ({traces.problem}), so tests are selected by the graph."
        remedy = "Upgrade gate if a newer one wrote the file; otherwise move it away."
        yield Finding(Source.EVIDENCE, Cell.UNREADABLE, f"{FOLDER}/{ledger.NAME}", message, remedy=remedy)


def _some(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def _trailer(session: Session) -> str | None:
    change = session.change
    if not (session.config.overrides.trailer and change.commit) or change.commit == change.base.sha:
        return None
    if change.head is not Head.COMMIT and change.after.tree != session.repo.tree_of(change.commit):
        return None  # the trailer speaks for its commit, not for edits made since
    return base.override_trailer(session.repo, change.commit, session.config, session.options.fetch)


def _judge(
    session: Session, plan: Plan, findings: list[Finding], options: CheckOptions, override: str | None = None
) -> Judgement:
    changed = set(plan.change.paths)

    def placed(finding: Finding) -> Finding:
        path, line = finding.path, finding.line
        in_diff = path in changed and (line is None or any(line in hunk.new for hunk in session.hunks(path or "")))
        return replace(verdict.graded(finding, session.config), in_diff=in_diff, change=plan.classification.kinds)

    allowances: dict[str, float] = {"allow-missing": math.inf} if options.allow_missing else {}
    if options.max_regressions is not None:
        allowances["max-regressions"] = options.max_regressions
    today = datetime.datetime.now(datetime.UTC).date()
    return verdict.judge(map(placed, findings), session.config, today, allowances, override)
