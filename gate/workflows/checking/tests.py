"""Running a test command at the head, and gathering the facts from which the engine compares it with the base."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

from gate.engine.comparison.requests import Run, Where
from gate.engine.comparison.suite import OLD_VERSION_CELLS, WHOLE_SUITE, ChangedFiles, Setting, about_the_run
from gate.engine.comparison.tests import TestFacts
from gate.engine.radius import closure, reaches_a_test
from gate.languages import runner_named
from gate.languages.report_ids import file_among
from gate.languages.runner import Runner
from gate.ledger.cache import digest
from gate.model import paths
from gate.model.command import Command
from gate.model.edits import TestEdits
from gate.model.finding import Cell, Finding, Source
from gate.model.results import Results, Selection, file_of
from gate.model.words import counted
from gate.workflows import environments
from gate.workflows.checking import serving
from gate.workflows.checking.answers import Answers
from gate.workflows.checking.context import Context
from gate.workflows.checking.contributions import Contribution
from gate.workflows.checking.readiness import Readiness


def compare(context: Context, command: Command, stop: bool = False, known: Results | None = None) -> Contribution:
    """With `stop`, the head's run ends at its first failure. With `known` results, the head does not run."""
    radius = radius_of(context, command)
    head = _run_the_head(context, command, radius, stop) if known is None else _without(known, radius.exclude)
    if head.listed and command.runner and not command.traits.records_traces:
        head.environment = digest(environments.of_command(context.session, command.run, command))
    answers, change = Answers(context, command, head.environment), context.plan.change
    facts = _facts(context, command, radius, head, answers)
    conclusion = serving.conclude(context, facts, partial(_run, context, command, facts.edits))

    if conclusion.base_tests and not context.moves:  # after a move, its ids are not the base's own
        answers.keep(change.before, radius.exclude, conclusion.base_tests)
    answers.keep(change.after, radius.exclude, head)
    findings = [_completed(context, command, finding) for finding in conclusion.findings]
    findings += _stale_tests(context, command, head)
    findings += _other_ways(context, command, findings)
    executed = set(head.executed) if known is None else set()
    return replace(
        Contribution.of(conclusion), findings=findings, executed=executed, head=head, excluded=radius.exclude
    )


def radius_of(context: Context, command: Command) -> Selection:
    """The selection names what to leave out, so that a test which gate did not foresee runs."""
    plan = context.plan
    # A file that fills a registry as it is imported is still collected, though none of its tests need run.
    only_imported = command.focus.unaffected.files & plan.shared_state.loaded
    exclude = set(command.focus.unaffected.files - only_imported)
    if not command.origin.stated:  # the packages inside its folder have commands of their own
        inner = (other for other in plan.commands if other.runner and command.folder in paths.ancestors(other.folder))
        exclude.update(file for other in inner for file in other.collects)
    if command.focus.files is not None:
        exclude |= (plan.graph.modules | plan.graph.tests) - plan.radius.reached - set(command.focus.files)
    if command.focus.share and command.focus.share.rest:
        exclude |= command.collects.union(command.focus.files or ()) - command.focus.share.files
    elif command.focus.share:
        exclude |= {*plan.change.before.files, *plan.change.after.files} - command.focus.share.files
    first: tuple[frozenset[str], ...] = ()
    # A whole suite keeps the order that the project gives it, and so do tests that may leave state for each other.
    if command.focus.files is not None and command.collects.isdisjoint(plan.shared_state.tests):
        near = closure(plan.graph, plan.code, depth=1)
        first = (plan.code.intersection(command.focus.files), frozenset(near.intersection(command.focus.files)))
    return Selection(
        frozenset(exclude), skip=command.focus.unaffected.tests | command.focus.deferred | only_imported, first=first
    )


def _runner(command: Command) -> Runner:
    return runner_named(command.reader)


def _run_the_head(context: Context, command: Command, radius: Selection, stop: bool) -> Results:
    @cache
    def kept(environment: str) -> Results | None:
        return Answers(context, command, environment).recall(context.plan.change.before, radius.exclude)

    def is_news(test: str, so_far: Results) -> bool:
        before = kept(so_far.environment)
        return before is None or not before[test].outcome.failing

    readiness = Readiness(context, command, _runner(command), is_news)
    job = replace(context.job(context.sides.head(), command, "tests"), watch=readiness.watch)
    results = _runner(command).run(job, replace(radius, record=True, stop=stop))
    readiness.finish()
    return results


def _run(context: Context, command: Command, edits: TestEdits, run: Run) -> Results:
    side, moves = serving.side_for(context, command, run.where, edits.restore), context.moves
    started = time.monotonic()
    if moves and command.runner and run.where in (Where.BASE, Where.BASE_FROM_LOCKFILE):
        job = context.job(side, moves.command(command), run.purpose, run.time_limit)
        results = moves.results(_runner(command).run(job, moves.selection(run.selection)))
    else:
        results = _runner(command).run(context.job(side, command, run.purpose, run.time_limit), run.selection)
    return replace(results, seconds=time.monotonic() - started)


def _without(results: Results, files: frozenset[str]) -> Results:
    cases = {test: case for test, case in results.cases.items() if file_of(test) not in files}
    containers = {name: case for name, case in results.containers.items() if file_of(name) not in files}
    return replace(results, cases=cases, containers=containers)


def _facts(context: Context, command: Command, radius: Selection, head: Results, answers: Answers) -> TestFacts:
    plan, sides = context.plan, context.sides
    changed = ChangedFiles(
        paths=frozenset(plan.change.paths),
        renames=plan.change.renames,
        deleted=frozenset(path for path in plan.change.paths if path not in plan.change.after),
        code=plan.code,
        tests=frozenset(context.changed("tests")),
        dependencies=frozenset(context.changed_dependencies(command)),
    )
    setting = Setting(
        flakes=context.config.flakes,
        runs=context.config.runs,
        full_baseline=context.full_baseline,
        head_is_clone=sides.head().is_clone,
        base_dependencies=sides.base_dependencies(command),
        can_overlap=command.traits.takes_turns and context.jobs > 1,
        time_limit=context.launcher.limit(command),
    )
    if not head.listed:
        return TestFacts(command, head, changed, setting)
    failing_files = {file_of(name) for name, case in head.entries() if case.outcome.failing}
    return TestFacts(
        command,
        head,
        changed,
        setting,
        radius,
        edits=context.test_edits(_runner(command)),
        kept_base=None if context.moves else answers.recall(plan.change.before, radius.exclude),
        unchanged_files=_unchanged_files(context, command, head) - radius.exclude,
        test_files=plan.graph.tests,
        doctest_files=plan.graph.doctests,
        ignored_files=frozenset(file for file in failing_files if file in sides.ignored),
    )


def _unchanged_files(context: Context, command: Command, head: Results) -> frozenset[str]:
    """The files that the base need not be asked about. Settings or data may decide which tests there are."""
    plan = context.plan
    broken = (case.outcome.failing and name not in command.collects for name, case in head.containers.items())
    code = (path for path in plan.code if path not in plan.graph.bounded or reaches_a_test(plan.graph, path))
    only_source = all(path in plan.graph.modules and path not in plan.graph.settings for path in code)
    if context.full_baseline or head.problem or head.lacks or any(broken) or not only_source:
        return frozenset()
    return frozenset(_runner(command).unchanged(plan, command, context.changed("tests"), head))


def _completed(context: Context, command: Command, finding: Finding) -> Finding:
    """With what only the runner and the repository know: how to run the test, and which file a report's id means."""
    if finding.source is not Source.TEST:
        return finding
    if finding.cell not in OLD_VERSION_CELLS:
        test = "" if finding.subject == WHOLE_SUITE else finding.subject
        finding = finding.but(reproduce=_runner(command).reproduce(command, [test]))
    if not command.runner:
        change = context.plan.change
        path = file_among(
            finding.path or "", command.folder, lambda path: path in change.after or path in change.before
        )
        finding = finding.but(path=path)
    return finding


def _stale_tests(context: Context, command: Command, head: Results) -> Iterator[Finding]:
    """A runner may find compiled tests by itself, where the graph saw nothing use that output."""
    if not command.runner or command.traits.records_traces or len(command.steps) > 1:
        return
    if not context.plan.code or context.sides.head().is_clone:
        return
    untracked = set(map(file_of, head.cases)) - context.plan.change.after.files.keys()
    if built := min((file for file in untracked if context.sides.ignored.builds.is_stale(file)), default=None):
        message = f"It ran {built}, which is built from sources that this change touches."
        remedy = "Name the command that builds it as baseline.setup in gate.yaml."
        yield about_the_run(command, Cell.STALE_BUILD, message, remedy)


def _other_ways(context: Context, command: Command, findings: list[Finding]) -> list[Finding]:
    """A test that fails on both sides may only lack what the project's own way of running it sets up."""
    old_failures = sum(finding.cell is Cell.STILL_FAILING for finding in findings)
    if not old_failures or command.origin.stated:
        return []
    for other in context.plan.discovered:
        does_the_same_job = (other.folder, other.kind) == (command.folder, command.kind)
        if does_the_same_job and not other.runner and other.language in (None, command.language):
            failed = f"{counted(old_failures, 'test')} failed on both sides"
            message = f"{failed}, and gate ran this in place of `{other.line}`."
            remedy = "If they need what that sets up, state the command and its env in gate.yaml."
            return [about_the_run(command, Cell.SET_ASIDE, message, remedy)]
    return []
