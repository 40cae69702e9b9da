"""Diagnostics for an agent that sends none: the project's cheap linters, on the files that it changed."""

from collections import Counter
from contextlib import nullcontext

from gate.engine import remarks
from gate.model.finding import Severity
from gate.model.plan import Method, Narrowing
from gate.workflows import check, commands, lints, plan
from gate.workflows.session import Session

_KINDS = {Severity.HIGH: "error", Severity.MEDIUM: "warning"}


def count(session: Session) -> list[dict[str, int]] | None:
    """Before and after the change. None if no linter could say."""
    made = plan.make(session, Narrowing(lints.KINDS, max_cost=session.config.hooks.lint_cost), method=Method.GRAPH)
    context = check.context_for(session, made, check.CheckOptions(), lambda *_: nullcontext())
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
