"""Shows what gate is doing: as a progress bar on a terminal, and as a line for each run anywhere else."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from gate.model.finding import Finding
from gate.model.progress import Count
from gate.render import escape

_DELAY_SECONDS = 1.0  # a quicker command shows no bar
_TICK_SECONDS = 0.2
_BAR_WIDTH = 20
_LONGEST_SUMMARY = 200
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    """Enter it around the whole work, and call it for each task, as gate.model.progress describes."""

    def __init__(self, stream: TextIO, is_terminal: bool) -> None:
        self._stream = stream
        self._is_terminal = is_terminal
        self._tasks: list[tuple[str, Count | None]] = []
        self._announcements: list[str] = []  # that the next redrawing will show
        self._started = time.monotonic()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._redraw_until_stopped, daemon=True)

    def __enter__(self) -> "Progress":
        if self._is_terminal:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        if self._is_terminal:
            self._thread.join()

    @contextmanager
    def __call__(self, label: str, count: Count | None = None) -> Iterator[None]:
        if not self._is_terminal:
            self._write(f"gate: {escape.line(label)}\n")
        self._tasks.append((label, count))
        try:
            yield
        finally:
            self._tasks.remove((label, count))

    def announce(self, finding: Finding) -> None:
        """Show a finding ahead of the report. A terminal leaves it out if the report follows at once."""
        summary = finding.message.partition("\n")[0][:_LONGEST_SUMMARY]
        line = escape.line(f"gate: {finding.cell} {finding.subject}: {summary}".removesuffix(": ")) + "\n"
        if self._is_terminal:
            self._announcements.append(line)
        else:
            self._write(line)

    def _redraw_until_stopped(self) -> None:
        drawn = False
        while not self._stop.wait(_TICK_SECONDS if drawn else _DELAY_SECONDS):
            while self._announcements:
                self._write(_CLEAR_LINE + self._announcements.pop(0))
            parts = [_describe(label, count) for label, count in list(self._tasks)] or ["working"]
            line = escape.line(f"{time.monotonic() - self._started:3.0f} s  {' · '.join(parts)}")
            width = shutil.get_terminal_size().columns - 1
            self._write(_CLEAR_LINE + line[:width])
            drawn = True
        if drawn:
            self._write(_CLEAR_LINE)

    def _write(self, text: str) -> None:
        with suppress(OSError):
            self._stream.write(text)
            self._stream.flush()


def _describe(label: str, count: Count | None) -> str:
    done, total = count() if count else (0, 0)
    if not total:
        return label
    filled = min(_BAR_WIDTH, _BAR_WIDTH * done // total)
    return f"{label} [{'#' * filled}{'-' * (_BAR_WIDTH - filled)}] {done}/{total}"
