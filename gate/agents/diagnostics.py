"""Diagnostics for an agent that sends none: the project's cheap linters, on the files that it changed."""

from collections import Counter

from gate.engine import remarks
from gate.model.command import STATIC
from gate.model.finding import Severity
from gate.model.plan import Method, Narrowing
from gate.model.progress import quietly
from gate.workflows import check, plan
from gate.workflows.checking import commands, lints
from gate.workflows.session import Session

_KINDS = {Severity.HIGH: "error", Severity.MEDIUM: "warning"}


def count(session: Session) -> list[dict[str, int]] | None:
    """Before and after the change. None if no linter could say."""
    made = plan.make(session, Narrowing(STATIC, max_cost=session.config.hooks.lint_cost), method=Method.GRAPH)
    context = check.context_for(session, made, check.CheckOptions(), quietly)
    context.launcher.logs = None  # they would push out those of the checks
    totals: list[Counter[str]] = []
    for command in made.commands:
        linting = lints.Lints(context, command)
        said = [linting.execute(context.sides.head(), command.argv)[1]]
        if said[0].remarks and (argv := commands.base_argv(command, made.change)):
            said.insert(0, linting.execute(context.sides.base(), argv)[1])
        if all(one.whole for one in said):
            totals = totals or [Counter(), Counter()]
            for total, one in zip(totals[-len(said) :], said, strict=True):
                found = remarks.findings(one.remarks, session.config.findings, lambda *_: None)
                total.update(_KINDS.get(finding.severity, "info") for finding in found)
    return [dict(total) for total in totals] or None
