"""The entry point, and the one place where errors become exit statuses."""

import errno
import gc
import io
import os
import signal
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import NoReturn, cast

import click

from gate import __version__, process
from gate.cli import options
from gate.errors import GateError, Interrupted
from gate.render import escape

BAD_INPUT, BUG = 2, 70
_NOT_OUR_FAULT = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)
_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # syntax trees and graphs have no cycles; collecting often doubles their cost
_COMMANDS = (
    "plan",
    "check",
    "prove",
    "verify",
    "flip",
    "review",
    "run",
    "evidence",
    "quality",
    "hook",
    "explain",
    "init",
    "config",
    "base",
    "completion",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return cast(click.Command, import_module(f"gate.cli.{cmd_name}").command) if cmd_name in _COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="gate")
@options.place
def gate() -> None:
    """Did this change break something that worked?

    gate runs what a change can reach, compares with the base commit test by test, and blocks only on
    what became worse.

    \b
    Exit status: 0 pass, 1 block, 2 bad input, 3 inconclusive.
    Example: gate check --base origin/main
    """


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    _leave_pre_commits_environment()
    process.stop_on_signals()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = _status()
    gc.freeze()  # spares the interpreter a last collection
    sys.exit(status)


def _leave_pre_commits_environment() -> None:
    """pre-commit activates the environment that it made for gate, which would pass for the project's."""
    home = os.environ.get("VIRTUAL_ENV")
    if home and "PRE_COMMIT" in os.environ and any(Path(home).glob(".install_state_v*")):
        del os.environ["VIRTUAL_ENV"]
        os.environ["PATH"] = os.pathsep.join(one for one in os.get_exec_path() if one != os.path.join(home, "bin"))


def _status() -> int:
    try:
        status = gate.main(prog_name="gate", standalone_mode=False)
        process.raise_if_stopped()
        return int(status or 0)
    except Interrupted as stop:
        _complain(f"stopped by {signal.Signals(stop.signal).name}")
        return 128 + stop.signal
    except click.ClickException as error:
        error.show()
        return BAD_INPUT
    except GateError as error:
        _complain(str(error))
        return BAD_INPUT
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NOT_OUR_FAULT:
            _complain(f"{error}\nCheck the free space and the rights of the repository and of TMPDIR.")
            return BAD_INPUT
        _complain(f"{traceback.format_exc()}This is a bug in gate {__version__}, and says nothing about the change.")
        return BUG


def _complain(message: str) -> None:
    click.echo("gate: " + "\n".join(escape.lines(message)), err=True)
