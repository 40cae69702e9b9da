"""A process that ends gate's children if gate is killed before it can do so itself.

The watchdog reads a pipe that only gate holds, and so sees its end however gate dies, on any POSIX system. It waits
as a shell, which costs next to nothing, and starts descendants.py only when there is work to do.
"""

import atexit
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

VARIABLE = "GATE_OWNER"  # marks the descendants of one gate, even those that became daemons
# Each line lists the sessions that are running. When the pipe closes, the last line says which to end.
_SCRIPT = 'while read -r line; do sessions=$line; done; exec "$@" $sessions'


class Watchdog:
    def __init__(self) -> None:
        self.environment = {VARIABLE: os.urandom(8).hex()}
        self._sessions: set[int] = set()
        self._lock = threading.Lock()
        read_end, self._write_end = os.pipe()
        script = str(Path(__file__).with_name("descendants.py"))
        command = [sys.executable, "-P", script, f"{VARIABLE}={self.environment[VARIABLE]}"]
        streams = [
            (os.POSIX_SPAWN_DUP2, read_end, 0),
            (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
            (os.POSIX_SPAWN_DUP2, 1, 2),
        ]
        # In a process group of its own, it survives a signal that is sent to all of gate's.
        argv = ["sh", "-c", _SCRIPT, "gate-watchdog", *command]
        self._pid = os.posix_spawn("/bin/sh", argv, os.environ, file_actions=streams, setpgroup=0)
        os.close(read_end)
        atexit.register(self._dismiss)

    def watch(self, session: int) -> None:
        with self._lock:
            self._sessions.add(session)
            self._report()

    def forget(self, session: int) -> None:
        with self._lock:
            self._sessions.discard(session)
            self._report()

    def _report(self) -> None:
        with suppress(BrokenPipeError):  # someone has killed the watchdog, and gate still works without it
            os.write(self._write_end, " ".join(map(str, self._sessions)).encode() + b"\n")

    def _dismiss(self) -> None:
        """After an orderly end, a daemon that a build tool started on purpose may stay."""
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
