from dataclasses import asdict
from typing import Any

import click

from gate.cli import options, output
from gate.render import json, text
from gate.workflows import explain, session


@click.command("explain")
@click.argument("name", metavar="PATH|TEST|RULE")
@options.place
@options.change
@options.form
def command(name: str, form: str, **given: Any) -> None:
    """Show how a file is classified and what it reaches, why a test is selected or left out, or where a rule is from.

    Example: gate explain tests/test_price.py::test_double
    """
    with session.opened(options.session_options(given)) as current:
        explanation = explain.explain(current, name)
    output.show_as(form, text.explanation(explanation), lambda: json.dumps(asdict(explanation)))
