import gc
from typing import Any

import click

from gate.cli import options, output
from gate.reports.results import FORMATS
from gate.reports.source import STDIN
from gate.workflows import flip, session


@click.command("flip")
@click.argument("before")
@click.argument("after")
@options.place
@click.option("--input-format", type=click.Choice(list(FORMATS)), help="Read both sides as this format.")
@click.option("--pass-score", type=options.Number(), metavar="X", help="A score of X or more passes.")
@click.option(
    "--min-pass-rate",
    type=options.Number(0, 1, min_open=True),
    default=1.0,
    metavar="RATE",
    help="The share of a case's trials that must pass.",
)
@click.option("--max-regressions", type=click.IntRange(0), metavar="N", help="Allow this many pass-to-fail flips.")
@click.option("--allow-missing", is_flag=True, help="Allow cases that are gone or newly skipped.")
@options.override
@output.verdicts
def command(before: str, after: str, **given: Any) -> int:
    """Compare two sets of test or eval results case by case. Fixes never offset a regression.

    Each side is a file, a folder of files, or - for standard input.

    \b
    Exit status: 0 pass, 1 block, 2 bad input, 3 inconclusive.
    Example: gate flip main/junit.xml junit.xml
    """
    if before == after == STDIN:
        raise click.UsageError("Only one side can be standard input.")
    how = flip.FlipOptions(before, after, given["input_format"], given["pass_score"], given["min_pass_rate"])
    wanted = output.Output.of(given)
    with session.anywhere(options.session_options(given)) as place:
        gc.disable()  # the rows have no cycles, and there may be millions
        with output.progress():
            report = flip.run(place, how, options.leniency(given))
        return wanted.conclude(place.session, report)
