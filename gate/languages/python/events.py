"""Reading what the Python processes of a run report back to gate."""

import marshal
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

_HEADER_BYTES = 4  # each record begins with its length


class Events:
    """Reads the file that inject/_gate_events.py appends to. A runner's subclass extends `_handle`."""

    def __init__(self, file: Path, is_ignored: Callable[[str], bool]) -> None:
        self.file = file
        self._is_ignored = is_ignored
        self._lacks: set[str] = set()
        self._escapes: set[str] = set()
        self._redirected: set[str] = set()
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

    def redirected(self) -> set[str]:
        """The environments whose imports gate did redirect."""
        self._read()
        return self._redirected

    def _read(self) -> None:
        """Handle the records that were added since the last call."""
        with self._lock:
            if not self.file.exists():
                return
            with open(self.file, "rb") as file:
                file.seek(self._offset)
                while len(header := file.read(_HEADER_BYTES)) == _HEADER_BYTES:
                    size = int.from_bytes(header, "little")
                    record = file.read(size)
                    if len(record) < size:
                        return  # it is still being written
                    self._offset += _HEADER_BYTES + size
                    self._handle(*marshal.loads(record))

    def _handle(self, kind: str, lane: str, *details: Any) -> None:
        """`lane` identifies the runner's process that sent the record, or whose descendant did."""
        if kind == "lacks":
            path = details[0]
            if path not in self._lacks and self._is_ignored(path):
                self._lacks.add(path)
        elif kind == "escapes":
            self._escapes.add(details[0])
        elif kind == "redirected":
            self._redirected.add(details[0])
