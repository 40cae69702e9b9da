"""What a plan shows to be wrong or missing before anything runs."""

from collections.abc import Iterator

from gate.engine.planner import Planner
from gate.model import paths
from gate.model.command import TESTING, Command
from gate.model.finding import Cell, Finding, Source
from gate.model.plan import Plan

_STATE_ONE = (
    "State one in gate.yaml, as in `commands: {unit: {kind: test, run: make test}}`, or have a person check it."
)


def of(plan: Plan, planner: Planner) -> Iterator[Finding]:
    probed = [command.paths for command in (*plan.commands, *plan.left_out) if command.probe]
    unprobed = [path for path in plan.code if not any(path in globs for globs in probed)]
    for package in sorted(set(map(planner.layout.of, unprobed))) if plan.code else [""] * plan.code_test_required:
        yield from _unverified(package, plan, planner)
    for diagnostic in plan.diagnostics:
        yield Finding(Source.PLAN, Cell.UNREADABLE, diagnostic.path, diagnostic.message, path=diagnostic.path)
    for kind in plan.classification.kinds:
        if advice := planner.config.classifiers[kind].review:
            claims = {
                path: (*plan.classification.marks.get(path, ()), owner)
                for path, owner in plan.classification.owners.items()
            }
            for path in sorted(path for path, found in claims.items() if any(claim.kind == kind for claim in found)):
                yield Finding(Source.PLAN, Cell.NEEDS_REVIEW, path, advice, path=path)
    for command in plan.left_out:
        yield Finding(Source.PLAN, Cell.LEFT_OUT, command.line, "Left out by --only, --skip or --max-cost.")
    answered = plan.spared and not any(command.runner for command in plan.left_out)  # by traces, with nothing to run
    if plan.left_out and not plan.commands and plan.code_test_required and not answered:
        message = "The options leave no command to verify this change."
        yield Finding(Source.PLAN, Cell.NOTHING_RAN, "the plan", message, remedy="Loosen --only, --skip or --max-cost.")
    if plan.radius.partial:
        yield Finding(Source.PLAN, Cell.PARTIAL_RADIUS, "the radius", plan.radius.reasons[-1] + ".")


def _unverified(package: str, plan: Plan, planner: Planner) -> Iterator[Finding]:
    users = planner.layout.with_dependents([package]) | {planner.layout.of(path) for path in plan.radius.tests}
    users |= planner.layout.inside(package) & plan.radius.widened

    def serves(command: Command) -> bool:
        return any(paths.within(user, command.folder) or command.package == user for user in users)

    planned = [
        command
        for command in (*plan.commands, *plan.left_out)
        if command.required and serves(command) and not command.probe
    ]
    tests = [one for user in users for kind in TESTING for one in planner.serving(user, kind)]
    subject = package or "the repository"
    if unreadable := next(_unreadable(package, tests, plan, planner), None):
        message = f"No test command is known for it, and {unreadable} could not be read."
        yield Finding(Source.PLAN, Cell.NO_VERIFIER, subject, message, remedy=f"Mend {unreadable}.")
    elif any(command.kind in TESTING for command in planned) or (
        tests and (plan.radius.partial or any(one in planner.spared for one in tests))
    ):
        return
    elif planned:
        message, remedy = "No test command is planned for this change.", None if tests else _STATE_ONE
        yield Finding(Source.PLAN, Cell.NO_TESTS, subject, message, remedy=remedy)
    else:
        rejected = "".join(f" In {one.path}, {one.message}." for one in plan.rejected)
        message = f"No command is known that verifies this change.{rejected}"
        yield Finding(Source.PLAN, Cell.NO_VERIFIER, subject, message, remedy=_STATE_ONE)


def _unreadable(package: str, tests: list[Command], plan: Plan, planner: Planner) -> Iterator[str]:
    """Files that may hold the package's test command. One for another language does not make up for that."""
    config = planner.config
    own = [path for path in plan.code if planner.layout.of(path) == package]
    for path in (one.path for one in plan.diagnostics if planner.layout.of(one.path) in paths.upwards(package)):
        languages = {source.language for source in config.discovery.sources.values() if path in source.files} - {None}
        is_touched = bool(languages) and (path in own or not languages.isdisjoint(map(config.language_of, own)))
        if not any(one.stated or not is_touched or one.language in (None, *languages) for one in tests):
            yield path
