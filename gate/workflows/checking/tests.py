"""Tier 1: run the head, ask the base only what that leaves open, and compare test by test."""

from dataclasses import replace
from functools import cache

from gate.checkout.side import Side
from gate.engine import flips
from gate.ledger.cache import digest
from gate.model.command import Command
from gate.model.finding import Cell
from gate.model.results import Case, Outcome, Results, file_of
from gate.model.words import counted
from gate.runners.protocol import TestEdits
from gate.workflows import environments
from gate.workflows.checking.answers import Answers
from gate.workflows.checking.context import TESTLESS, Context, Contribution
from gate.workflows.checking.failures import Failures
from gate.workflows.checking.silence import Silence, is_edited
from gate.workflows.checking.suite import CARRY, Suite

_LISTED = Case(Outcome.NOT_RUN)


def compare(context: Context, command: Command, stop: bool = False, known: Results | None = None) -> Contribution:
    """With `stop`, the head's run ends at its first failure. With `known` results, the head does not run."""
    suite, change = Suite.of(context, command), context.plan.change

    @cache
    def kept(environment: str) -> Results | None:
        return Answers(context, command, environment).recall(change.before, suite.radius.exclude)

    def is_news(test: str, so_far: Results) -> bool:
        return (before := kept(so_far.environment)) is None or not before[test].outcome.failing

    if known is None:
        head = suite.run_head(replace(suite.radius, record=True, stop=stop), is_news)
        suite.result.executed.update(head.executed)
    else:
        cases, containers = (
            {name: case for name, case in part.items() if file_of(name) not in suite.radius.exclude}
            for part in (known.cases, known.containers)
        )
        head = replace(known, cases=cases, containers=containers)
    suite.result.head, suite.result.excluded = head, suite.radius.exclude
    if head.missing_runner:
        tool = command.runner or command.run[0]
        remedy = f"Install {tool} in the project's environment, or name the right one with `python:` in gate.yaml."
        if command.runner and not command.is_traced:
            tool, remedy = f"What `{command.line}` needs", "Install it, or state another command in gate.yaml."
        suite.doubt(Cell.MISSING_RUNNER, f"{tool} is not installed.\n{head.problem}", remedy)
        return suite.result
    if head.problem:
        remedy = "Read the run's log in .gate/logs. For a suite that is only slow, raise --timeout."
        suite.doubt(Cell.INCOMPLETE, f"The head's run does not count: {head.problem}", remedy)
    if not head.listed:
        return suite.result

    if command.runner and not command.is_traced:
        head.environment = digest(environments.of_command(context.session, command.run, command))
        _doubt_built_tests(suite, head)
    answers, exclude = Answers(context, command, head.environment), suite.radius.exclude
    edits = context.test_edits(suite.runner)
    base = None if context.moves else _known(suite, kept(head.environment), head)
    if base is not None:
        _without_the_base(suite, base, head, edits)
    else:
        base = _ask_the_base(suite, head, edits)
        if not context.moves:  # its ids are then not its own
            answers.keep(change.before, exclude, base, _doubted(suite))
    # The head was traced. A failure that no untraced run has shown must not excuse anything later.
    unchecked = {test for test, case in head.cases.items() if case.outcome.failing and base is head}
    if not base.problem or command.runner:
        answers.keep(change.after, exclude, head, _doubted(suite) | unchecked)
    _account(suite, head)
    _mention_other_ways(suite)
    return suite.result


def _doubt_built_tests(suite: Suite, head: Results) -> None:
    """A runner may find compiled tests by itself, where the graph saw nothing use that output."""
    context = suite.context
    if not context.plan.code or context.sides.head().is_clone or len(suite.command.steps) > 1:
        return
    files = set(map(file_of, head.cases)) - context.plan.change.after.files.keys()
    if built := min((file for file in files if context.sides.ignored.builds.is_stale(file)), default=None):
        message = f"It ran {built}, which is built from sources that this change touches."
        suite.doubt(Cell.STALE_BUILD, message, "Name the command that builds it as baseline.setup in gate.yaml.")


def _known(suite: Suite, kept: Results | None, head: Results) -> Results | None:
    """The base's results, where they are known to be the same as the head's without a run."""
    context, change = suite.context, suite.context.plan.change
    if not change.files:
        return head
    if context.full_baseline or head.lacks or (head.fails and context.changed_dependencies(suite.command)):
        return None
    return kept if kept is not None and flips.nothing_changed(kept, head) else None


def _without_the_base(suite: Suite, base: Results, head: Results, edits: TestEdits) -> None:
    base, head = _paired(suite, base, head)
    for test in flips.subjects(base, head):
        if (after := head[test]).outcome.failing:
            suite.report(Cell.STILL_FAILING, test, after, str(after.outcome), str(after.outcome))
    if edited := _edited(suite, base, head, edits):
        Silence(suite, base, head, suite.context.sides.base(), edits).judge([], edited)


def _ask_the_base(suite: Suite, head: Results, edits: TestEdits) -> Results:
    same = _unchanged(suite, head)
    if same and same >= suite.command.collects - suite.radius.exclude and not head.fails:
        _without_the_base(suite, answer := _foreseen(Results(), head, same), head, edits)
        return answer
    side, answer, no_excuses, drifted = _base_results(suite, head, same)
    answer = _foreseen(answer, head, same)
    base, head = _paired(suite, answer, head)
    subjects = flips.subjects(base, head)
    failures = Failures(suite, base, head, side, no_excuses, drifted)
    failures.judge([test for test in subjects if head[test].outcome.failing])
    moved = set(failures.renamed.values())
    muted = [test for test in subjects if head[test].outcome.muted and test not in moved]
    Silence(suite, base, head, side, edits).judge(muted, _edited(suite, base, head, edits))
    suite.result.fixed += [
        test
        for test in head.cases
        if flips.cell(base[test].outcome, head[test].outcome) is Cell.FIXED
        and not base[test].obstacle
        and test not in moved
    ]
    _check_the_listing(suite, base, head, edits)
    unchanged = all(one.cell is Cell.STILL_FAILING for one in suite.result.findings) and not suite.result.fixed
    if unchanged and head.exit_code not in (None, 0, base.exit_code):
        message = f"It exited {head.exit_code} and the base {base.exit_code}, with the same failing tests."
        suite.doubt(Cell.INCOMPLETE, message, "Read the run's log in .gate/logs.")
        return replace(answer, problem=message)
    return answer


def _unchanged(suite: Suite, head: Results) -> frozenset[str]:
    """The files that the runner need not ask the base about. Settings or data may decide which tests there are."""
    context, plan = suite.context, suite.context.plan
    broken = (case.outcome.failing and name not in suite.command.collects for name, case in head.containers.items())
    only_source = all(path in plan.graph.modules and path not in plan.graph.settings for path in plan.code)
    if context.full_baseline or head.problem or head.lacks or any(broken) or not only_source:
        return frozenset()
    return frozenset(suite.runner.unchanged(plan, suite.command, context.changed("tests"), head)) - suite.radius.exclude


def _foreseen(base: Results, head: Results, files: frozenset[str]) -> Results:
    """With the tests of `files` as a listing would have given them."""
    listed, skipped = (
        {
            test: _LISTED if case.outcome is Outcome.PASSED else case
            for test, case in part.items()
            if file_of(test) in files
        }
        for part in (head.cases, head.containers)
    )
    return replace(base, cases=base.cases | listed, containers=base.containers | skipped) if files else base


def _base_results(suite: Suite, head: Results, same: frozenset[str]) -> tuple[Side, Results, str | None, set[str]]:
    """The side that answered, its answer, why its failures excuse nothing if they do not, and `_drifted` tests."""
    context = suite.context
    # In an edited file an old failure may have moved to another id, so the base runs all of that file.
    shaken = {file_of(test) for test, case in head.cases.items() if case.outcome.failing} & {*context.plan.change.paths}
    quiet = (test for test, case in head.cases.items() if case.outcome in (Outcome.PASSED, Outcome.NOT_RUN))
    settled = (test for test in quiet if file_of(test) not in shaken)
    question = suite.radius if context.full_baseline else replace(suite.radius, skip=suite.radius.skip.union(settled))
    question = replace(question, exclude=question.exclude | same)
    side = context.sides.base()
    base = suite.run(side, "tests", question)
    dependencies = context.changed_dependencies(suite.command)
    if not dependencies or not any(
        head[test].outcome.failing and base[test].outcome is not Outcome.PASSED for test in flips.subjects(base, head)
    ):
        return side, base, None, set()
    why = f"the change alters {min(dependencies)}, and the base ran with the head's dependencies"
    own = context.sides.base_with_own_dependencies(suite.command)
    if own is None:
        return side, base, why, set()
    again = base if own is side else suite.run(own, "tests, with its own dependencies", question)
    if not again.listed:
        return side, base, f"{why}, since its own did not work: {again.problem}", set()
    return own, again, None, _drifted(suite, base, again, head)


def _drifted(suite: Suite, shared: Results, own: Results, head: Results) -> set[str]:
    """Tests that fail on both sides with the user's dependencies, and pass on both with their lockfiles'."""
    passing = (test for test, case in own.cases.items() if case.outcome is Outcome.PASSED)
    suspects = [test for test in passing if head[test].outcome.failing and shared[test].outcome.failing]
    side = suite.context.sides.head_with_own_dependencies(suite.command) if suspects else None
    if side is None or side.problem:
        return set()
    again = suite.run(side, "tests, with its own dependencies", suite.in_batch(suspects))
    return {test for test in suspects if again[test].outcome is Outcome.PASSED}


def _paired(suite: Suite, base: Results, head: Results) -> tuple[Results, Results]:
    suite.pairing = flips.pair(base, head)
    return suite.pairing.fold(base), suite.pairing.fold(head)


def _edited(suite: Suite, base: Results, head: Results, edits: TestEdits) -> list[str]:
    """Passing tests whose expectations may have changed along with the code."""
    if not edits.edited or suite.context.plan.code <= set(suite.context.changed("tests")):
        return []
    passing = (test for test, case in head.cases.items() if case.outcome is Outcome.PASSED)
    return [
        t
        for t in passing
        if base[t].outcome in (Outcome.PASSED, Outcome.NOT_RUN) and t in base.cases and is_edited(t, edits)
    ]


def _check_the_listing(suite: Suite, base: Results, head: Results, edits: TestEdits) -> None:
    """Where the base could not list its tests, one that was deleted or muted would go unseen."""
    sides = suite.context.sides
    if not base.listed:
        suite.doubt(Cell.UNVERIFIED, f"The base could not list its tests: {base.problem}", CARRY)
        return
    repaired = [
        name for name, case in base.containers.items() if case.outcome.failing and not head[name].outcome.failing
    ]
    muted = any(case.outcome.muted for _, case in head.entries())
    if not repaired or not (edits.restore or muted):
        return
    control = head
    if not sides.head().is_clone:
        listing = replace(suite.radius, files=frozenset(repaired), only=frozenset())
        control = suite.run(sides.control(), "telling the change from the clone", listing)
    for name in repaired:
        before = base.containers[name]
        if before.obstacle or control[name].outcome.failing:
            why = before.obstacle or before.message
            suite.doubt(
                Cell.UNVERIFIED, f"No clone can load {name or 'the suite'}, so its old tests are unknown: {why}", CARRY
            )


def _mention_other_ways(suite: Suite) -> None:
    """A test that fails on both sides may only lack what the project's own way of running it sets up."""
    command, old = suite.command, sum(one.cell is Cell.STILL_FAILING for one in suite.result.findings)
    rivals = (one for one in suite.context.plan.discovered if (one.folder, one.kind) == (command.folder, command.kind))
    other = next((one for one in rivals if not one.runner and one.language in (None, command.language)), None)
    if old and other and not command.stated:
        message = f"{counted(old, 'test')} failed on both sides, and gate ran this in place of `{other.line}`."
        suite.doubt(
            Cell.SET_ASIDE, message, "If they need what that sets up, state the command and its env in gate.yaml."
        )


def _doubted(suite: Suite) -> set[str]:
    return {
        finding.subject
        for finding in suite.result.findings
        if finding.cell is not Cell.STILL_FAILING or finding.differs
    }


def _account(suite: Suite, head: Results) -> None:
    """Whether this command exercised anything, and if not, whether that was to be expected."""
    result, plan, files = suite.result, suite.context.plan, suite.command.files
    outcomes = {case.outcome for _, case in head.entries()}
    foreseen = suite.command.collects - suite.radius.exclude
    if outcomes & {Outcome.PASSED, Outcome.FAILED, Outcome.XFAILED}:
        result.vouches = True
    elif suite.command.spared:
        result.vouches = True  # traces answer for the tests that work
    elif plan.code and plan.code <= set(suite.context.changed("tests")) and outcomes <= {Outcome.DESELECTED}:
        result.vouches = True  # only tests changed, and the project's own settings leave them out
    elif files is not None and not any(path in plan.change.after for path in files):
        result.vouches = True  # all that it would have run is gone, and has been accounted for
    elif broken := next((case for case in head.containers.values() if case.outcome.failing), None):
        result.idle = f"its tests do not load\n{broken.message}"
    elif suite.command.runner and not (outcomes or suite.command.is_traced or foreseen - plan.graph.doctests):
        result.idle = TESTLESS
    else:
        result.idle = f"every selected test was {' or '.join(sorted(outcomes))}" if outcomes else "it found no test"
