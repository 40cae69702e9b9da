import re
from typing import Any

import click

from gate.cli import options, output
from gate.cli.plan import planned
from gate.engine.shards import Shard
from gate.model.plan import Method
from gate.workflows import check, session


def _shard(context: click.Context, parameter: click.Parameter, value: str | None) -> Shard | None:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", (value or "").strip())
    if value is not None and not (match and 1 <= int(match[1]) <= int(match[2])):
        raise click.BadParameter("give I/N with I from 1 to N, as in 2/4")
    return Shard(int(match[1]), int(match[2])) if match else None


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
@options.timeout
@click.option("--no-run", is_flag=True, help="Run nothing: judge by the recorded evidence alone.")
@click.option("--rerun", is_flag=True, help="Ignore the recorded evidence.")
@click.option("--shard", metavar="I/N", callback=_shard, help="Run only share I of N, as one job of a CI matrix.")
@output.verdicts
def command(**given: Any) -> int:
    """Run the plan, compare with the base, and give a verdict.

    \b
    Exit status: 0 pass, 1 block, 2 bad input, 3 inconclusive.
    Example: gate check --base origin/main --policy base
    """
    if given["no_run"] and given["rerun"]:
        raise click.UsageError("--no-run and --rerun contradict each other; give one of them.")
    if given["shard"] and given["radius"] == "trace":
        raise click.UsageError(
            "Shards select by graph, because each job may have other traces; leave --radius trace out."
        )
    names = ("jobs", "fail_fast", "timeout", "no_run", "rerun", "shard")
    how = check.CheckOptions(
        options.leniency(given), given["baseline"] == "full", **{name: given[name] for name in names}
    )
    wanted = output.Output.of(given)
    with session.opened(options.session_options(given)) as current:
        check.refuse_bad_usage(current, how)
        if how.shard and not given["radius"] and current.config.radius.method is Method.TRACE:
            given["radius"] = Method.GRAPH
        reviewed = []
        if given["findings"]:
            from gate.workflows import review

            reviewed = review.gather(current.place, review.ReviewOptions(given["findings"])).findings
        with output.progress() as progress:
            report = check.run(current, planned(current, given), how, progress, reviewed)
        return wanted.conclude(current, report)
