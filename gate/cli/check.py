import math
import sys
from typing import Any

import click

from gate.cli import options, output
from gate.cli.plan import planned
from gate.model.finding import Verdict
from gate.render.progress import Progress
from gate.workflows import check, session

_STATUS = {Verdict.PASS: 0, Verdict.BLOCK: 1, Verdict.INCONCLUSIVE: 3}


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
@click.option("--allow-missing", is_flag=True, help="Allow silenced tests.")
@click.option("--override", metavar="REASON", help="Pass whatever is found, and say why.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Commands to run side by side.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first blocker.")
@click.option(
    "--timeout", type=click.FloatRange(0, 1e8, min_open=True), metavar="SECONDS", help="Time limit of each run."
)
@output.choices
def command(**given: Any) -> int:
    """Run the plan, compare with the base, and give a verdict.

    \b
    Exit status: 0 pass, 1 block, 2 bad input, 3 inconclusive.
    Example: gate check --base origin/main --policy base
    """
    if given["override"] is not None and not given["override"].strip():
        raise click.BadParameter("give the reason for overriding", param_hint="--override")
    if math.isnan(given["timeout"] or 0):
        raise click.BadParameter("give a number of seconds", param_hint="--timeout")
    how = check.CheckOptions(
        full_baseline=given["baseline"] == "full",
        **{
            name: given[name]
            for name in ("max_regressions", "allow_missing", "override", "jobs", "fail_fast", "timeout")
        },
    )
    wanted = output.Output.of(given)
    with session.opened(options.session_options(given)) as current:
        check.refuse_bad_usage(current, how)
        with Progress(sys.stderr, output.is_terminal(sys.stderr)) as progress:
            report = check.run(current, planned(current, given), how, progress)
        wanted.write(current, report)
    return _STATUS[report.judgement.verdict]
