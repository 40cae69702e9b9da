"""Finding and ending the processes that a command started, including those that left its process group.

The watchdog runs this file as a script, so it imports nothing of gate: descendants.py NAME=VALUE [SESSION]...
"""

import os
import sys
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

_GRACE_SECONDS = 1.0


def find(sessions: Collection[int], marker: str) -> dict[psutil.Process, str]:
    """The living processes in `sessions` or with `marker` in their environment, and their children, with names."""
    variable, _, value = marker.partition("=")
    found: dict[psutil.Process, str] = {}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if os.getsid(pid) in sessions or process.environ().get(variable) == value:
                family = [process, *process.children(recursive=True)]
                found |= {member: member.name() for member in family if _is_alive(member)}
    return found


def end(sessions: Collection[int], marker: str) -> None:
    """Ask each to stop, and kill those that are left after a moment."""
    started = time.monotonic()
    asked: set[psutil.Process] = set()
    while (waited := time.monotonic() - started) < 3 * _GRACE_SECONDS:
        # A child that was found through its parent is not found again once the parent has ended.
        living = {*find(sessions, marker), *filter(_is_alive, asked)}
        if not living:
            return
        for process in living:
            with suppress(psutil.Error):
                if process not in asked:
                    process.terminate()
                elif waited > _GRACE_SECONDS:
                    process.kill()
        asked |= living
        time.sleep(0.01)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


if __name__ == "__main__":
    end({int(session) for session in sys.argv[2:]}, marker=sys.argv[1])
