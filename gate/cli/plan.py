"""`gate plan` lists the commands that verify a change."""

from typing import Unpack

import click

from gate.cli import options, output
from gate.model.plan import Method, Plan
from gate.workflows import plan
from gate.workflows import session as sessions


@click.command("plan")
@options.location
@options.change
@options.planning
@output.plan_options
def command(**shared: Unpack[options.Shared]) -> None:
    """List the commands that verify this change, and why. Runs none of them.

    Example: gate plan --base origin/main --output markdown=plan.md
    """
    outputs = output.Outputs.requested(shared)
    with sessions.opened(options.session_options(shared)) as session:
        with output.progress():
            result = make_plan(session, shared)
        outputs.write(session, result)


def make_plan(session: sessions.Session, shared: options.Shared) -> Plan:
    method = Method(shared["radius"]) if shared["radius"] else None
    return plan.make(session, options.narrowing(shared), shared["everything"], method)
