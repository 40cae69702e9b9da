"""Copying and removing whole folders. `cp` and `rm` are tried first: they are faster, and `cp` can reflink."""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gate import process
from gate.errors import GateError

_REFLINK = "--reflink=auto" if sys.platform == "linux" else "-c"


def copy(sources: Sequence[Path], into: Path, keep_links: bool) -> None:
    """Merge each of `sources` into the folder of its name in `into`. `keep_links` also keeps modes and times."""
    options = "-RPpf" if keep_links else "-RLf"
    if not sources or _succeeds(["cp", options, _REFLINK, "--", *map(str, sources), str(into)]):
        return
    for source in sources:
        target = into / source.name
        if keep_links:
            remove(target)  # copytree cannot replace the links that `cp` made before it failed
        shutil.copytree(source, target, symlinks=keep_links, dirs_exist_ok=True, copy_function=_copy_file)


def remove(top: Path, quickly: bool = False) -> None:
    """`quickly` starts a process, which is not possible once gate has been told to stop."""
    if quickly and _succeeds(["rm", "-rf", "--", str(top)]):
        return
    shutil.rmtree(top, ignore_errors=True)
    with suppress(OSError):
        os.chmod(top, 0o700)
    for parent, folders, _ in os.walk(top):  # what is left is in folders that a test made read-only
        for path in (os.path.join(parent, name) for name in folders):
            with suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
    shutil.rmtree(top, ignore_errors=True)


def _succeeds(argv: list[str]) -> bool:
    try:
        return not process.capture(argv, Path("/"), os.environ).code
    except GateError:  # there is no such program
        return False


def _copy_file(source: str, target: str) -> None:
    process.raise_if_stopped()
    if not os.path.lexists(target):
        shutil.copy2(source, target)
