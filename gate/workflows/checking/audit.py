"""Whether a check's runs, taken together, can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gate.checkout import clone
from gate.engine.packages import Layout
from gate.engine.radius import closure
from gate.git import diff
from gate.model import paths
from gate.model.change import Status
from gate.model.command import Command, Kind, steps_of, typed
from gate.model.finding import Cell, Finding, Source
from gate.model.plan import Plan
from gate.model.report import Debt
from gate.model.results import Outcome, Results
from gate.model.words import some
from gate.workflows.checking.context import TESTLESS, Context, Contribution


def stale_builds(context: Context) -> Iterator[Finding]:
    if context.config.baseline.setup:
        return  # each side builds its own
    for output, source in sorted(context.sides.ignored.builds.untrusted.items()):
        message = f"It is built from sources that this change touches, such as {source}, so neither side can trust it."
        remedy = "Name the command that builds it as baseline.setup in gate.yaml."
        yield Finding(Source.EVIDENCE, Cell.STALE_BUILD, output, message, remedy=remedy)


def failed_builds(context: Context) -> Iterator[Finding]:
    """Of those that the head needed before its tests. They are compared by exit status."""
    for command, problem in context.sides.head().unbuilt.items():
        first, _, detail = problem.partition("\n")
        line, base = typed(command.run, command.folder), context.sides.base()
        if base.problem or command in base.unbuilt:
            message, remedy = f"{first} on both sides, and the tests need its output.", "Make it pass."
            yield Finding(Source.COMMAND, Cell.UNVERIFIED, line, message, detail=detail, remedy=remedy)
        else:
            yield Finding(
                Source.COMMAND,
                Cell.REGRESSED,
                line,
                f"{first}.",
                base="exited 0",
                head="failed",
                detail=detail,
                reproduce=line,
            )


def unexercised(plan: Plan, done: dict[Command, Contribution]) -> Iterator[Finding]:
    for command in plan.commands:
        if command not in done:
            yield Finding(Source.PLAN, Cell.LEFT_OUT, command.line, "Not run, because --fail-fast found a blocker.")
        elif (idle := done[command].idle) and not (_has_a_result(command, done) or _has_no_tests(plan, command, done)):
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


def _has_no_tests(plan: Plan, command: Command, done: dict[Command, Contribution]) -> bool:
    """Whether it has none, and other packages' tests answer for what changed in its own."""
    if done[command].idle != TESTLESS:
        return False
    layout = Layout(plan.packages)
    vouching = {one.package for one, other in done.items() if other.vouches and one.kind is Kind.TEST}
    own = [path for path in plan.code if layout.of(path) == command.package and path in plan.graph.modules]
    users = layout.with_dependents({command.package, *map(layout.of, closure(plan.graph, own))})
    return bool(vouching & users if own else vouching)


def side_effects(context: Context) -> tuple[list[Finding], str]:
    """What the runs did to the files that they were meant to judge, and the tree that they left."""
    session, change, head = context.session, context.plan.change, context.sides.head()
    if head.problem:
        return [], change.after.tree
    repo = session.repo
    if head.is_clone:
        repo = replace(clone.opened(head.root, repo), stores=repo.stores)
    now = session.working_tree(repo)
    altered = diff.between(repo, change.after.tree, now, renames=False)[0]
    created = [] if head.is_clone else [file.path for file in altered if file.status is Status.ADDED]
    findings = []
    if created:
        hidden = session.left_behind(created) == created
        fate = (
            "Such files stay out of the diff until they are edited or staged" if hidden else "New tests count next time"
        )
        message = f"The run created {some(created, 10)}. {fate}."
        findings.append(
            Finding(Source.EVIDENCE, Cell.FILES_CREATED, created[0], message, remedy="Add them to .gitignore.")
        )
    for path in (file.path for file in altered if file.status is not Status.ADDED):
        message = "It changed while the checks ran, so their results are not for this change as it stands."
        remedy = "Keep the new content if it is right, or else stop the command from writing to it; then check again."
        findings.append(Finding(Source.EVIDENCE, Cell.TREE_CHANGED, path, message, path=path, remedy=remedy))
    return findings, now if len(findings) > bool(created) else change.after.tree


def is_mended(plan: Plan, done: dict[Command, Contribution], heads: Sequence[Results], debt: Debt) -> bool:
    """Whether this check shows an old finding to be gone."""
    path = debt.path or ""
    if path in plan.change.before and path not in plan.change.after:
        return True
    if debt.source == Source.TEST:
        return any(head[debt.subject].outcome is Outcome.PASSED for head in heads)
    clean = (command for command, part in done.items() if part.clean and paths.within(path, command.folder))
    looked = (command for command in clean if command.files is None or path in command.files)
    return debt.source == Source.LINT and any(steps_of(debt.tool, command.steps) for command in looked)
