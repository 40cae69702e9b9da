from typing import Any

import click

from gate.cli import options, output
from gate.model.plan import Method, Plan
from gate.workflows import plan, session


@click.command("plan")
@options.place
@options.change
@options.planning
@output.plans
def command(**given: Any) -> None:
    """List the commands that verify this change, and why. Runs none of them.

    Example: gate plan --base origin/main --output markdown=plan.md
    """
    wanted = output.Output.of(given)
    with session.opened(options.session_options(given)) as current:
        with output.progress():
            made = planned(current, given)
        wanted.write(current, made)


def planned(current: session.Session, given: dict[str, Any]) -> Plan:
    method = Method(given["radius"]) if given["radius"] else None
    return plan.make(current, options.narrowing(given), given["everything"], method)
