"""What gate is doing, on stderr: a bar on a terminal, a line for each run anywhere else."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from gate.model.progress import Count
from gate.render import escape

_DELAY_SECONDS = 1.0
_TICK_SECONDS = 0.2
_BAR_WIDTH = 20


class Progress:
    def __init__(self, stream: TextIO, terminal: bool) -> None:
        self._stream, self._terminal = stream, terminal
        self._active: list[tuple[str, Count | None]] = []
        self._started = time.monotonic()
        self._stop = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def __enter__(self) -> "Progress":
        if self._terminal:
            self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        if self._terminal:
            self._ticker.join()

    @contextmanager
    def __call__(self, label: str, count: Count | None = None) -> Iterator[None]:
        if not self._terminal:
            self._write(f"gate: {escape.line(label)}\n")
        self._active.append((label, count))
        try:
            yield
        finally:
            self._active.remove((label, count))

    def _tick(self) -> None:
        drawn = False
        while not self._stop.wait(_TICK_SECONDS if drawn else _DELAY_SECONDS):
            parts = [_describe(*task) for task in list(self._active)] or ["working"]
            line = escape.line(f"{time.monotonic() - self._started:3.0f} s  {' · '.join(parts)}")
            self._write(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}")
            drawn = True
        if drawn:
            self._write("\r\x1b[K")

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
