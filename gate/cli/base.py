"""`gate base` shows or pins the commit that changes are compared with."""

from dataclasses import replace
from typing import Unpack

import click

from gate.cli import options, output
from gate.errors import GateError
from gate.git import branches
from gate.render import escape, json
from gate.workflows import session as sessions


@click.command("base")
@options.location
@options.base
@click.option(
    "--pin", metavar="[REF]", is_flag=False, flag_value="HEAD", help="Keep REF (or HEAD) as this branch's base."
)
@click.option("--clear", is_flag=True, help="Remove this branch's pin.")
@options.format_choice()
def command(pin: str | None, clear: bool, **shared: Unpack[options.Shared]) -> None:
    """Show the commit that changes are compared with, or pin one.

    Example: gate base --pin origin/release
    """
    if pin is not None and clear:
        raise click.UsageError("--pin and --clear contradict each other; give one of them.")
    if pin is not None:
        shared["base"] = pin
    with sessions.opened(options.session_options(shared)) as session:
        if pin is not None:
            branch = _current_branch(session)
            session.state.pin(branch, session.base.sha)
            base = replace(session.base, why=f"pinned on {branch}")
        else:
            if clear:
                session.state.pin(_current_branch(session), None)
            base = session.base
    output.show_answer(shared["format_name"], escape.line(f"{base.sha} ({base.why})") + "\n", lambda: json.base(base))


def _current_branch(session: sessions.Session) -> str:
    branch = branches.read(session.repo).current
    if branch is None:
        raise GateError("a pin belongs to a branch with a commit, and HEAD is not on one", "Use --base REF instead.")
    return branch
