from dataclasses import replace

import click

from gate.cli import options, output
from gate.config.load import NAMES
from gate.model.words import counted
from gate.render import escape
from gate.workflows import init, session


@click.command("init")
@options.place
def command() -> None:
    """Write a short, commented gate.yaml. gate also works without one.

    Example: gate init
    """
    given = options.here()
    with session.opened(replace(given, config=None)) as current:
        target = given.folder / given.config if given.config else current.repo.root / NAMES[0]
        init.refuse_to_overwrite(current.repo.root, target)
        found = init.write(current, target)
    output.show(
        escape.line(f"Wrote {target}, with {counted(len(found), 'discovered command')}. Next: gate plan") + "\n"
    )
