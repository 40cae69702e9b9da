"""A report as text that can be read more than once, and never has to fit in memory."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TextIO

from gate.errors import GateError
from gate.formats import text

MAX_BYTES = 1 << 30
STDIN = "-"
_HEAD = 1 << 18
_LONGEST_LINE = 1 << 14
_DECLARED = re.compile(
    rb"\s*<\?xml[^>]*encoding=[\"'](gb\w+|big5|shift.jis|euc-\w+|windows-125[013-8]|iso-8859-[2-9])\b", re.I
)
_AGAIN = "Run the tool again, and let it finish writing the file."


class Unreadable(GateError):
    pass


@dataclass(frozen=True)
class Source:
    name: str
    path: Path

    def open(self) -> TextIO:
        with open(self.path, "rb") as file:
            start = file.read(200)
        if start.startswith((b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")):
            raise self.refusal(
                "it is an archive or a workbook, not a report",
                "Unpack it, save a spreadsheet as CSV, or convert an inspect-ai log with `inspect log dump`.",
            )
        declared = _DECLARED.match(start)
        try:
            return open(
                self.path, encoding=declared[1].decode() if declared else text.encoding(start), errors=text.ERRORS
            )
        except LookupError as error:
            raise self.refusal(str(error), "Save it as UTF-8.") from None

    @cached_property
    def head(self) -> str:
        """Enough of its start to tell formats apart."""
        with self.open() as file:
            return text.plain(file.read(_HEAD)).removesuffix(text.END_OF_FILE)

    def lines(self) -> Iterator[str]:
        """Console output, without colours or line ends."""
        with self.open() as file:
            for line in file:
                yield text.plain(line[:_LONGEST_LINE]).rstrip("\n" + text.END_OF_FILE)

    def refusal(self, problem: str, remedy: str = _AGAIN) -> Unreadable:
        return Unreadable(f"{self.name}: {problem}", remedy)


def files(path: Path) -> list[Path]:
    """A folder's files that are not hidden, or the file itself."""
    if not path.is_dir():
        return [path]
    found = (file for file in path.rglob("*") if file.is_file())
    return sorted(file for file in found if not any(part.startswith(".") for part in file.relative_to(path).parts))


@contextmanager
def opened(name: str, path: Path | None) -> Iterator[Source]:
    """Without a path, standard input. What can be read only once is copied first."""
    source = Source("standard input" if path is None else name, path or Path())
    try:
        if path and path.is_file():
            _limit(source, path.stat().st_size)
            yield source
            return
        with (
            tempfile.NamedTemporaryFile(prefix="gate-") as copy,
            open(path or os.dup(sys.stdin.fileno()), "rb") as pipe,
        ):
            _spool(source, pipe, copy.name)
            yield Source(source.name, Path(copy.name))
    except FileNotFoundError:
        raise source.refusal("there is no such file", "Check the path.") from None
    except OSError as error:
        raise source.refusal(f"it cannot be read ({error.strerror})", "Name a readable file.") from None


def _spool(source: Source, pipe: BinaryIO, target: str) -> None:
    with open(target, "wb") as copy:
        while chunk := pipe.read(1 << 20):
            _limit(source, copy.tell() + len(chunk))
            copy.write(chunk)


def _limit(source: Source, size: int) -> None:
    if size > MAX_BYTES:
        raise source.refusal("it is larger than the limit of 1 GiB", "Split it into a folder of smaller reports.")
