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
@options.form
def show(form: str, **given: Any) -> None:
    """Print gate.yaml merged over the bundled rules, as YAML.

    Example: gate config show --policy base
    """
    with session.opened(options.session_options(given)) as current:
        data = dict(current.loaded.data)
    output.show_as(form, "" if form == "json" else yaml.dump(data), lambda: json.dumps({"config": data}))


@command.command()
@options.place
@options.base
@options.form
def validate(form: str, **given: Any) -> None:
    """Report every mistake in the configuration, with its line.

    Example: gate config validate --config ci/gate.yaml
    """
    with session.opened(options.session_options(given)) as current:
        files = current.loaded.files
    said = f"{', '.join(files)}: valid" if files else "There is no gate.yaml, so the bundled rules apply."
    output.show_as(form, escape.line(said) + "\n", lambda: json.dumps({"files": files}))
