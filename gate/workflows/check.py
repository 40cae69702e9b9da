"""gate check: carry out the plan, and let the rules judge what came of it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from gate.checkout.side import CHECKING
from gate.checkout.sides import Sides
from gate.engine.shards import Shard, share_of
from gate.errors import GateError
from gate.git import base
from gate.ledger.traces import Lost
from gate.model.change import Head
from gate.model.command import Command, typed
from gate.model.config import Allowance
from gate.model.finding import REMARKS, TEST_CELLS, Cell, Finding, Source, Verdict
from gate.model.plan import Plan
from gate.model.progress import Progress
from gate.model.record import Record
from gate.model.report import Judgement, Report, Reused
from gate.runners.launch import Launcher
from gate.workflows import ruling
from gate.workflows.checking import audit, keeping, schedule
from gate.workflows.checking.context import Context, Contribution, merged
from gate.workflows.checking.gaps import Gaps
from gate.workflows.checking.reuse import Reuse
from gate.workflows.ruling import Leniency
from gate.workflows.session import Session


@dataclass(frozen=True)
class CheckOptions:
    leniency: Leniency = field(default_factory=Leniency)
    full_baseline: bool = False
    jobs: int | None = None
    fail_fast: bool = False
    timeout: float | None = None
    no_run: bool = False
    rerun: bool = False
    shard: Shard | None = None
    by_an_agent: bool = False  # it can write a commit's trailer itself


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
    if options.shard:
        plan = replace(plan, commands=share_of(plan, options.shard))
    context = context_for(session, plan, options, progress)
    launcher = context.launcher

    def blocks(found: list[Finding]) -> bool:
        return _judge(session, plan, [*reviewed, *found], options.leniency).verdict is Verdict.BLOCK

    stale = list(audit.stale_builds(context)) if plan.commands else []
    reuse = None if options.rerun else Reuse(context, may_run=not options.no_run)
    try:
        parts = schedule.carry_out(context, reuse, blocks if options.fail_fast else None)
    finally:
        launcher.dismiss_standbys()
    stale += audit.failed_builds(context) if launcher.runs else ()
    shares = [share for command in plan.commands for share in parts.get(command, ())]
    done = {command: merged([part for _, part in parts[command]]) for command in plan.commands if command in parts}
    findings = [*plan.findings, *reviewed, *(one for part in done.values() for one in part.findings)]
    findings += [one for one in stale if one not in findings]
    if plan.commands and not options.shard:  # a share may well be all skipped; the last job sees the whole
        findings += audit.unexercised(plan, done)
        findings += _unmet(context)
    effects, tree_after = audit.side_effects(context) if launcher.runs else ([], plan.change.after.tree)
    gaps = _gaps(context, shares, all_done=len(done) == len(plan.commands), skip=bool(options.shard))
    findings += effects + gaps.findings
    findings += keeping.keep(context, {share: part for share, part in shares if part.compared}, stale, tree_after)

    trailer = None if options.by_an_agent else _trailer(session)
    leniency = replace(options.leniency, override=options.leniency.override or trailer)
    fixed = [finding for part in done.values() for finding in part.fixed_findings]
    is_mended = partial(audit.is_mended, plan, done, [part.head for _, part in shares if part.head])
    judgement = ruling.record(
        session, "check", _judge(session, plan, findings, leniency), plan.change, fixed, is_mended
    )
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
        reused=tuple(_described(part.reused) for _, part in shares if part.reused),
        shard=str(options.shard) if options.shard else None,
    )


def context_for(session: Session, plan: Plan, options: CheckOptions, progress: Progress) -> Context:
    config, state = session.config, session.state
    launcher = Launcher(session.repo.root, session.scratch, state, config, options.timeout, progress)
    cache = state.folder / "tools" if state.folder else None
    sides = Sides(session.repo, plan, config, session.scratch, cache, launcher.prepare)
    jobs = options.jobs or config.runs.jobs or os.cpu_count() or 1
    return Context(session, plan, sides, launcher, options.full_baseline, jobs)


def _gaps(context: Context, shares: list[tuple[Command, Contribution]], all_done: bool, skip: bool) -> Gaps:
    """A record without a trace closes no gap."""
    blind = [part for share, part in shares if share.is_traced and part.reused and not (part.head and part.head.trace)]
    heads = [part.head for _, part in shares if part.head and not any(part is one for one in blind)]
    whole = all_done and not blind and not any(part.partial for _, part in shares)
    try:
        return Gaps(context, heads, whole) if skip else Gaps(context, heads, whole, bool(blind)).find()
    except Lost:  # another gate pruned a reused trace meanwhile
        return Gaps(context, [], measured=False).find()


def _unmet(context: Context) -> list[Finding]:
    if context.config.baseline.setup or not context.changed("dependencies"):
        return []
    from gate.workflows.checking import installed  # its parser is slow to import

    return list(installed.unmet(context))


def _described(record: Record) -> Reused:
    return Reused(record.id, typed(record.argv, record.folder), record.level, record.imported, str(record.environment))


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
        if in_diff and finding.line and finding.source not in REMARKS:
            in_diff = any(
                finding.line in hunk.new for hunk in session.hunks(finding.path or "")
            )  # not beside a deletion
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
