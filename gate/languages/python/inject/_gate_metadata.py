"""Asks a package's build backend for its metadata, as pip does before it installs the package.

Backends write into the folder that they build, so gate starts this only in a disposable clone.
"""

import argparse
import importlib
import os
import re
import sys
import tempfile
from importlib import metadata
from typing import Any

UNAVAILABLE = 127  # as from a shell that cannot find a command


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("backend")
    parser.add_argument("path", nargs="*", help="folders to import the backend from")
    options = parser.parse_args()

    sys.dont_write_bytecode = True
    os.environ["PIP_NO_INDEX"] = "1"  # setuptools would download its setup_requires
    os.environ["HATCH_METADATA_CLASSIFIERS_NO_VERIFY"] = "1"  # the installed list of classifiers may be old
    # As in a real build, the backend can import from the package only through its backend-path.
    elsewhere = [entry for entry in sys.path if entry != os.getcwd()]
    sys.path[:] = [*map(os.path.abspath, options.path), *elsewhere]

    module, _, attribute = options.backend.partition(":")
    backend: Any = importlib.import_module(module)
    for name in filter(None, attribute.split(".")):
        backend = getattr(backend, name)

    needed = backend.get_requires_for_build_wheel() if hasattr(backend, "get_requires_for_build_wheel") else []
    if absent := [requirement for requirement in needed if requirement != "wheel" and not _is_installed(requirement)]:
        sys.stdout.write(f"its build needs {', '.join(absent)}\n")
        return UNAVAILABLE
    if "wheel" in needed and not _is_installed("wheel"):
        # An old setuptools cannot go on without wheel. It has just run egg_info, which reads the same settings.
        return 0
    if not hasattr(backend, "prepare_metadata_for_build_wheel"):
        sys.stdout.write(f"{module} can only build a whole wheel\n")
        return UNAVAILABLE
    with tempfile.TemporaryDirectory() as folder:
        backend.prepare_metadata_for_build_wheel(folder)
    return 0


def _is_installed(requirement: str) -> bool:
    try:
        metadata.distribution(re.split(r"[^\w.-]", requirement.strip())[0])
    except metadata.PackageNotFoundError:
        return False
    return True


if __name__ == "__main__":
    sys.exit(main())
