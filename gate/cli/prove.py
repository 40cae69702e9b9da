import sys
from typing import Any

import click

from gate.cli import options, output
from gate.model.capture import SIDES, Demands
from gate.render import capture as render
from gate.render.text import Style
from gate.runners.launch import tail
from gate.workflows import proofs, prove, session


@click.command("prove", context_settings={"allow_interspersed_args": False})
@click.argument("argv", metavar="-- COMMAND [ARGS]...", nargs=-1, type=click.UNPROCESSED)
@options.place
@click.option("--red", metavar="REF", required=True, help="The commit at which the command must fail.")
@click.option("--green", metavar="REF", required=True, help="The commit at which it must pass.")
@click.option(
    "--report", "--vitest-report", metavar="PATH", help="A report that it writes, which must show a test flip."
)
@click.option("--allow-load-error", is_flag=True, help="Accept a red side whose tests only failed to load.")
@click.option("--out", metavar="DIR", help="A new or empty folder outside the repository. Default: a temporary one.")
@options.timeout
@click.option("--repeat", type=click.IntRange(1), default=1, metavar="N", help="Demand the same N times.")
@click.option("--format", "form", type=click.Choice(output.FORMATS), default="text", help="What to print.")
def command(argv: tuple[str, ...], form: str, **given: Any) -> int:
    """Run one command in independent clones of two commits, and keep evidence that it fails, then passes.

    \b
    Exit status: 0 captured, 2 bad input, 3 inconclusive.
    Example: gate prove --red HEAD~1 --green HEAD -- python -m pytest tests/test_price.py
    """
    if not argv or not argv[0]:
        raise click.UsageError("Give the command to run, after --.")
    with session.opened(options.session_options(given), leave_alone=True) as current:
        pair = prove.commits(current, given["red"], given["green"])
        prove.refuse_bad_report(current, given["report"])
        timeout = given["timeout"] or current.config.runs.timeout
        demands = Demands(given["report"], given["allow_load_error"], given["repeat"], timeout)
        with proofs.folder(None if given["out"] is None else options.folder() / given["out"], current.repo) as out:
            with output.progress() as progress:
                capture = prove.run(current, pair, argv, demands, out, progress)
            tails = {}
            for name in SIDES:
                first = getattr(capture, name)[0]
                ends = (tail(out / first.files[stream]) for stream in ("stdout", "stderr"))
                tails[name] = "\n".join(filter(None, ends)).replace(f"{first.execution.root}/", "")
            summary = render.markdown(capture, tails)
            index = proofs.write(capture, summary, out)
    said = render.text(capture, str(out), Style(colour=output.has_colour(sys.stdout)))
    output.show({"json": index, "markdown": summary}.get(form, said))
    return 3 if capture.reasons else 0
