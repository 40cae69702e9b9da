"""What the processes of one run reported, whichever languages they were in."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.execution.isolation import Monitor


@dataclass(frozen=True)
class Monitors:
    """Joins the answers of each language's `Monitor`."""

    members: Sequence[Monitor]

    @property
    def env(self) -> dict[str, str]:
        return {name: value for monitor in self.members for name, value in monitor.env.items()}

    @property
    def files(self) -> list[Path]:
        return [monitor.file for monitor in self.members]

    def lacks(self) -> tuple[str, ...]:
        return tuple(sorted({path for monitor in self.members for path in monitor.lacks()}))

    def escapes(self) -> list[str]:
        return sorted({program for monitor in self.members for program in monitor.escapes()})

    def redirected(self) -> set[str]:
        return {home for monitor in self.members for home in monitor.redirected()}
