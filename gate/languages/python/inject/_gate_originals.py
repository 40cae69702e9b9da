"""Python's own functions, as they were before any test could replace them.

The recorder runs in the middle of tests that patch `open`, `len`, `os.getcwd` or `sys._getframe`. It must neither fail
then nor call the replacement. Its modules set `__builtins__ = real.builtins`, and so keep the originals.
"""

from __future__ import annotations

import builtins
import marshal
import os
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class real:
    """They are in a class because pyfakefs replaces such functions among the globals of every module."""

    builtins: Any = vars(builtins).copy()
    close = posix.close
    fspath = os.fspath
    getcwd = posix.getcwd
    getpid = posix.getpid
    open = posix.open
    readlink = posix.readlink
    rename = posix.rename
    write = posix.write
    dumps = marshal.dumps
    loads = marshal.loads
    current_frames = sys._current_frames
    getframe = sys._getframe
    getrefcount = sys.getrefcount
    modules = sys.modules
    file_encoding = (sys.getfilesystemencoding(), sys.getfilesystemencodeerrors())
