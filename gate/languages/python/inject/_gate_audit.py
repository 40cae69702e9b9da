"""Tells the recorder of the files that are read, the processes that start, and the modules that load without probes."""

from __future__ import annotations

import sys
from _thread import get_ident
from os import O_WRONLY

import _gate_variables
from _gate_events import emit
from _gate_originals import real
from _gate_paths import absolute, as_text, is_standard, module_name, module_path, project_path
from _gate_probes import LASTING, LISTED, OPENED, UNTRACED, ModuleProbe, Probe

__builtins__ = real.builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

LIBRARY = "\0library"  # the scope of the files that a library opened, and so may have kept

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
_WATCHED_EVENTS = frozenset([*_SPAWN_EVENTS, *_READ_EVENTS, "exec"])
# These read a plugin's own settings as a run starts. An edit to those widens the radius without the help of a trace.
_SETTINGS_READERS = ("coverage.config", "coverage.tomlconfig")
# These modules keep nothing that they read, or _gate_caches.py reports each later use of it.
_FOLLOWED_READERS = (
    "_pytest.",
    "_gate_",
    "jinja2.loaders",
    "jinja2.utils",
    "django.template.loaders.",
    "django.core.management.commands.loaddata",
)

unseen_threads: set[int] = set()


class Unseen:
    """Files that are read inside this context are read by gate, and are not credited to the test."""

    def __enter__(self) -> None:
        unseen_threads.add(get_ident())

    def __exit__(self, *_: object) -> None:
        unseen_threads.discard(get_ident())


def watch() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    """Python calls this very often, for instance for each `id()`."""
    if event in _WATCHED_EVENTS and get_ident() not in unseen_threads:
        try:
            frame = real.getframe().f_back
            if event in _READ_EVENTS:
                _on_read(event, args, frame)
            elif event == "exec":
                _on_exec(args[0])
            else:
                _on_spawn(event, args, frame)
        except RecursionError:
            raise  # The audited call was about to raise it too, and swallowing it would lose the touch.
        except Exception:
            return  # The name is a descriptor, or the working folder is gone. Neither is a file of the project.


def _on_read(event: str, args: tuple[Any, ...], frame: FrameType | None) -> None:
    if event == "open" and (isinstance(args[0], int) or args[2] & O_WRONLY):
        return  # It opens a descriptor, or a file that it only writes.
    file = absolute(as_text(args[0] or "."))
    if file.endswith(".dist-info/METADATA"):
        emit("metadata", file.split("/")[-2].partition("-")[0].lower())
    path = project_path(file)
    if path is not None and "__pycache__" not in path and not _is_machinery(frame, event):
        Probe.recorder.touch(path, _READ_EVENTS[event])
        if event == "open" and _is_library(frame):
            Probe.recorder.add_scope(path, OPENED, LIBRARY)


def _on_spawn(event: str, args: tuple[Any, ...], frame: FrameType | None) -> None:
    is_popen = event == "subprocess.Popen"
    if not is_popen and frame is not None and module_name(frame) == "subprocess":
        return  # Popen has already raised its own event for this process.
    command = args[_SPAWN_EVENTS[event]]
    words = ["sh", "-c", command] if isinstance(command, (str, bytes)) else command
    argv = [as_text(word) for word in words]
    Probe.recorder.start_process()
    emit("spawn", argv)
    # If the caller made the child's environment, the variables that it took from its own have been seen.
    if not is_popen or args[3] is None:
        _gate_variables.pass_on_to(argv, frame)


def _on_exec(code: CodeType) -> None:
    """Notices a module of the project that was loaded without probes, as by a loader of its own."""
    is_module = code.co_name == "<module>" and code.co_filename.endswith(".py")
    if not is_module or ModuleProbe in map(type, code.co_consts):
        return
    if code.co_filename.endswith("/pkg_resources/__init__.py"):
        emit("metadata", "*")  # It takes versions from the names of folders, and opens nothing.
    if path := module_path(code.co_filename):
        Probe.recorder.add_scope(path, UNTRACED, LASTING)  # It stays loaded, and no later call into it can be seen.
        Probe.recorder.touch(path, UNTRACED)


def _is_machinery(frame: FrameType | None, event: str) -> bool:
    """Whether the test runner or the import system is reading, and not the test or the project."""
    is_listing = _READ_EVENTS[event] == LISTED
    while frame is not None:
        code = frame.f_code
        if not is_standard(code.co_filename):
            module = module_name(frame)
            if module.startswith("_gate_unittest"):
                return True
            if module in _SETTINGS_READERS and project_path(code.co_filename) is None:
                return Probe.recorder.scope == LASTING  # Otherwise a test is running the tool.
            works_for_a_test = module in ("_pytest._py.path", "_pytest.pytester")
            return module.partition(".")[0] in ("_pytest", "iniconfig") and not works_for_a_test
        if is_listing and (code.co_name == "_fill_cache" or "metadata" in code.co_filename):
            return True  # importlib is looking for modules or distributions.
        frame = frame.f_back
    return False


def _is_library(frame: FrameType | None) -> bool:
    """Whether the code that opens a file is a library's. Of the standard library, only gettext keeps what it reads."""
    while frame is not None:
        file, module = frame.f_code.co_filename, module_name(frame)
        if module == "gettext":
            return True
        if not is_standard(file):
            return file.startswith("/") and project_path(file) is None and not module.startswith(_FOLLOWED_READERS)
        frame = frame.f_back
    return False
