from dataclasses import asdict

import click

from gate.cli import options, output
from gate.model.words import counted
from gate.render import escape, json
from gate.workflows import proofs, session


@click.command("verify")
@click.argument("name", metavar="DIR")
@options.place
@options.form
def command(name: str, form: str) -> int:
    """Hash the files of an evidence folder again, and work its status out again.

    \b
    Exit status: 0 intact, 1 altered, 2 bad input.
    Example: gate verify ../evidence
    """
    with session.anywhere(options.session_options({}), leave_alone=True) as place:
        found = proofs.verify(place.folder / name, place.config)
    intact = f"INTACT: {counted(found.checked, 'file')} match, and the capture is {str(found.status).upper()}"
    lines = ["ALTERED" if found.alterations else intact, *(f"  {one}" for one in found.alterations or found.reasons)]
    text = "".join(escape.line(line) + "\n" for line in lines)
    output.show_as(form, text, lambda: json.dumps({"intact": not found.alterations, **asdict(found)}))
    return int(bool(found.alterations))
