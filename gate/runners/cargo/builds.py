"""What cargo's JSON messages say of a build. A target goes by its root file."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.checkout.side import Side
from gate.model import paths
from gate.runners.pruning import Complaint


@dataclass
class Build:
    executables: dict[str, str] = field(default_factory=dict)  # by file name
    libraries: dict[str, str] = field(default_factory=dict)  # by name, as the heading of their doc tests has it
    errors: dict[str, str] = field(default_factory=dict)  # each target's first
    complaints: list[Complaint] = field(default_factory=list)
    built: set[str] = field(default_factory=set)
    stray: str | None = None  # a file of the working tree that a clone compiled
    succeeded: bool = False


def read(log: Path, side: Side, workspace: str) -> Build:
    build = Build()
    for event in _events(log):
        if event["reason"] == "build-finished":
            build.succeeded = event["success"]
            break
        source = event.get("target", {}).get("src_path", "")
        root = side.portable(source)
        if side.is_clone and source.startswith(f"{side.origin}/") and root in side.snapshot:
            build.stray = source
        if event["reason"] == "compiler-artifact" and root in side.snapshot:
            build.built.add(root)
            build.executables[paths.name(event["executable"] or "")] = root
            if event["target"].get("doctest"):
                build.libraries[event["target"]["name"].replace("-", "_")] = root
        elif event["reason"] == "compiler-message" and (message := event["message"])["level"] == "error":
            spans = [_written(span) for span in message["spans"] if span["is_primary"]]
            found = [
                Complaint(
                    paths.join(workspace, one["file_name"]), one["line_start"], one["column_start"], message["message"]
                )
                for one in spans
            ]
            build.complaints += found
            build.errors.setdefault(root, "".join(f"{one.path}:{one.line}: " for one in found[:1]) + message["message"])
    return build


def _events(log: Path) -> Iterator[dict[str, Any]]:
    with open(log, "rb") as file:
        for line in (line for line in file if line.startswith(b'{"reason":')):
            with suppress(ValueError):
                yield json.loads(line)


def _written(span: dict[str, Any]) -> dict[str, Any]:
    """Where the code is that a macro was given."""
    return _written(span["expansion"]["span"]) if span.get("expansion") else span
