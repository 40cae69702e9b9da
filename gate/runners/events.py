"""What the Python processes of any run report back, and the results that come of it."""

import marshal
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gate.checkout.side import Side
from gate.ledger.cache import digest
from gate.model.results import Case, Outcome

# What differs between two runs of one failure: addresses, temporary folders, and paths that pytest cut short.
_NOISE = re.compile(
    r"0x[0-9a-f]{6,}|pytest-\d+|/tmp\w{6,}|\bid='\d+'|/[^\s'\"]*\.\.\.[^\s'\"]*|[^\s'\"]*\.\.\.[^\s'\"]*/\S*"
)
# A test on one line has its name in the statement that fails, and may be renamed.
_DECLARATION = re.compile(r"""^\s*((#\[test\] *)?(async )?(def|func|fn) \w+|(await )?(it|test)[\w.]*\((['"`]).*?\7)""")


def case(side: Side, outcome: Outcome, message: str, detail: str = "", kind: str = "") -> Case:
    """With what tells the same failure from another, whichever folder it ran in."""
    message, detail = side.portable(message), side.portable(detail)
    statement = _DECLARATION.sub("", detail) if outcome is Outcome.FAILED else ""
    site = digest(kind or message.partition(":")[0], statement)
    return Case(outcome, message, detail, digest(site, _NOISE.sub("", message)), site)


class Events:
    """Reads the file that inject/_gate_events.py appends to."""

    def __init__(self, file: Path, is_ignored: Callable[[str], bool]) -> None:
        self.file = file
        self._is_ignored = is_ignored
        self._lacks: set[str] = set()
        self._escapes: set[str] = set()
        self.redirected: set[str] = set()  # the environments that gate got into, as far as has been read
        self._offset = 0
        self._lock = threading.Lock()

    @property
    def env(self) -> dict[str, str]:
        return {"GATE_EVENTS": str(self.file)}

    def lacks(self) -> tuple[str, ...]:
        """The ignored files that a clone looked for and did not have."""
        self._read()
        return tuple(sorted(self._lacks))

    def escapes(self) -> list[str]:
        """The interpreters that were started in a way that gate cannot redirect."""
        self._read()
        return sorted(self._escapes)

    def _read(self) -> None:
        with self._lock:
            if not self.file.exists():
                return
            with open(self.file, "rb") as file:
                file.seek(self._offset)
                while len(header := file.read(4)) == 4:
                    size = int.from_bytes(header, "little")
                    if len(record := file.read(size)) < size:
                        return  # it is still being written
                    self._offset += 4 + size
                    self._handle(*marshal.loads(record))

    def _handle(self, kind: str, lane: str, *details: Any) -> None:
        if kind == "lacks" and details[0] not in self._lacks and self._is_ignored(details[0]):
            self._lacks.add(details[0])
        elif kind == "escapes":
            self._escapes.add(details[0])
        elif kind == "redirected":
            self.redirected.add(details[0])
