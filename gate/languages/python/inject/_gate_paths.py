"""Tells the project's files and code from those of libraries, of the test runner and of gate.

It does without `os.path`, whose functions call whatever a test has put in the place of `os.getcwd` or `isinstance`.
"""

from __future__ import annotations

import os

from _gate_originals import real

__builtins__ = real.builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_STANDARD_LIBRARY = (os.path.dirname(os.__file__) + "/", "<frozen ")
# What these packages read decides how a run is shown and spread over processes, and not what a test does.
_TOOLS = frozenset(["_pytest", "pluggy", "xdist", "execnet", "coverage", "pytest_cov"])
_MOST_LINKS = 40  # in one path, as on Linux

_roots: list[str] = []  # the side's folder, then other spellings of it
_environments: tuple[str, ...] = ()  # which may be inside that folder, and are not the project's code


def set_project(root: str, environments: list[str]) -> None:
    global _environments
    _roots.append(root + "/")
    _environments = tuple(home + "/" for home in environments)


def project_path(file: str) -> str | None:
    """The repository path of an absolute, normalised path, if it is the project's own."""
    for root in _roots:
        if (file + "/").startswith(root) and not file.startswith(_environments):
            return file[len(root) :]
    return None


def module_path(file: str) -> str | None:
    """The repository path of a module's file, if it is the project's own."""
    if "-packages" in file and "-packages" not in _roots[0]:
        return None
    whole = absolute(file)
    path = project_path(whole)
    if path is not None or file.startswith(_STANDARD_LIBRARY):
        return path
    path = project_path(_without_links(whole))
    if path and file.endswith("/" + path):
        _roots.append(file[: -len(path)])  # The project is also reached through this symbolic link.
    return path


def as_text(file: Any) -> str:
    name: str | bytes = real.fspath(file)
    return name if isinstance(name, str) else name.decode(*real.file_encoding)


def absolute(file: str) -> str:
    if not file.startswith("/"):
        file = f"{real.getcwd()}/{file}"
    if "/./" not in file and "/../" not in file and "//" not in file and not file.endswith(("/", ".")):
        return file
    parts: list[str] = []
    for part in file.split("/"):
        if part == "..":
            del parts[-1:]
        elif part not in ("", "."):
            parts.append(part)
    return "/" + "/".join(parts)


def _without_links(file: str) -> str:
    resolved, links = "", 0
    pending = file.split("/")[::-1]
    while pending and links < _MOST_LINKS:
        step = absolute(f"{resolved}/{pending.pop()}")
        try:
            target = real.readlink(step)
        except OSError:
            resolved = step
        else:
            links += 1
            resolved = "" if target.startswith("/") else resolved
            pending += target.split("/")[::-1]
    return resolved


def is_standard(file: str) -> bool:
    """Whether code from this file is the standard library's."""
    return file.startswith(_STANDARD_LIBRARY) and "-packages" not in file


def is_the_projects(frame: FrameType | None) -> bool:
    return frame is not None and project_path(frame.f_code.co_filename) is not None


def is_a_tool(frame: FrameType) -> bool:
    """Whether the code is gate's or the test runner's."""
    package = module_name(frame).partition(".")[0]
    return package in _TOOLS or package.startswith("_gate_")


def module_name(frame: FrameType) -> str:
    name = frame.f_globals.get("__name__")
    return name if isinstance(name, str) else ""
