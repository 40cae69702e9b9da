"""Makes a process import its own side's code, and reports what a clone lacks.

An editable install, PYTHONPATH or an installed copy of the project would otherwise give both sides the same code.
"""

from __future__ import annotations

import os
import sys
from _frozen_importlib_external import PathFinder, spec_from_file_location
from os import fsdecode
from posix import access, getcwd
from posixpath import join, normpath  # bound now, so that a test's mocks do not see the audit hook

from _gate_events import emit, read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

current: Side | None = None


def activate(settings_file: str) -> None:
    global current
    if current is None:
        try:
            current = Side(read(settings_file))
        except OSError:
            return  # a process that outlived its run
        sys.meta_path.insert(0, current)
        if "GATE_CODE" in os.environ:
            import _gate_code
            import _gate_trace

            homes = [*current.environments, *current.overlays]
            _gate_trace.start(current.root, homes, record="GATE_TRACE" in os.environ)
            _gate_code.install(os.environ["GATE_CODE"], current.untraced)
        if current.is_clone:
            sys.addaudithook(current.audit)
            _WatchedStat(current)
            emit("redirected", sys.prefix)
    current.redirect_path()


def inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + os.sep)


class Side:
    """A finder that lets the others search, then corrects what they found in the wrong place."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.root: str = settings["root"]
        self.origin: str = settings["origin"]
        self.own: dict[str, str] = settings["own"]  # names that the project may be imported by, with their folders
        self.likely: list[str] = settings["likely"]  # those of them that nothing else would be called
        self.distributions: list[str] = settings["distributions"]
        self.untraced: list[str] = settings["untraced"]
        self.overlays: list[str] = settings["overlays"]
        self.is_clone = self.root != self.origin
        homes = (*settings["environments"], sys.prefix, sys.base_prefix)
        self.environments = [
            home
            for home in map(os.path.realpath, homes)
            if not inside(self.origin, home) and not inside(self.root, home)
        ]
        self.sees_origin = any("editable" in repr(finder).lower() for finder in sys.meta_path)

    def redirect_path(self) -> None:
        for index, entry in enumerate(sys.path):
            twin = self._twin(entry) if os.path.isabs(entry) else None
            if twin and os.path.exists(twin):
                sys.path[index] = twin
                self.sees_origin = True

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not self.is_clone and name not in self.own:
            return None
        finders = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        specs = (finder.find_spec(name, path, target) for finder in finders if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None:
            self._note_missing(name, path or sys.path)
        elif spec.has_location and spec.origin:
            return self._correct(name, spec, spec.origin)
        elif any(map(self._twin, portions := list(spec.submodule_search_locations or ()))):
            spec.submodule_search_locations = [
                twin if (twin := self._twin(portion)) and os.path.isdir(twin) else portion for portion in portions
            ]
        return spec

    def strays(self) -> list[str]:
        """The files of loaded modules that should have come from this side and did not."""
        files = {name: vars(module).get("__file__") for name, module in list(sys.modules.items()) if _plain(module)}
        return sorted(
            file
            for name, file in files.items()
            if isinstance(file, str) and (self._twin(file) or self._is_copy(name, file))
        )

    def audit(self, event: str, args: tuple[Any, ...]) -> None:
        try:
            if event in ("open", "stat", "os.listdir", "os.scandir", "sqlite3.connect") and not isinstance(
                args[0], int
            ):
                self._note_absent(normpath(join(getcwd(), fsdecode(args[0]))))
            elif event == "subprocess.Popen" and self.sees_origin:
                self._note_escape(os.fsdecode(args[0]), [os.fsdecode(word) for word in args[1]], args[3])
        except Exception:  # watching must never be the reason that a test fails
            return

    def _correct(self, name: str, spec: ModuleSpec, file: str) -> ModuleSpec | None:
        twin = self._twin(file)
        if twin is None:
            if self._is_copy(name, file):
                return PathFinder.find_spec(name, [self.own[name]]) or spec
            return spec
        is_package = spec.submodule_search_locations is not None
        folder = os.path.dirname(twin)
        if os.path.exists(twin):
            return spec_from_file_location(name, twin, submodule_search_locations=[folder] if is_package else None)
        if found := PathFinder.find_spec(name, [os.path.dirname(folder) if is_package else folder]):
            return found
        self._note_absent(twin)
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)

    def _twin(self, path: str) -> str | None:
        """This side's counterpart of a path in the user's working tree."""
        if not self.is_clone or "site-packages" in path:
            return None
        real = os.path.realpath(path)
        if not inside(real, self.origin) or any(inside(real, home) for home in self.environments):
            return None
        return self.root + real[len(self.origin) :]

    def _is_copy(self, name: str, file: str) -> bool:
        """Whether this is an installed copy of the project, or another checkout's."""
        if name not in self.own or (inside(file, os.path.dirname(os.__file__)) and "-packages" not in file):
            return False
        real = os.path.realpath(file)
        elsewhere = "-packages" in real[len(self.root) :] if inside(real, self.root) else True
        return elsewhere and (name in self.likely or self._installed_by_us(file))

    def _installed_by_us(self, file: str) -> bool:
        site, marker, installed = file.partition("-packages" + os.sep)
        for entry in os.listdir(site + marker) if marker else ():
            if entry.endswith(".dist-info") and entry.partition("-")[0].lower().replace(".", "_") in self.distributions:
                with open(os.path.join(site + marker, entry, "RECORD"), encoding="utf-8") as record:
                    return any(line.startswith(installed + ",") for line in record)
        return False

    def _note_missing(self, name: str, folders: Sequence[str]) -> None:
        for folder in folders if self.is_clone else ():
            if isinstance(folder, str):
                stem = os.path.abspath(os.path.join(folder, name.rpartition(".")[2]))
                self._note_absent(stem)
                self._note_absent(stem + ".py")

    def _note_absent(self, path: str) -> None:
        absent = inside(path, self.root) and "__pycache__" not in path and not access(path, os.F_OK)
        if absent and access(self.origin + path[len(self.root) :], os.F_OK):
            emit("lacks", path[len(self.root) + 1 :])

    def _note_escape(self, program: str, argv: list[str], env: dict[Any, Any] | None) -> None:
        beside_us = os.path.dirname(program) == os.path.dirname(sys.executable)
        if not (beside_us or os.path.basename(program).startswith("python")):
            return
        if any(inside(program, overlay) for overlay in self.overlays):
            return
        given = os.environ if env is None else env
        isolated = any(word in ("-I", "-E", "-Im", "-Ic") for word in argv[1:4])
        if isolated or "GATE_SIDE" not in given or os.path.dirname(__file__) not in given.get("PYTHONPATH", ""):
            emit("escapes", os.path.basename(program))


class _WatchedStat:
    """Takes the place of os.stat, which has no audit event, so that `exists(".env")` is seen too.

    It is an object because a function would become a method in the classes that keep os.stat.
    """

    __name__ = "stat"

    def __init__(self, side: Side) -> None:
        self.side, self.stat = side, os.stat
        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if self.stat in able:
                able.add(self)
        os.stat = self

    def __call__(self, path: Any, **options: Any) -> os.stat_result:
        try:
            return self.stat(path, **options)
        except FileNotFoundError:
            self.side.audit("stat", (path,))
            raise


def _plain(module: object) -> bool:
    return type(module) is type(sys)  # touching a lazy module would load it
