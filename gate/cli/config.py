"""`gate config` shows or validates the configuration."""

from typing import Unpack

import click

from gate.cli import options, output
from gate.formats import yaml
from gate.render import escape, json
from gate.workflows import session as sessions


@click.group("config")
@options.location
def command() -> None:
    """Show or validate the configuration.

    Example: gate config validate
    """


@command.command()
@options.location
@options.base
@options.format_choice()
def show(**shared: Unpack[options.Shared]) -> None:
    """Print gate.yaml merged over the bundled rules, as YAML.

    Example: gate config show --policy base
    """
    with sessions.opened(options.session_options(shared)) as session:
        data = dict(session.loaded.data)
    if shared["format_name"] == "json":
        output.show(json.dumps({"config": data}))
    else:
        output.show_text(shared["format_name"], yaml.dump(data))


@command.command()
@options.location
@options.base
@options.format_choice()
def validate(**shared: Unpack[options.Shared]) -> None:
    """Report every mistake in the configuration, with its line.

    Example: gate config validate --config ci/gate.yaml
    """
    with sessions.opened(options.session_options(shared)) as session:
        files = session.loaded.files
    message = f"{', '.join(files)}: valid" if files else "There is no gate.yaml, so the bundled rules apply."
    output.show_answer(shared["format_name"], escape.line(message) + "\n", lambda: json.dumps({"files": files}))
