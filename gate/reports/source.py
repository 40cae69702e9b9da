"""A report as text that can be read more than once, whether it comes from a file or a pipe."""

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
_HEAD_LENGTH = 1 << 18
_LONGEST_LINE = 1 << 14
_ARCHIVE_SIGNATURES = (b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")  # zip and .xlsx, gzip, .xls
# An XML file names its own encoding. One that says UTF-16 in plain ASCII has been converted since, so that is ignored.
_XML_ENCODING = re.compile(
    rb"\s*<\?xml[^>]*encoding=[\"'](gb\w+|big5|shift.jis|euc-\w+|windows-125\d|iso-8859-\d+)[\"']", re.IGNORECASE
)
_RUN_AGAIN = "Run the tool again, and let it finish writing the file."


class Unreadable(GateError):
    """A report is missing, damaged or of no known format."""


@dataclass(frozen=True)
class Source:
    name: str  # what messages call it
    path: Path

    def open(self, errors: str = "replace") -> TextIO:
        """By default a stray byte does no harm, since tools copy whatever a test prints into their reports."""
        with open(self.path, "rb") as file:
            start = file.read(200)
        if start.startswith(_ARCHIVE_SIGNATURES):
            raise self.refusal(
                "it is an archive or a workbook, not a report",
                "Unpack it, save a spreadsheet as CSV, or convert an inspect-ai log with `inspect log dump`.",
            )
        declared = _XML_ENCODING.match(start)
        try:
            return open(self.path, encoding=declared[1].decode() if declared else text.encoding(start), errors=errors)
        except (LookupError, UnicodeError) as error:
            raise self.refusal(str(error), "Save it as UTF-8.") from None

    @cached_property
    def head(self) -> str:
        """Enough of its start to tell formats apart."""
        with self.open() as file:
            return text.plain(file.read(_HEAD_LENGTH)).removesuffix(text.END_OF_FILE)

    def lines(self) -> Iterator[str]:
        """Read it as console output, without colours or line ends."""
        with self.open() as file:
            for line in file:
                yield text.plain(line[:_LONGEST_LINE]).rstrip("\n" + text.END_OF_FILE)

    def refusal(self, problem: str, remedy: str = _RUN_AGAIN) -> Unreadable:
        return Unreadable(f"{self.name}: {problem}", remedy)


def files(path: Path) -> list[Path]:
    """Return the files under a folder that are not hidden, or else the file itself."""
    if not path.is_dir():
        return [path]

    def is_hidden(file: Path) -> bool:
        return any(part.startswith(".") for part in file.relative_to(path).parts)

    return sorted(file for file in path.rglob("*") if file.is_file() and not is_hidden(file))


@contextmanager
def opened(name: str, path: Path | None) -> Iterator[Source]:
    """Without a path, the source is standard input. What can be read only once is copied to a file first."""
    source = Source("standard input" if path is None else name, path or Path())
    try:
        if path and path.is_file():
            _check_size(source, path.stat().st_size)
            yield source
            return
        with (
            tempfile.NamedTemporaryFile(prefix="gate-") as copy,
            open(path or os.dup(sys.stdin.fileno()), "rb") as pipe,
        ):
            _copy(source, pipe, copy.name)
            yield Source(source.name, Path(copy.name))
    except FileNotFoundError:
        raise source.refusal("there is no such file", "Check the path.") from None
    except OSError as error:
        raise source.refusal(f"it cannot be read ({error.strerror})", "Name a readable file.") from None


def _copy(source: Source, pipe: BinaryIO, target: str) -> None:
    with open(target, "wb") as copy:
        while chunk := pipe.read(1 << 20):
            _check_size(source, copy.tell() + len(chunk))
            copy.write(chunk)


def _check_size(source: Source, size: int) -> None:
    if size > MAX_BYTES:
        raise source.refusal("it is larger than the limit of 1 GiB", "Split it into a folder of smaller reports.")
