"""Notices the project's modules that are asked for through `importlib.import_module`, whether or not they are loaded.

A wrapper around that function would show in tracebacks, and move the warnings that a module gives as it loads. So gate
wraps the check that importlib makes of the name, which has returned by the time that the import begins.
"""

from __future__ import annotations

import _frozen_importlib

from _gate_originals import real
from _gate_paths import is_a_tool, is_standard, module_name, module_path, project_path
from _gate_probes import Probe

__builtins__ = real.builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_IMPORTLIB: Any = _frozen_importlib
_MODULE_TYPE = type(_IMPORTLIB)
_globals_of = vars(_MODULE_TYPE)["__dict__"].__get__  # Asking the module itself would load a lazy one.


def watch() -> None:
    check_name, resolve_name = _IMPORTLIB._sanity_check, _IMPORTLIB._resolve_name

    def _sanity_check(name: str, package: str | None, level: int) -> None:
        check_name(name, package, level)
        _on_request(resolve_name(name, package, level) if level else name, real.getframe(1))

    _IMPORTLIB._sanity_check = _sanity_check


def _on_request(name: str, frame: FrameType) -> None:
    module = real.modules.get(name)
    file = _globals_of(module).get("__file__") if issubclass(type(module), _MODULE_TYPE) else None
    path = module_path(file) if isinstance(file, str) else None
    if module is not None and path is None:
        return
    recorder, asker = Probe.recorder, _asker(frame)
    if asker is None and not recorder.is_running_the_project():
        return  # The runner is collecting tests.
    file = asker.f_code.co_filename if asker else ""
    by_a_library = file.startswith("/") and project_path(file) is None
    if path is None:
        recorder.asked_for[name] = by_a_library
    else:
        recorder.ask_by_name(path, by_a_library)


def _asker(frame: FrameType | None) -> FrameType | None:
    """The code on whose behalf the standard library asks. None for the runner and for mock, which keep nothing."""
    while frame is not None and is_standard(frame.f_code.co_filename):
        if module_name(frame) == "unittest.mock":
            return None
        frame = frame.f_back
    return None if frame is None or is_a_tool(frame) else frame
