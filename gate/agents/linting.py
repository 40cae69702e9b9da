"""Counts diagnostics for an agent that reports none, by running the project's cheap linters on what it changed."""

from collections import Counter

from gate.agents.conversation import DiagnosticCounts
from gate.engine.comparison.requests import Run, Where
from gate.model.command import STATIC
from gate.model.finding import Finding, Severity
from gate.model.plan import Method, Narrowing
from gate.model.progress import quietly
from gate.workflows import check, plan
from gate.workflows.checking import commands
from gate.workflows.session import Session

_KINDS = {Severity.HIGH: "error", Severity.MEDIUM: "warning"}


def count_diagnostics(session: Session) -> DiagnosticCounts | None:
    """Return None if no linter ran to its end."""
    lint_plan = plan.make(session, Narrowing(STATIC, max_cost=session.config.hooks.lint_cost), method=Method.GRAPH)
    context = check.context_for(session, lint_plan, check.CheckOptions(), quietly)
    context.launcher.logs = None  # these logs would push out those of the checks
    before: list[Finding] = []
    after: list[Finding] = []
    has_result = False
    for command in lint_plan.commands:
        head = commands.run(context, command, Run(Where.HEAD))
        base = None
        if head.diagnostics and not commands.has_only_new_files(command, lint_plan.change):
            base = commands.run(context, command, Run(Where.BASE))
        if all(run.complete and not run.side_problem for run in (head, base) if run is not None):
            has_result = True
            after += head.diagnostics
            if base is not None:
                before += base.diagnostics
    return DiagnosticCounts(_by_kind(before), _by_kind(after)) if has_result else None


def _by_kind(diagnostics: list[Finding]) -> dict[str, int]:
    return dict(Counter(_KINDS.get(finding.severity, "info") for finding in diagnostics))
