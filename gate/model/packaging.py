"""What a manifest says about the files that its package is made from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reference:
    """A place where a manifest names a file, a folder or a module."""

    key: str
    written: str  # the value, as the manifest has it
    candidates: tuple[str, ...]  # paths or patterns from the repository's root, of which one must exist
    # If False, it may be built, or found in a way that gate does not know. Then only removing it is a fault.
    must_exist: bool = False
    is_read: bool = False  # its content goes into the metadata, so an edit can break the build
    defines: str | None = None  # a pattern for the part of it that is read, if that is not all of it
    lists_dependencies: bool = False


@dataclass(frozen=True)
class Manifest:
    path: str
    references: tuple[Reference, ...] = ()
    flaws: tuple[str, ...] = ()  # what no build backend accepts, each as a sentence


@dataclass(frozen=True)
class Backend:
    """How a Python package is built."""

    name: str
    requires: tuple[str, ...]
    path: tuple[str, ...] = ()  # folders of the package that hold the backend itself
