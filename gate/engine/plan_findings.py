"""What a plan shows to be wrong or missing before anything runs."""

from collections.abc import Iterator

from gate.engine.planner import Planner
from gate.model import paths
from gate.model.command import TESTING, Command
from gate.model.config import Config
from gate.model.finding import Cell, Finding, Source
from gate.model.plan import Classification, Plan

_STATE_A_COMMAND = (
    "State one in gate.yaml, as in `commands: {unit: {kind: test, run: make test}}`, or have a person check it."
)


def find(plan: Plan, planner: Planner) -> Iterator[Finding]:
    for package in _packages_to_verify(plan, planner):
        if finding := _lack_of_tests(package, plan, planner):
            yield finding
    for problem in plan.diagnostics:
        yield Finding(Source.PLAN, Cell.UNREADABLE, problem.path, problem.message, path=problem.path)
    yield from _needing_review(plan.classification, planner.config)
    for command in plan.left_out:
        yield Finding(Source.PLAN, Cell.LEFT_OUT, command.line, "Left out by --only, --skip or --max-cost.")
    if _options_leave_nothing(plan):
        message = "The options leave no command to verify this change."
        yield Finding(Source.PLAN, Cell.NOTHING_RAN, "the plan", message, remedy="Loosen --only, --skip or --max-cost.")
    if plan.radius.partial:
        yield Finding(Source.PLAN, Cell.PARTIAL_RADIUS, "the radius", plan.radius.reasons[-1] + ".")


def _packages_to_verify(plan: Plan, planner: Planner) -> list[str]:
    """Those with changed code that no probe set answers for."""
    if not plan.code:
        return [""] if plan.code_test_required else []
    probed = [command.planning.paths for command in (*plan.commands, *plan.left_out) if command.output.probe]
    return sorted({planner.layout.of(path) for path in plan.code if not any(path in globs for globs in probed)})


def _needing_review(classification: Classification, config: Config) -> Iterator[Finding]:
    for kind in classification.kinds:
        if advice := config.classifiers[kind].review:
            for path, owner in sorted(classification.owners.items()):
                if any(claim.kind == kind for claim in (owner, *classification.marks.get(path, ()))):
                    yield Finding(Source.PLAN, Cell.NEEDS_REVIEW, path, advice, path=path)


def _options_leave_nothing(plan: Plan) -> bool:
    if not plan.code_test_required or any(command.planning.required for command in plan.commands):
        return False
    is_ruled_out = bool(plan.unaffected) or plan.code <= plan.graph.bounded
    needs_no_test = is_ruled_out and not any(command.runner for command in plan.left_out)
    return not needs_no_test and any(command.planning.required for command in plan.left_out)


def _lack_of_tests(package: str, plan: Plan, planner: Planner) -> Finding | None:
    layout, subject = planner.layout, package or "the repository"
    users = layout.with_dependents([package]) | {layout.of(path) for path in plan.radius.tests}
    users |= layout.inside(package) & plan.radius.widened
    known_tests = [command for user in users for kind in TESTING for command in planner.serving(user, kind)]
    if unreadable := next(_unreadable_sources(package, known_tests, plan, planner), None):
        message = f"No test command is known for it, and {unreadable} could not be read."
        return Finding(Source.PLAN, Cell.NO_VERIFIER, subject, message, remedy=f"Fix {unreadable}.")

    def verifies_it(command: Command) -> bool:
        serves = any(paths.within(user, command.folder) or command.package == user for user in users)
        return serves and command.planning.required and not command.output.probe

    planned = list(filter(verifies_it, (*plan.commands, *plan.left_out)))
    if any(command.kind in TESTING for command in planned):
        return None
    if any(plan.radius.partial or command in planner.unaffected for command in known_tests):
        return None  # Its tests were left out on purpose.
    if known_tests and all(path in plan.graph.bounded for path in plan.code if layout.of(path) == package):
        return None  # None of them depends on what changed.
    if planned:
        remedy = None if known_tests else _STATE_A_COMMAND
        return Finding(
            Source.PLAN, Cell.NO_TESTS, subject, "No test command is planned for this change.", remedy=remedy
        )
    rejected = "".join(f" In {problem.path}, {problem.message}." for problem in plan.rejected)
    message = f"No command is known that verifies this change.{rejected}"
    return Finding(Source.PLAN, Cell.NO_VERIFIER, subject, message, remedy=_STATE_A_COMMAND)


def _unreadable_sources(package: str, tests: list[Command], plan: Plan, planner: Planner) -> Iterator[str]:
    """Files that may hold the package's test command. A command for another language does not make up for one."""
    config, layout = planner.config, planner.layout
    changed = [path for path in plan.code if layout.of(path) == package]
    for problem in plan.diagnostics:
        if layout.of(problem.path) not in paths.upwards(package):
            continue
        sources = (source for source in config.discovery.sources.values() if problem.path in source.files)
        languages = {source.language for source in sources if source.language}
        its_language_changed = bool(languages) and (
            problem.path in changed or any(config.language_of(path) in languages for path in changed)
        )
        substitutes = tests
        if its_language_changed:
            substitutes = [test for test in tests if test.origin.stated or test.language in (None, *languages)]
        if not substitutes:
            yield problem.path
