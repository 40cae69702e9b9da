"""The process supervisor: no terminal, output to files, a time limit, and no survivors."""

import hashlib
import os
import shutil
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeVar

from gate.errors import GateError, Interrupted
from gate.model.results import Exit

Result = TypeVar("Result")
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_MOST_WORKERS = 8
_GRACE_SECONDS = 1.0


@dataclass
class _Supervisor:
    groups: set[int] = field(default_factory=set)
    spawning: threading.Lock = field(default_factory=threading.Lock)
    stopped_by: int | None = None
    shields: int = 0


_state = _Supervisor()


@dataclass(frozen=True)
class Captured:
    code: int
    out: bytes
    err: str


def capture(argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: bytes = b"") -> Captured:
    """Run a short helper and return all that it wrote."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        with shielded():
            ended = _start(argv, cwd, env, given, out, err).wait(None)
        if ended.code is None:
            raise GateError(f"cannot run {ended.failure}", f"Install {argv[0]} and put it on PATH.")
        out.seek(0)
        err.seek(0)
        return Captured(ended.code, out.read(), err.read().decode(errors="replace").strip())


@dataclass
class Child:
    """A process in a group of its own. Its owner calls `wait` or `dismiss`, and until then a signal ends it."""

    process: Any = None
    failure: str = ""  # why it never started
    relays: Sequence["_Relay"] = ()

    def wait(self, timeout: float | None, marker: str | None = None) -> Exit:
        """The time limit starts now. Processes with `marker` in their environment are ended even outside the group."""
        if self.process is None:
            return Exit(None, failure=self.failure)
        group, started, expired = self.process.pid, time.monotonic(), threading.Event()
        timer = threading.Timer(timeout or 0, _expire, (group, expired))
        timer.daemon = True
        with shielded():
            try:
                if timeout:
                    timer.start()
                if _state.stopped_by is None:
                    self.process.wait()
            finally:
                timer.cancel()
                seconds = time.monotonic() - started
                stragglers = _descendants(group, marker) if marker else {}
                _end_group(group)
                if marker:
                    _end_descendants(group, marker)
                _state.groups.discard(group)
                hashes = tuple(relay.finish() for relay in self.relays)
        raise_if_stopped()
        return Exit(self.process.exit_code, seconds, expired.is_set(), "", tuple(sorted(stragglers.values())), hashes)

    def dismiss(self) -> None:
        """End a process that has nothing to clean up."""
        if self.process is not None:
            with shielded():
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()
                _state.groups.discard(self.process.pid)


def start(argv: Sequence[str], cwd: Path, env: Mapping[str, str], log: Path, errors: Path | None = None) -> Child:
    """Start one of the project's commands, with both of its streams in `log` by default. Call it shielded."""
    with open(os.devnull, "rb") as closed, open(log, "ab") as out, open(errors or log, "ab") as err:
        return _start(argv, cwd, env, closed, out, err)


def attend(argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Child:
    """Start a command on gate's own stdin, with its output hashed on the way to gate's. Call it shielded."""
    relays = _Relay(1), _Relay(2)
    with open(os.dup(0), "rb") as stdin, relays[0].inlet as out, relays[1].inlet as err:
        child = _start(argv, cwd, env, stdin, out, err)
    child.relays = relays
    return child


class _Relay(threading.Thread):
    def __init__(self, descriptor: int) -> None:
        super().__init__(daemon=True)
        self._outlet, inlet = os.pipe()
        self.inlet = open(inlet, "wb")  # noqa: SIM115
        self._descriptor, self._digest, self._busy = descriptor, hashlib.sha256(), False
        self.start()

    def run(self) -> None:
        while chunk := os.read(self._outlet, 1 << 16):
            self._busy = True
            self._digest.update(chunk)
            with suppress(OSError):  # whoever was reading has gone, and the run still counts
                while chunk:
                    chunk = chunk[os.write(self._descriptor, chunk) :]
            self._busy = False

    def finish(self) -> str:
        """A daemon may hold the pipe open for ever, but a slow reader is waited for."""
        self.join(_GRACE_SECONDS)
        while self.is_alive() and self._busy and _state.stopped_by is None:
            self.join(_GRACE_SECONDS)
        return self._digest.hexdigest()


@contextmanager
def meanwhile(task: Callable[[], object], every: float) -> Iterator[None]:
    """Repeat `task` in a thread while the block runs."""
    over, errors = threading.Event(), []

    def repeat() -> None:
        try:
            while not over.wait(every):
                task()
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=repeat)
    with shielded():
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()
    raise_if_stopped()
    if errors:
        raise errors[0]


def find_program(name: str, cwd: Path, env: Mapping[str, str]) -> str | None:
    """Look a program up as a shell in `cwd` with `env` would."""
    if "/" in name:
        return shutil.which(os.path.abspath(cwd / name))
    folders = [str(cwd / folder) for folder in env.get("PATH", os.defpath).split(os.pathsep)]
    return shutil.which(name, path=os.pathsep.join(folders))


def stop_on_signals() -> None:
    """From now on, SIGINT, SIGTERM, SIGHUP and SIGQUIT end every child and raise Interrupted."""
    for number in _STOP_SIGNALS:
        if (
            number not in (signal.SIGHUP, signal.SIGQUIT) or signal.getsignal(number) is not signal.SIG_IGN
        ):  # respect nohup
            signal.signal(number, _on_signal)


def raise_if_stopped() -> None:
    if _state.stopped_by is not None:
        raise Interrupted(_state.stopped_by)


def forget_stop() -> None:
    """For a hook, which must end with status 0 even after a signal."""
    _state.stopped_by = None


@contextmanager
def shielded() -> Iterator[None]:
    """A section that a signal must not cut in two. The caller checks `raise_if_stopped` later."""
    depth = int(threading.current_thread() is threading.main_thread())  # only that thread gets the exception
    if depth:
        _state.shields += 1
    try:
        yield
    finally:
        if depth:
            _state.shields -= 1


def side_by_side(tasks: Sequence[Callable[[], Result]], jobs: int) -> list[Result]:
    """Each task's result. All have ended, with their children, before this returns or raises."""
    if jobs == 1 or len(tasks) <= 1:
        return [task() for task in tasks]
    from concurrent.futures import ThreadPoolExecutor

    with shielded(), ThreadPoolExecutor(jobs) as pool:
        results = [future.result() for future in [pool.submit(task) for task in tasks]]
    raise_if_stopped()
    return results


def on_every_core(function: Callable[[Any], Result], items: list[Any]) -> list[Result]:
    """`map`, for work that is all computation. The workers are forked, so call it while no other thread is busy."""
    import multiprocessing

    cores = min(os.cpu_count() or 1, _MOST_WORKERS)
    with suppress(OSError, ImportError), warnings.catch_warnings():  # some sandboxes have no semaphores
        warnings.simplefilter("ignore", DeprecationWarning)
        if cores > 1:
            with multiprocessing.get_context("fork").Pool(cores, _restore_signals) as pool:
                return pool.map(function, items, chunksize=max(1, len(items) // (8 * cores)))
    return list(map(function, items))


def _on_signal(number: int, _frame: object) -> None:
    if _state.stopped_by is not None:
        return  # already cleaning up
    _state.stopped_by = number
    for group in list(_state.groups):
        threading.Thread(target=_end_group, args=(group, number), daemon=True).start()
    if not _state.shields:
        raise Interrupted(number)


def _start(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: IO[bytes], out: IO[bytes], err: IO[bytes]
) -> Child:
    import sh

    raise_if_stopped()
    program = find_program(argv[0], cwd, env)
    if not cwd.is_dir():
        return Child(failure=f"{argv[0]}: its folder does not exist")
    if program is None:
        return Child(failure=f"{argv[0]}: not found, or not executable")
    try:
        process = _spawn(program, argv[1:], cwd, env, stdin, out, err)
    except sh.ForkException as error:
        return Child(failure=f"{argv[0]}: {str(error).strip().splitlines()[-1]}")
    _state.groups.add(process.pid)
    return Child(process)


def _spawn(
    program: str,
    args: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    stdin: IO[bytes],
    out: IO[bytes],
    err: IO[bytes],
) -> Any:
    import sh

    # sh encodes arguments strictly; Latin-1 carries any bytes through unchanged.
    def raw(word: str) -> str:
        return os.fsencode(word).decode("latin-1")

    command: Any = sh.Command(program)
    command._path = raw(program)
    with _state.spawning, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # forking beside threads: the child only execs
        return command(
            *map(raw, args),
            _encoding="latin-1",
            _cwd=str(cwd),
            _env=dict(env),
            _in=stdin,
            _out=out,
            _err=err,
            _tty_out=False,
            _new_session=True,
            _bg=True,
            _bg_exc=False,
            _ok_code=range(-128, 256),
            _preexec_fn=_restore_signals,
        )


def _restore_signals() -> None:
    for number in (*_STOP_SIGNALS, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)


def _expire(group: int, expired: threading.Event) -> None:
    expired.set()
    _end_group(group)


def _end_group(group: int, forwarded: int = signal.SIGTERM) -> None:
    """The signal that gate got, TERM, then KILL, each after a moment to clean up."""
    with suppress(ProcessLookupError, PermissionError):
        for number in dict.fromkeys((forwarded, signal.SIGTERM)):
            os.killpg(group, number)
            deadline = time.monotonic() + _GRACE_SECONDS
            while time.monotonic() < deadline:
                time.sleep(0.01)
                os.killpg(group, 0)
        os.killpg(group, signal.SIGKILL)


def _descendants(group: int, marker: str) -> dict[int, str]:
    """The names of the living processes in a session or with a marker. Without /proc, only the group can be seen."""
    if not os.path.exists("/proc/self/environ"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, 0)
            return {-group: "its process group"}
        return {}
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            name, _, rest = Path(f"/proc/{pid}/stat").read_text(errors="replace").partition("(")[2].rpartition(") ")
            state, _, _, session = rest.split()[:4]
            if state != "Z" and (
                int(session) == group or os.fsencode(marker) in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
            ):
                found[int(pid)] = name
    return found


def _end_descendants(group: int, marker: str) -> None:
    """Those that left the group, as a daemon does."""
    started, asked = time.monotonic(), set[int]()
    while (left := _descendants(group, marker)) and (waited := time.monotonic() - started) < 2 * _GRACE_SECONDS:
        for pid in left if waited > _GRACE_SECONDS else left.keys() - asked:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL if waited > _GRACE_SECONDS else signal.SIGTERM)
        asked.update(left)
        time.sleep(0.01)
