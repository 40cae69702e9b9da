from typing import Any

import click

from gate.cli import options, output
from gate.formats import yaml
from gate.render import escape, json
from gate.workflows import session


@click.group("config")
@options.place
def command() -> None:
    """Show or validate the configuration.

    Example: gate config validate
    """


@command.command()
@options.place
@options.base
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", help="text is YAML.")
def show(form: str, **given: Any) -> None:
    """Print gate.yaml merged over the bundled rules.

    Example: gate config show --policy base
    """
    with session.opened(options.session_options(given)) as current:
        data = dict(current.loaded.data)
    output.show(json.dumps({"config": data}) if form == "json" else yaml.dump(data))


@command.command()
@options.place
@options.base
def validate(**given: Any) -> None:
    """Report every mistake in the configuration, with its line.

    Example: gate config validate --config ci/gate.yaml
    """
    with session.opened(options.session_options(given)) as current:
        files = current.loaded.files
    said = f"{', '.join(files)}: valid" if files else "There is no gate.yaml, so the bundled rules apply."
    output.show(escape.line(said) + "\n")
