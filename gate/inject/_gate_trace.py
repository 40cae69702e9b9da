"""Records which functions each test executes, and which files it opens.

A touch is a path and a line: a function's `def`, or one of the kinds below. It belongs to a scope: a test's number, a
shared fixture's name, or LASTING for work whose result may outlive any one test. pytest's own process keeps touches in
memory. Every other process reports each at once, so that nothing is lost however it ends, and gate credits it to the
scope in which that process began.
"""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from os import O_WRONLY, fsdecode
from posix import getcwd, getpid
from posixpath import normpath

from _gate_events import emit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any, Union

    Scope = Union[int, str]

MAIN, OPENED, LISTED, MODULE, UNTRACED = 0, -1, -2, -3, -4  # as in gate.model.trace
LASTING = ""

current: Recorder | None = None
_roots: list[str] = []  # the side's folder, then other spellings of it
_environments: list[str] = []
_unseen: set[int] = set()
_STANDARD = (os.path.dirname(os.__file__) + os.sep, "<frozen ")
_SPAWNS = {"subprocess.Popen": 1, "os.posix_spawn": 1, "os.exec": 1, "os.spawn": 2, "os.system": 0}
_READS = {"open": OPENED, "sqlite3.connect": OPENED, "ctypes.dlopen": OPENED, "os.symlink": OPENED, "os.link": OPENED}
_READS.update({"os.listdir": LISTED, "os.scandir": LISTED, "cpython.run_file": UNTRACED})
_WATCHED = frozenset([*_SPAWNS, *_READS, "exec"])


def start(root: str, environments: list[str], record: bool) -> None:
    global current
    if not _roots:
        _roots.append(root + os.sep)
        _environments.extend(home + os.sep for home in environments)
        if record:
            current = Recorder()


def module_path(file: str) -> str | None:
    """The repository path of a module's file, if it is the project's own."""
    if "-packages" in file and "-packages" not in _roots[0]:
        return None
    path = _inside(normpath(file if file.startswith("/") else f"{getcwd()}/{file}"))
    if path is not None or file.startswith(_STANDARD):
        return path
    path = _inside(os.path.realpath(file))
    if path and file.endswith("/" + path):
        _roots.append(file[: -len(path)])
    return path


def _inside(file: str) -> str | None:
    for root in _roots:
        if (file + os.sep).startswith(root) and not file.startswith(tuple(_environments)):
            return file[len(root) :]
    return None


class Unseen:
    """gate's own reading of a file is not the test's."""

    def __enter__(self) -> None:
        _unseen.add(get_ident())

    def __exit__(self, *_: object) -> None:
        _unseen.discard(get_ident())


class Probe(list):  # type: ignore[type-arg]
    """A constant of one function. It holds None while it wants to hear of the next call."""

    __slots__ = ("key", "lasting")
    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__

    def __init__(self, path: str, line: int, lasting: bool) -> None:
        self.append(None)
        self.key, self.lasting = (path, line), lasting

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return tuple, ()  # a function that is pickled by value works anywhere

    def hit(self) -> None:
        if current is not None:
            current.hit(self, sys._getframe(1))


class Recorder:
    def __init__(self) -> None:
        self.scope: Scope = LASTING
        self.users: dict[tuple[str, int], Any] | None = None  # None: report each touch at once
        self.shared: dict[tuple[str, int], set[str]] = {}
        self.new_numbers: Callable[[], Any] = list
        self.disarmed: list[Probe] = []
        self.seen: set[tuple[str, int]] = set()
        self.lasting_code: set[int] = set()
        self.beneath: set[int] = set()  # threads that may be inside lasting code
        self.kept_alive: list[object] = []
        emit("child", getpid())
        sys.addaudithook(_audit)
        os.register_at_fork(before=self._starting_a_process, after_in_child=self._forked)

    def take_charge(self) -> None:
        """This process runs the tests."""
        import array

        self.users, self.new_numbers = {}, lambda: array.array("I")
        self.enter(LASTING)
        _watch_caches(self)

    def enter(self, scope: Scope) -> None:
        self.scope = scope
        self.seen = set()
        self._rearm()

    def dump(self) -> None:
        users, self.users = self.users or {}, None
        emit(
            "touches",
            {key: numbers.tobytes() for key, numbers in users.items()},
            {k: list(v) for k, v in self.shared.items()},
        )

    def hit(self, probe: Probe, frame: FrameType) -> None:
        key = probe.key
        if key[1] == MODULE and frame.f_globals.get("__name__") == "__main__":
            self.touch((key[0], MAIN), frame)
        elif probe.lasting and self.users is not None:
            self.begin_lasting(frame.f_code)
            self.touch(key, frame)
        else:
            self.touch(key, frame)
            probe.clear()
            self.disarmed.append(probe)

    def begin_lasting(self, code: object) -> None:
        """What is called from here on is heard of again, even if this test has called it already."""
        if id(code) not in self.lasting_code:
            self.lasting_code.add(id(code))
            self.kept_alive.append(code)
        self.beneath.add(get_ident())
        self._rearm()

    def touch(self, key: tuple[str, int], frame: FrameType | None) -> None:
        scope, users = self.scope, self.users
        if self.beneath and scope != LASTING and LASTING not in self.shared.get(key, ()) and self._is_beneath(frame):
            self.shared.setdefault(key, set()).add(LASTING)
        if key in self.seen:
            return
        if users is None:
            emit("touch", getpid(), key)
        elif type(scope) is str:
            self.shared.setdefault(key, set()).add(scope)
        elif key in users:
            users[key].append(scope)
        else:
            users[key] = numbers = self.new_numbers()
            numbers.append(scope)
        self.seen.add(key)

    def _is_beneath(self, frame: FrameType | None) -> bool:
        """In any thread: the one that fills a cache may be waiting for this one."""
        for thread in list(self.beneath):
            step = frame if thread == get_ident() else sys._current_frames().get(thread)
            while step is not None:
                if id(step.f_code) in self.lasting_code:
                    return True
                step = step.f_back
            self.beneath.discard(thread)
        return False

    def _starting_a_process(self) -> None:
        if self._is_beneath(sys._getframe()):
            emit("lasting_children")

    def _rearm(self) -> None:
        disarmed = self.disarmed
        while disarmed:
            disarmed.pop().append(None)

    def _forked(self) -> None:
        self.users, self.seen = None, set()
        self.beneath.clear()
        emit("fork", getpid())
        self._rearm()

    def watch(self, event: str, args: tuple[Any, ...], frame: FrameType | None) -> None:
        if event in _SPAWNS:
            if frame is None or event == "subprocess.Popen" or frame.f_globals.get("__name__") != "subprocess":
                words = args[_SPAWNS[event]]
                argv = ["sh", "-c", words] if isinstance(words, (str, bytes)) else words
                self._starting_a_process()
                emit("spawn", [fsdecode(word) for word in argv])
        elif event == "exec":
            code = args[0]
            is_module = code.co_name == "<module>" and code.co_filename.endswith(".py")
            if (
                is_module
                and not any(type(one) is Probe for one in code.co_consts)
                and (path := module_path(code.co_filename))
            ):
                if self.users is not None:  # the module stays loaded, and its calls cannot be seen
                    self.shared.setdefault((path, UNTRACED), set()).add(LASTING)
                self.touch((path, UNTRACED), frame)
        elif not (event == "open" and (isinstance(args[0], int) or args[2] & O_WRONLY)):
            file = fsdecode(args[0] or ".")
            path = _inside(normpath(file if file.startswith("/") else f"{getcwd()}/{file}"))
            if path is not None and "__pycache__" not in path and not _is_machinery(frame, event):
                self.touch((path, _READS[event]), frame)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event in _WATCHED and current is not None and get_ident() not in _unseen:
        try:
            current.watch(event, args, sys._getframe().f_back)
        except RecursionError:
            raise  # as the call itself was about to; swallowing it would lose the touch
        except Exception:  # a descriptor for a name, or a folder that is gone: no file of the project
            return


def _is_machinery(frame: FrameType | None, event: str) -> bool:
    """Whether pytest or the import system is looking, and not the test or the project."""
    while (
        frame is not None
        and frame.f_code.co_filename.startswith(_STANDARD)
        and "-packages" not in frame.f_code.co_filename
    ):
        if _READS[event] == LISTED and (
            frame.f_code.co_name == "_fill_cache" or "metadata" in frame.f_code.co_filename
        ):
            return True
        frame = frame.f_back
    name = frame.f_globals.get("__name__", "") if frame else ""
    return bool(
        name.partition(".")[0] in ("_pytest", "iniconfig") and name not in ("_pytest._py.path", "_pytest.pytester")
    )


def _watch_caches(recorder: Recorder) -> None:
    """Make whatever a functools cache wraps a lasting function, however the cache is applied."""
    import functools

    def mark(function: object) -> bool:
        constants = getattr(getattr(function, "__code__", None), "co_consts", ())
        probes = [one for one in constants if type(one) is Probe]
        for probe in probes:
            probe.lasting = True
            probe[:] = [None]
        return bool(probes)

    def announcing(function: Any) -> Any:
        def cached(*args: Any, **options: Any) -> Any:
            recorder.begin_lasting(cached.__code__)
            return function(*args, **options)

        return cached

    def is_ours(frame: FrameType | None) -> bool:
        while frame is not None and frame.f_globals.get("__name__") in ("functools", __name__):
            frame = frame.f_back
        return frame is not None and _inside(frame.f_code.co_filename) is not None

    def update_wrapper(wrapper: Any, wrapped: Any, *args: Any, **options: Any) -> Any:
        is_cache = type(wrapper) is functools._lru_cache_wrapper and sys._getframe(1).f_globals is vars(functools)
        if is_cache and not mark(wrapped) and is_ours(sys._getframe()):  # a lambda, a partial or a class has no probe
            parameters = wrapper.cache_parameters
            wrapper = type(wrapper)(announcing(wrapped), cache_info_type=functools._CacheInfo, **parameters())
            wrapper.cache_parameters = parameters
        return plain_update(wrapper, wrapped, *args, **options)

    def cached_property(self: Any, func: Any) -> None:
        plain_property(self, func)
        if not mark(func) and is_ours(sys._getframe()):
            self.func = plain_update(announcing(func), func)

    plain_update, plain_property = functools.update_wrapper, functools.cached_property.__init__
    functools.update_wrapper = plain_update(update_wrapper, plain_update)
    functools.cached_property.__init__ = cached_property  # type: ignore[method-assign]
