"""gate check: carry out the plan, and let the rules judge what came of it."""

import datetime
import math
import os
from dataclasses import dataclass, replace

from gate.checkout.side import CHECKING
from gate.checkout.sides import Sides
from gate.engine import verdict
from gate.errors import GateError
from gate.git import base
from gate.model.change import Head
from gate.model.command import Command
from gate.model.finding import TEST_CELLS, Cell, Finding, Source, Verdict
from gate.model.plan import Plan
from gate.model.report import Judgement, Report
from gate.runners.launch import Launcher, Progress
from gate.workflows import audit, schedule
from gate.workflows.context import Context, Contribution
from gate.workflows.gaps import Gaps
from gate.workflows.session import Session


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

    def blocks(found: list[Finding]) -> bool:
        return _judge(session, plan, found, options).verdict is Verdict.BLOCK

    findings = list(plan.findings)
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
