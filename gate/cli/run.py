import click

from gate.cli import options
from gate.render import escape
from gate.workflows import run, session

_NOT_FOUND = 127


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("argv", metavar="-- COMMAND [ARGS]...", nargs=-1, type=click.UNPROCESSED)
@options.place
def command(argv: tuple[str, ...]) -> int:
    """Run a command as you would, and record it as evidence that `gate check` can reuse.

    \b
    Exit status: the command's own.
    Example: gate run -- python -m pytest
    """
    if not argv or not argv[0]:
        raise click.UsageError("Give the command to run, after --.")
    with session.opened(options.here()) as current:
        ended, problem = run.run(current, argv)
    if problem or ended.code is None:
        click.echo(
            escape.line(f"gate: {f'this run is not recorded: {problem}' if problem else ended.failure}"), err=True
        )
    return _NOT_FOUND if ended.code is None else ended.code if ended.code >= 0 else 128 - ended.code
