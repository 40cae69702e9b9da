"""gate check: carry out the plan, and let the rules judge what came of it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from gate.checkout.side import CHECKING
from gate.checkout.sides import Sides
from gate.errors import GateError
from gate.git import base
from gate.model.change import Head
from gate.model.command import Command
from gate.model.config import Allowance
from gate.model.finding import TEST_CELLS, Cell, Finding, Source, Verdict
from gate.model.plan import Plan
from gate.model.report import Judgement, Report
from gate.runners.launch import Launcher, Progress
from gate.workflows import audit, ruling, schedule
from gate.workflows.context import Context, Contribution
from gate.workflows.gaps import Gaps
from gate.workflows.ruling import Leniency
from gate.workflows.session import Session


@dataclass(frozen=True)
class CheckOptions:
    leniency: Leniency = field(default_factory=Leniency)
    full_baseline: bool = False
    jobs: int | None = None
    fail_fast: bool = False
    timeout: float | None = None


def refuse_bad_usage(session: Session, options: CheckOptions) -> None:
    if str(session.repo.root) in session.repo.env.get(CHECKING, "").split(os.pathsep):
        raise GateError(
            "this `gate check` was started by a check of the same repository",
            "Give gate a test command that does not call gate, under `commands:` in gate.yaml.",
        )
    ruling.refuse_bad_usage(session.config, options.leniency)


def run(
    session: Session, plan: Plan, options: CheckOptions, progress: Progress, reviewed: Sequence[Finding] = ()
) -> Report:
    """`reviewed` is what --findings brings."""
    config, state = session.config, session.state
    logs = state.new_logs(config.runs.keep_logs) if plan.commands else None
    bytecode = (state.bytecode(config.runs.keep_bytecode) if plan.commands else None) or session.scratch
    launcher = Launcher(
        session.repo.root, session.scratch, logs, bytecode, config.runs, config.results, options.timeout, progress
    )
    cache = state.folder / "tools" if state.folder else None
    sides = Sides(session.repo, plan, config, session.scratch, cache, launcher.prepare)
    context = Context(
        session, plan, sides, launcher, options.full_baseline, options.jobs or config.runs.jobs or os.cpu_count() or 1
    )

    def blocks(found: list[Finding]) -> bool:
        return _judge(session, plan, [*reviewed, *found], options.leniency).verdict is Verdict.BLOCK

    findings = [*plan.findings, *reviewed]
    done: dict[Command, Contribution] = {}
    if plan.commands:
        findings += audit.stale_builds(context)
        try:
            done = schedule.carry_out(context, blocks if options.fail_fast else None)
        finally:
            launcher.dismiss_standbys()
        findings += [finding for command in plan.commands if command in done for finding in done[command].findings]
        findings += audit.unexercised(plan, done)
        findings += audit.side_effects(context)
    gaps = Gaps(context, [part.head for part in done.values() if part.head]).find()
    findings += gaps.findings
    findings += audit.record(context, done, trustworthy=not any(one.cell is Cell.TREE_CHANGED for one in findings))

    leniency = replace(options.leniency, override=options.leniency.override or _trailer(session))
    fixed = [finding for part in done.values() for finding in part.fixed_findings]
    judgement = _judge(session, plan, findings, leniency)
    judgement = ruling.record(session, "check", judgement, plan.change, fixed, partial(audit.is_mended, plan, done))
    cells = {
        cell: {one.subject for one in findings if one.source is Source.TEST and one.cell is cell} for cell in TEST_CELLS
    }
    cells[Cell.FIXED] = {test for part in done.values() for test in part.fixed}
    ran = len({test for part in done.values() for test in part.executed})
    runs = sorted(launcher.runs, key=lambda one: _place(plan, one.argv, one.folder))
    return Report(
        "check",
        judgement,
        plan.change,
        plan,
        cells={cell: tuple(sorted(ids)) for cell, ids in cells.items()},
        probes={one.probe: table for one in plan.commands if one.probe and one in done and (table := done[one].probes)},
        fixed_findings=len(fixed),
        runs=tuple(runs),
        ran=ran,
        entry_points=tuple(gaps.exercises),
    )


def _place(plan: Plan, argv: tuple[str, ...], folder: str) -> int:
    """Runs are listed in the plan's order, whichever finished first."""
    matching = (at for at, one in enumerate(plan.commands) if one.folder == folder and argv[: len(one.run)] == one.run)
    return next(matching, -1)


def _trailer(session: Session) -> str | None:
    change = session.change
    if not (session.config.overrides.trailer and change.commit) or change.commit == change.base.sha:
        return None
    if change.head is not Head.COMMIT and change.after.tree != session.repo.tree_of(change.commit):
        return None  # the trailer speaks for its commit, not for edits made since
    return base.override_trailer(session.repo, change.commit, session.config, session.options.fetch)


def _judge(session: Session, plan: Plan, findings: list[Finding], leniency: Leniency) -> Judgement:
    def placed(finding: Finding) -> Finding:
        in_diff = session.changed_line(finding.path or "", finding.line or 0, 0) is not None
        return replace(
            finding, in_diff=in_diff and finding.source is not Source.PROBE, change=plan.classification.kinds
        )

    probes = {
        f"probes.{name}.max_regressions": Allowance(
            {"source": Source.PROBE, "cell": Cell.REGRESSED, "tool": name}, one.max_regressions
        )
        for name, one in session.config.probes.items()
    }
    return ruling.judge(map(placed, findings), session.config, replace(leniency, more=probes))
