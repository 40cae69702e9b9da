from typing import Any

import click

from gate.cli import options, output
from gate.cli.plan import planned
from gate.workflows import check, session


@click.command("check")
@options.place
@options.change
@options.planning
@click.option(
    "--baseline",
    type=click.Choice(["needed", "full"]),
    default="needed",
    help="With full, the base runs the whole radius too, which also finds the fixes.",
)
@click.option("--max-regressions", type=click.IntRange(0), metavar="N", help="Allow this many regressed tests.")
@click.option("--allow-missing", is_flag=True, help="Allow silenced tests, and probes that are gone or skipped.")
@click.option("--findings", metavar="FILE", multiple=True, help="A reviewer's or a linter's findings. Repeatable.")
@options.override
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Commands to run side by side.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first blocker.")
@click.option(
    "--timeout", type=options.Number(0, 1e8, min_open=True), metavar="SECONDS", help="Time limit of each run."
)
@output.verdicts
def command(**given: Any) -> int:
    """Run the plan, compare with the base, and give a verdict.

    \b
    Exit status: 0 pass, 1 block, 2 bad input, 3 inconclusive.
    Example: gate check --base origin/main --policy base
    """
    how = check.CheckOptions(
        options.leniency(given), given["baseline"] == "full", given["jobs"], given["fail_fast"], given["timeout"]
    )
    wanted = output.Output.of(given)
    with session.opened(options.session_options(given)) as current:
        check.refuse_bad_usage(current, how)
        reviewed = []
        if given["findings"]:
            from gate.workflows import review

            reviewed = review.gather(current.place, review.ReviewOptions(given["findings"])).findings
        with output.progress() as progress:
            report = check.run(current, planned(current, given), how, progress, reviewed)
        return wanted.conclude(current, report)
