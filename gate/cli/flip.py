"""`gate flip` compares two sets of results case by case."""

import gc
from typing import Unpack

import click

from gate.cli import options, output
from gate.reports.results import FORMATS
from gate.reports.source import STDIN
from gate.workflows import flip
from gate.workflows import session as sessions


@click.command("flip")
@click.argument("before")
@click.argument("after")
@options.location
@click.option("--input-format", type=click.Choice(list(FORMATS)), help="Read both sides as this format.")
@click.option("--pass-score", type=options.FiniteNumber(), metavar="X", help="A score of X or more passes.")
@click.option(
    "--min-pass-rate",
    type=options.FiniteNumber(0, 1, min_open=True),
    default=1.0,
    metavar="RATE",
    help="The share of a case's trials that must pass.",
)
@click.option("--max-regressions", type=click.IntRange(0), metavar="N", help="Allow this many pass-to-fail flips.")
@click.option("--allow-missing", is_flag=True, help="Allow cases that are gone or newly skipped.")
@options.override
@output.report_options
def command(
    before: str,
    after: str,
    input_format: str | None,
    pass_score: float | None,
    min_pass_rate: float,
    **shared: Unpack[options.Shared],
) -> int:
    """Compare two sets of test or eval results case by case. Fixes never offset a regression.

    Each side is a file, a folder of files, or - for standard input.

    \b
    Exit status: 0 pass, 1 block, 2 bad input, 3 inconclusive.
    Example: gate flip main/junit.xml junit.xml
    """
    if before == after == STDIN:
        raise click.UsageError("Only one side can be standard input.")
    flip_options = flip.FlipOptions(before, after, input_format, pass_score, min_pass_rate)
    outputs = output.Outputs.requested(shared)
    with sessions.anywhere(options.session_options(shared)) as place:
        gc.disable()  # there may be millions of rows, and they hold no cycles to collect
        with output.progress():
            report = flip.run(place, flip_options, options.leniency(shared))
        return outputs.conclude(place.session, report)
