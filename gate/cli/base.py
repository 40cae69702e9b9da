from dataclasses import replace
from typing import Any

import click

from gate.cli import options, output
from gate.errors import GateError
from gate.git.base import branches
from gate.render import escape, json
from gate.workflows import session


@click.command("base")
@options.place
@options.base
@click.option(
    "--pin", metavar="[REF]", is_flag=False, flag_value="HEAD", help="Keep REF (or HEAD) as this branch's base."
)
@click.option("--clear", is_flag=True, help="Remove this branch's pin.")
@options.form
def command(pin: str | None, clear: bool, form: str, **given: Any) -> None:
    """Show the commit that changes are compared with, or pin one.

    Example: gate base --pin origin/release
    """
    if pin is not None and clear:
        raise click.UsageError("--pin and --clear contradict each other; give one of them.")
    how = options.session_options(given)
    with session.opened(replace(how, base=pin) if pin is not None else how) as current:
        if pin is not None or clear:
            branch = branches(current.repo).current
            if branch is None:
                raise GateError(
                    "a pin belongs to a branch with a commit, and HEAD is not on one", "Use --base REF instead."
                )
            current.state.pin(branch, None if clear else current.base.sha)
        chosen = current.base if pin is None else replace(current.base, why=f"pinned on {branch}")
    output.show_as(form, escape.line(f"{chosen.sha} ({chosen.why})") + "\n", lambda: json.base(chosen))
