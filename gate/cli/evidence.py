from collections import Counter
from typing import Any

import click

from gate.cli import options, output
from gate.model.words import counted
from gate.render import escape
from gate.render import evidence as render
from gate.render.text import Style
from gate.workflows import evidence, session


@click.group("evidence")
@options.place
def command() -> None:
    """List the recorded runs, or carry them to another machine.

    Example: gate evidence list
    """


@command.command("list")
@options.place
@options.form
@click.option("-v", "--verbose", is_flag=True, help="List the older ones too.")
def list_(form: str, verbose: bool) -> None:
    """List the records, newest first. A fresh one ran on exactly what the working tree holds now.

    Example: gate evidence list --format json
    """
    with session.opened(options.here()) as current:
        found = evidence.listing(current)
    text = render.as_text(found.records, found.overrides, Style(verbose))
    output.show_as(form, text, lambda: render.as_json(found.tree, found.records, found.overrides))


@command.command()
@click.argument("name", metavar="FILE")
@options.place
def export(name: str) -> None:
    """Write every record, with its traces, to one portable file.

    Example: gate evidence export shard-1.evidence
    """
    target = output.destination(name, "FILE")
    with session.opened(options.here()) as current:
        counts = evidence.export(current, target)
    output.show(escape.line(f"Wrote {_counted(counts)} to {name}.") + "\n")


@command.command("import", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="FILE... | -- COMMAND [ARGS]...", nargs=-1, required=True, type=click.UNPROCESSED)
@options.place
@click.option("--report", metavar="FILE", help="The test report of a run that CI made without gate.")
@click.option("--commit", metavar="SHA", help="The commit that it ran on.")
@click.option("--exit-code", type=click.IntRange(-(1 << 31), 1 << 32), metavar="N", help="Its exit status.")
def import_(words: tuple[str, ...], **given: Any) -> None:
    """Take in exports, or one run that CI made without gate. Importing twice changes nothing.

    \b
    Example: gate evidence import shard-*.evidence
    Example: gate evidence import --report junit.xml --commit HEAD --exit-code 0 -- python -m pytest
    """
    is_a_run = any(value is not None for value in given.values())
    if is_a_run and None in (given["commit"], given["exit_code"]):
        raise click.UsageError("A run that CI made needs --commit and --exit-code, and its command after --.")
    with session.opened(options.here()) as current:
        if is_a_run:
            counts = Counter({"record": int(evidence.take_report(current, words, **given))})
        else:
            counts = evidence.take_in(current, words)
    output.show(f"Imported {_counted(counts, 'new ')}.\n")


def _counted(counts: Counter[str], adjective: str = "") -> str:
    return f"{counted(counts['record'], f'{adjective}record')} and {counted(counts['trace'], 'trace')}"
