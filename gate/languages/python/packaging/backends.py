"""Which backend builds a Python package, and what that backend needs."""

import re
from collections.abc import Mapping
from typing import Any

from gate.discovery.files import Files
from gate.formats import documents
from gate.model import paths
from gate.model.packaging import Backend

_LEGACY_BACKEND = "setuptools.build_meta:__legacy__"


def find(files: Files, folder: str, minimum_versions: Mapping[str, Mapping[str, str]]) -> Backend | None:
    """Gives None for a project that is not built. `minimum_versions` is `discovery.backends` of the rules."""
    path = paths.join(folder, "pyproject.toml")
    pyproject = files.parse("toml", path) if path in files.snapshot else {}
    if pyproject is None or is_never_built(pyproject):
        return None
    build_system = documents.mapping(documents.at(pyproject, "build-system"))
    if not build_system and paths.join(folder, "setup.py") not in files.snapshot:
        return None
    name = str(build_system.get("build-backend", _LEGACY_BACKEND))
    requires = documents.strings(build_system, ("requires",)) if build_system else ["setuptools"]
    # A fresh build would get the newest backend, so an older one must not be blamed for a key that it predates.
    for key, requirement in minimum_versions.get(name.partition(".")[0], {}).items():
        if _uses_key(pyproject, key):
            requires.append(requirement)
    # setuptools needs `wheel` to build a wheel, but not for the metadata.
    requires = [requirement for requirement in requires if not re.match(r"wheel(?![\w.-])", requirement)]
    return Backend(name, tuple(requires), tuple(documents.strings(build_system, ("backend-path",))))


def is_never_built(pyproject: Any) -> bool:
    """uv and Poetry can manage a project that is not a package."""
    return any(False in documents.lookup(pyproject, key) for key in ("tool.uv.package", "tool.poetry.package-mode"))


def _uses_key(pyproject: Any, key: str) -> bool:
    values = documents.lookup(pyproject, key)
    if values and key == "project.license":
        return isinstance(values[0], str)  # Every backend knows the older form, which is a table.
    return bool(values)
