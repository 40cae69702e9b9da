"""The entry point, and the one place where errors become exit statuses."""

import errno
import gc
import io
import os
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn, cast

import click

from gate import __version__, process, storage
from gate.cli import options, status
from gate.errors import GateError, Interrupted
from gate.render import escape

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.EFBIG)
_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # syntax trees and graphs have no cycles; collecting often doubles their cost
_COMMANDS = (
    "plan",
    "check",
    "prove",
    "verify",
    "flip",
    "review",
    "replay",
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


class _LazyCommands(click.Group):
    """Imports a command's module only when it is needed, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return cast(click.Command, import_module(f"gate.cli.{cmd_name}").command)


@click.group(cls=_LazyCommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="gate")
@options.location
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
    if storage.size_limit() is not None:
        sys.dont_write_bytecode = True  # Python would keep a compiled file that was cut short
    _leave_pre_commits_environment()
    process.stop_on_signals()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    exit_status = _run_command()
    _flush_streams()
    gc.freeze()  # so that the interpreter does not spend time on a last collection
    sys.exit(exit_status)


def _leave_pre_commits_environment() -> None:
    """pre-commit activates the environment that it made for gate, which would pass for the project's."""
    home = os.environ.get("VIRTUAL_ENV")
    if home and "PRE_COMMIT" in os.environ and any(Path(home).glob(".install_state_v*")):
        del os.environ["VIRTUAL_ENV"]
        its_programs = os.path.join(home, "bin")
        os.environ["PATH"] = os.pathsep.join(folder for folder in os.get_exec_path() if folder != its_programs)


def _run_command() -> int:
    """Run the command that the arguments name, and return the exit status."""
    try:
        returned = gate.main(prog_name="gate", standalone_mode=False)
        process.raise_if_stopped()
        return int(returned or status.PASS)
    except Interrupted as stop:
        _print_error(f"stopped by {signal.Signals(stop.signal).name}")
        return status.of_signal(stop.signal)
    except click.ClickException as error:
        with suppress(OSError):
            error.show()
        return status.BAD_INPUT
    except GateError as error:
        _print_error(str(error))
        return status.BAD_INPUT
    except Exception as error:
        if cause := _disk_problem(error):
            _print_error(cause)
            return status.BAD_INPUT
        _print_error(f"{traceback.format_exc()}This is a bug in gate {__version__}, and says nothing about the change.")
        return status.BUG


def _disk_problem(error: Exception) -> str | None:
    """The message for an error that comes from a full or unwritable disk, and so is no bug in gate."""
    if not isinstance(error, OSError):
        return None
    # Under a limit of 0, no folder passes tempfile's trial write, and it reports that it found none.
    if storage.size_limit() == 0 or (error.errno == errno.EFBIG and storage.size_limit()):
        return str(storage.at_size_limit())
    if error.errno in _DISK_ERRORS or "No usable temporary directory" in str(error):
        return f"{error}\nCheck the free space and the permissions of the repository and of TMPDIR."
    return None


def _print_error(message: str) -> None:
    with suppress(OSError):  # stderr may be a file on the full disk, and the exit status must still be right
        click.echo("gate: " + "\n".join(escape.lines(message)), err=True)


def _flush_streams() -> None:
    """Drop what cannot be written. Python would try again as it exits, and replace the status with 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
