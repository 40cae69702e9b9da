from typing import Any

import click

from gate.cli import options, output
from gate.render import brief, debt
from gate.workflows import review, session


@click.command("review")
@click.argument("files", metavar="FILE...", nargs=-1)
@options.place
@options.change
@click.option(
    "--baseline",
    "baselines",
    metavar="FILE",
    multiple=True,
    help="The same tool's findings at the base. gate then works out which are new. Repeatable.",
)
@click.option("--input-format", metavar="NAME", help="Read every file as this format.")
@click.option("--debt", is_flag=True, help="List the pre-existing findings that gate has seen.")
@click.option("--brief", is_flag=True, help="Print instructions for a reviewer of this change.")
@options.override
@output.verdicts
def command(files: tuple[str, ...], **given: Any) -> int:
    """Split a reviewer's or a linter's findings into those that block and the rest.

    \b
    Exit status: 0 pass, 1 block, 2 bad input, 3 inconclusive.
    Example: gate review findings.json --base origin/main
    """
    if bool(files) + given["debt"] + given["brief"] != 1:
        raise click.UsageError("Give findings files, --debt or --brief: one of the three.")
    how, wanted = options.session_options(given), output.Output.of(given)
    if not files:
        if wanted.form not in output.FORMATS or wanted.files:
            raise click.UsageError("--debt and --brief print text, json or markdown, and take no --output.")
        with session.opened(how) as current:
            listing = debt.render(review.debt(current), wanted.form) if given["debt"] else None
            output.show(listing or brief.render(current.change, wanted.form))
        return 0
    with session.anywhere(how, required=not given["baselines"]) as place:
        with output.progress():
            what = review.ReviewOptions(files, given["baselines"], given["input_format"])
            report = review.run(place, what, options.leniency(given))
        return wanted.conclude(place.session, report)
