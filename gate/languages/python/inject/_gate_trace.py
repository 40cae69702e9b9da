"""Records which functions each test executes, and which files it opens.

A touch is a path and a line: that of a function's `def`, or one of the special lines below. Each touch belongs to a
scope: a test's number, a shared fixture's name, or LASTING for work whose result may outlive any one test. It also
belongs to each memo that is being filled at the time, as _gate_memos.py describes.

The process that runs the tests keeps its touches in memory until the end. Every other process reports each touch at
once, so that nothing is lost however it ends, and gate credits it to the scope in which that process began.

`Probe.hit`, `Recorder.hit`, `Recorder.touch` and `_audit` run very often. Keep extra calls out of them.
"""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from os import O_WRONLY, fsdecode
from posix import getcwd, getpid
from posixpath import normpath

import _gate_lookups
import _gate_variables
from _gate_events import emit
from _gate_memos import MEMO, Memos

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any, Union

    Scope = Union[int, str]
    Touch = tuple[str, int]

# The special lines, as in gate.model.trace.
MAIN = 0  # The file ran as a program.
OPENED = -1
LISTED = -2  # The path is a folder.
MODULE = -3  # The file was imported.
UNTRACED = -4  # Its code ran without probes.
LOOKED_FOR = -5  # Only its presence was tested.
MEASURED = -6  # Its size, its mode or the like was read.

LASTING = ""
LIBRARY = "\0library"  # the scope of the files that a library opened, and so may have kept
EVERY_VARIABLE = ("\0environment", OPENED)  # the touch of code that read the whole environment

current: Recorder | None = None
_roots: list[str] = []  # the side's folder, then other spellings of it
_environments: list[str] = []  # which may be inside that folder, and are not the project's code
_unseen_threads: set[int] = set()
_STANDARD_LIBRARY = (os.path.dirname(os.__file__) + os.sep, "<frozen ")

# The audit events that start a process, each with the position of the command line among its arguments.
_SPAWN_EVENTS = {"subprocess.Popen": 1, "os.posix_spawn": 1, "os.exec": 1, "os.spawn": 2, "os.system": 0}
# The audit events whose first argument is a path that is read, each with the line of its touch.
_READ_EVENTS = {
    "open": OPENED,
    "sqlite3.connect": OPENED,
    "ctypes.dlopen": OPENED,
    "os.symlink": OPENED,
    "os.link": OPENED,
    "os.listdir": LISTED,
    "os.scandir": LISTED,
    "cpython.run_file": UNTRACED,
}
# These modules keep nothing that they read, or _gate_caches.py reports each later use of it.
_FOLLOWED_READERS = (
    "_pytest.",
    "_gate_",
    "jinja2.loaders",
    "jinja2.utils",
    "django.template.loaders.",
    "django.core.management.commands.loaddata",
)
_NO_SCOPES: frozenset[str] = frozenset()
_WATCHED_EVENTS = frozenset([*_SPAWN_EVENTS, *_READ_EVENTS, "exec"])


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
    path = _project_path(_absolute(file))
    if path is not None or file.startswith(_STANDARD_LIBRARY):
        return path
    path = _project_path(os.path.realpath(file))
    if path and file.endswith("/" + path):
        _roots.append(file[: -len(path)])  # The project is also reached through this symbolic link.
    return path


def _absolute(file: str) -> str:
    """os.path.abspath would call whatever a test has put in the place of os.getcwd."""
    return normpath(file if file.startswith("/") else f"{getcwd()}/{file}")


def _project_path(file: str) -> str | None:
    for root in _roots:
        if (file + os.sep).startswith(root) and not file.startswith(tuple(_environments)):
            return file[len(root) :]
    return None


class Unseen:
    """Files that are read inside this context are read by gate, and are not credited to the test."""

    def __enter__(self) -> None:
        _unseen_threads.add(get_ident())

    def __exit__(self, *_: object) -> None:
        _unseen_threads.discard(get_ident())


class Probe(list):  # type: ignore[type-arg]
    """A constant in one function's code, which starts with `if None in PROBE: PROBE.hit()`.

    The list holds None while the probe is armed. It is emptied by the first call in each scope, so that the later calls
    cost only that membership test.
    """

    __slots__ = ("key", "lasting")
    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__

    def __init__(self, path: str, line: int, lasting: bool) -> None:
        self.append(None)
        self.key = (path, line)
        self.lasting = lasting  # What the function does may outlive the test that calls it.

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return tuple, ()  # A function that is pickled by value gets an empty tuple, and so works without gate.

    def hit(self) -> None:
        if current is not None:
            current.hit(self, sys._getframe(1))


class DecoratedProbe(Probe):
    """The probe of a function whose decorator is named like a cache. The hits of a library's cache cannot be seen."""

    __slots__ = ()

    def hit(self) -> None:
        if current is not None:
            frame = sys._getframe(1)
            if frame.f_back is not None and _project_path(frame.f_back.f_code.co_filename) is None:
                self.lasting = True
            current.hit(self, frame)


class MemoProbe(Probe):
    """A further probe in a function that may keep a value. It calls `use` on entry, and `fill` before the work."""

    __slots__ = ("names", "paths", "suspends")

    def __init__(self, path: str, line: int, shared: list[str], owned: list[str], suspends: bool) -> None:
        """`shared` and `owned` are as in _gate_memo_syntax.Memo, with dots between the parts of a path."""
        super().__init__(path, line, lasting=False)
        # The function's own memo comes first. One that is named after a variable is common to the module's functions.
        self.names = tuple(f"{MEMO}{path}:{name}" for name in (line, *shared))
        self.paths = [tuple(dotted.split(".")[1:]) for dotted in owned]
        self.suspends = suspends

    def use(self, *arguments: object) -> None:
        """It is given the argument at which each of `paths` starts."""
        if current is not None:
            frame = sys._getframe(1)
            if len(self.names) > 1:
                current.memos.use(self.names[1:], frame)
            for argument, attributes in zip(arguments, self.paths):
                current.memos.meet(self.names[0], argument, attributes, frame)
            if not arguments:
                current.disarm(self)

    def fill(self) -> None:
        if current is not None and not current.memos.fill(self.names, self.suspends, sys._getframe(1)):
            current.disarm(self)


class Recorder:
    def __init__(self) -> None:
        self.scope: Scope = LASTING
        self.memos = Memos(self)
        self.generation = 0  # counts the times that the probes were armed again
        # The numbers of the tests with each touch. While this is None, each touch is reported at once.
        self._tests_by_touch: dict[Touch, Any] | None = None
        self._shared_scopes_by_touch: dict[Touch, set[str]] = {}
        self._new_numbers: Callable[[], Any] = list
        self._disarmed: list[Probe] = []
        self._seen_in_scope: set[Touch] = set()
        self._lasting_code: dict[int, object] = {}  # by id, which stays unique because the code is held here
        self._lasting_threads: set[int] = set()  # those that may be inside lasting code
        self._reported_variables: set[tuple[str, bool]] = set()
        emit("child", getpid())
        _gate_variables.watch(self.read_variable)
        _gate_lookups.watch(self.on_lookup)
        sys.addaudithook(_audit)
        os.register_at_fork(before=self._starting_a_process, after_in_child=self._forked)

    def take_charge(self) -> None:
        """Declares that this process runs the tests, so that it keeps its touches until `dump`.

        It calls this again after a `dump` or a fork, if it has more tests to run.
        """
        import array

        is_first_call = self._new_numbers is list
        if is_first_call:
            _watch_caches(self)
        self._tests_by_touch = self._tests_by_touch or {}
        self._new_numbers = lambda: array.array("I")
        self.enter(LASTING)

    def enter(self, scope: Scope) -> None:
        self.scope = scope
        self._seen_in_scope = set()
        self.memos.change_scope(scope != LASTING)
        self.rearm()

    def dump(self) -> None:
        tests_by_touch = self._tests_by_touch or {}
        self._tests_by_touch = None
        emit(
            "touches",
            {key: numbers.tobytes() for key, numbers in tests_by_touch.items()},
            {key: list(scopes) for key, scopes in self._shared_scopes_by_touch.items()},
        )
        self._shared_scopes_by_touch = {}

    def hit(self, probe: Probe, frame: FrameType) -> None:
        key = probe.key
        if key[1] == MODULE and frame.f_globals.get("__name__") == "__main__":
            self.touch((key[0], MAIN), frame)
        elif probe.lasting and self._tests_by_touch is not None:
            self.begin_lasting(frame.f_code)
            self.touch(key, frame)
        else:
            self.touch(key, frame)
            probe.clear()
            self._disarmed.append(probe)

    def disarm(self, probe: Probe) -> None:
        probe.clear()
        self._disarmed.append(probe)

    def rearm(self) -> None:
        self.generation += 1
        disarmed = self._disarmed
        try:
            while disarmed:
                disarmed.pop().append(None)
        except IndexError:
            return  # Another thread took the last one.

    def begin_lasting(self, code: object) -> None:
        """Whatever this code calls is lasting too, even a function that the current test has already called."""
        self._lasting_code[id(code)] = code
        self._lasting_threads.add(get_ident())
        self.rearm()

    def credit_keepers(self, key: Touch, frame: FrameType | None) -> None:
        """Credits a touch to the memos and the lasting code that it is made for."""
        may_be_new = not self.memos.candidates.issubset(self._shared_scopes_by_touch.get(key, _NO_SCOPES))
        if may_be_new and (names := self.memos.being_filled(frame)):
            self._shared_scopes_by_touch.setdefault(key, set()).update(names)
        if (
            self._lasting_threads
            and self.scope != LASTING
            and LASTING not in self._shared_scopes_by_touch.get(key, ())
            and self._is_inside_lasting_code(frame)
        ):
            self._shared_scopes_by_touch.setdefault(key, set()).add(LASTING)

    def touch(self, key: Touch, frame: FrameType | None) -> None:
        scope, tests_by_touch, memos = self.scope, self._tests_by_touch, self.memos
        if self._lasting_threads or memos.threads or memos.filled_by_scope:
            self.credit_keepers(key, frame)
        if key in self._seen_in_scope:
            return
        if tests_by_touch is None:
            emit("touch", getpid(), key)
        elif type(scope) is str:
            self._shared_scopes_by_touch.setdefault(key, set()).add(scope)
        elif key in tests_by_touch:
            tests_by_touch[key].append(scope)
        else:
            tests_by_touch[key] = numbers = self._new_numbers()
            numbers.append(scope)
        self._seen_in_scope.add(key)

    def read_variable(self, name: str | None, reader: FrameType) -> None:
        # Copying the environment lists it and then asks for each name, which adds nothing.
        if name is None or EVERY_VARIABLE in self._seen_in_scope:
            self.touch(EVERY_VARIABLE, reader)
            return
        file = reader.f_code.co_filename
        asked_by_project = "-packages" not in file and _project_path(file) is not None
        if (name, asked_by_project) not in self._reported_variables:
            emit("variable", name, asked_by_project)
            self._reported_variables.add((name, asked_by_project))

    def on_read(self, event: str, args: tuple[Any, ...], frame: FrameType | None) -> None:
        if event == "open" and (isinstance(args[0], int) or args[2] & O_WRONLY):
            return  # It opens a descriptor, or a file that it only writes.
        path = _project_path(_absolute(fsdecode(args[0] or ".")))
        if path is not None and "__pycache__" not in path and not _is_machinery(frame, event):
            key = (path, _READ_EVENTS[event])
            self.touch(key, frame)
            if event == "open" and _is_library(frame):
                self._shared_scopes_by_touch.setdefault(key, set()).add(LIBRARY)

    def on_lookup(self, file: Any, frame: FrameType) -> None:
        if get_ident() in _unseen_threads:
            return
        try:
            path = _project_path(_absolute(fsdecode(file)))
            if not path or "__pycache__" in path:
                return
            only_presence = _gate_lookups.asks_only_for_presence(frame)
            if only_presence is not None:
                # Tracebacks and reloaders take the size of modules all the time, and no test depends on that.
                self.touch((path, LOOKED_FOR if only_presence or path.endswith(".py") else MEASURED), frame)
        except RecursionError:
            raise
        except Exception:
            return  # It is a descriptor or no path at all, which the real function deals with.

    def on_spawn(self, event: str, args: tuple[Any, ...], frame: FrameType | None) -> None:
        is_popen = event == "subprocess.Popen"
        if not is_popen and frame is not None and frame.f_globals.get("__name__") == "subprocess":
            return  # Popen has already raised its own event for this process.
        command = args[_SPAWN_EVENTS[event]]
        words = ["sh", "-c", command] if isinstance(command, (str, bytes)) else command
        argv = [fsdecode(word) for word in words]
        self._starting_a_process()
        emit("spawn", argv)
        # If the caller made the child's environment, the variables that it took from its own have been seen.
        inherits = not is_popen or args[3] is None
        if inherits and not _gate_variables.reports_for_itself(argv) and _gate_variables.reader_of(frame):
            self.touch(EVERY_VARIABLE, frame)

    def on_exec(self, code: CodeType, frame: FrameType | None) -> None:
        """Notices a module of the project that was loaded without probes, as by a loader of its own."""
        is_module = code.co_name == "<module>" and code.co_filename.endswith(".py")
        if not is_module or any(type(constant) is Probe for constant in code.co_consts):
            return
        if path := module_path(code.co_filename):
            if self._tests_by_touch is not None:
                # The module stays loaded, and no later call into it can be seen.
                self._shared_scopes_by_touch.setdefault((path, UNTRACED), set()).add(LASTING)
            self.touch((path, UNTRACED), frame)

    def _is_inside_lasting_code(self, frame: FrameType | None) -> bool:
        """Every thread counts, because the one that fills a cache may be waiting for this one."""
        for thread in list(self._lasting_threads):
            caller = frame if thread == get_ident() else sys._current_frames().get(thread)
            while caller is not None:
                if id(caller.f_code) in self._lasting_code:
                    return True
                caller = caller.f_back
            self._lasting_threads.discard(thread)
        return False

    def _starting_a_process(self) -> None:
        if self._is_inside_lasting_code(sys._getframe()):
            emit("lasting_children")
        if names := self.memos.being_filled(sys._getframe()):
            emit("memo_children", sorted(names))

    def _forked(self) -> None:
        self._tests_by_touch = None
        self._seen_in_scope = set()
        self._lasting_threads.clear()
        self.memos.change_scope(is_test_or_fixture=False)
        emit("fork", getpid())
        self.rearm()


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event in _WATCHED_EVENTS and current is not None and get_ident() not in _unseen_threads:
        try:
            frame = sys._getframe().f_back
            if event in _READ_EVENTS:
                current.on_read(event, args, frame)
            elif event == "exec":
                current.on_exec(args[0], frame)
            else:
                current.on_spawn(event, args, frame)
        except RecursionError:
            raise  # The audited call was about to raise it too, and swallowing it would lose the touch.
        except Exception:
            return  # The name is a descriptor, or the working folder is gone. Neither is a file of the project.


def _is_machinery(frame: FrameType | None, event: str) -> bool:
    """Whether the test runner or the import system is reading, and not the test or the project."""
    is_listing = _READ_EVENTS[event] == LISTED
    while frame is not None:
        code = frame.f_code
        if not code.co_filename.startswith(_STANDARD_LIBRARY) or "-packages" in code.co_filename:
            module: str = frame.f_globals.get("__name__", "")
            if module.startswith("_gate_unittest"):
                return True
            works_for_a_test = module in ("_pytest._py.path", "_pytest.pytester")
            return module.partition(".")[0] in ("_pytest", "iniconfig") and not works_for_a_test
        if is_listing and (code.co_name == "_fill_cache" or "metadata" in code.co_filename):
            return True  # importlib is looking for modules or distributions.
        frame = frame.f_back
    return False


def _is_library(frame: FrameType | None) -> bool:
    """Whether the code that opens a file is a library's. Of the standard library, only gettext keeps what it reads."""
    while frame is not None:
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        if module == "gettext":
            return True
        if not file.startswith(_STANDARD_LIBRARY) or "-packages" in file:
            return file.startswith("/") and _project_path(file) is None and not module.startswith(_FOLLOWED_READERS)
        frame = frame.f_back
    return False


def _watch_caches(recorder: Recorder) -> None:
    """Makes whatever a functools cache wraps a lasting function, however the cache is applied.

    A function with probes only needs them marked. A lambda, a partial or a class has none, and is wrapped instead.
    """
    import functools

    original_update_wrapper = functools.update_wrapper
    original_cached_property = functools.cached_property.__init__

    def announcing(function: Any) -> Any:
        def cached(*args: Any, **options: Any) -> Any:
            recorder.begin_lasting(cached.__code__)
            return function(*args, **options)

        return cached

    # lru_cache and cache pass each wrapper that they make to this function.
    def update_wrapper(wrapper: Any, wrapped: Any, *args: Any, **options: Any) -> Any:
        is_cache = type(wrapper) is functools._lru_cache_wrapper and sys._getframe(1).f_globals is vars(functools)
        if is_cache and not _mark_probes_as_lasting(wrapped) and _is_called_by_project(sys._getframe()):
            parameters = wrapper.cache_parameters
            wrapper = type(wrapper)(announcing(wrapped), cache_info_type=functools._CacheInfo, **parameters())
            wrapper.cache_parameters = parameters
        return original_update_wrapper(wrapper, wrapped, *args, **options)

    def cached_property(self: Any, func: Any) -> None:
        original_cached_property(self, func)
        if not _mark_probes_as_lasting(func) and _is_called_by_project(sys._getframe()):
            self.func = original_update_wrapper(announcing(func), func)

    functools.update_wrapper = original_update_wrapper(update_wrapper, original_update_wrapper)
    functools.cached_property.__init__ = cached_property  # type: ignore[method-assign]


def _mark_probes_as_lasting(function: object) -> bool:
    """Returns whether the function has any."""
    constants = getattr(getattr(function, "__code__", None), "co_consts", ())
    probes = [constant for constant in constants if type(constant) in (Probe, DecoratedProbe)]
    for probe in probes:
        probe.lasting = True
        probe[:] = [None]
    return bool(probes)


def _is_called_by_project(frame: FrameType | None) -> bool:
    while frame is not None and frame.f_globals.get("__name__") in ("functools", __name__):
        frame = frame.f_back
    return frame is not None and _project_path(frame.f_code.co_filename) is not None
