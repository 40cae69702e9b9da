"""Reads what cargo's JSON messages say about a build. A target is identified by its root file."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.execution.side import Side
from gate.languages.common.pruning import CompileError
from gate.model import paths

_Json = dict[str, Any]


@dataclass
class Build:
    succeeded: bool = False
    built: set[str] = field(default_factory=set)  # the targets that compiled
    executables: dict[str, str] = field(default_factory=dict)  # the target of each test program, by its file name
    libraries: dict[str, str] = field(default_factory=dict)  # targets by the name in the heading of their doc tests
    first_errors: dict[str, str] = field(default_factory=dict)  # a message for each target that did not compile
    errors: list[CompileError] = field(default_factory=list)  # every error that has a place
    foreign_source: str | None = None  # a file of the working tree that a clone compiled


def read(log: Path, side: Side, workspace: str) -> Build:
    build = Build()
    for event in _events(log):
        if event["reason"] == "build-finished":
            build.succeeded = event["success"]
            break
        source = event.get("target", {}).get("src_path", "")
        root = side.portable(source)
        if side.is_clone and source.startswith(f"{side.origin}/") and root in side.snapshot:
            build.foreign_source = source
        if event["reason"] == "compiler-artifact" and root in side.snapshot:
            build.built.add(root)
            build.executables[paths.name(event["executable"] or "")] = root
            if event["target"].get("doctest"):
                build.libraries[event["target"]["name"].replace("-", "_")] = root
        elif event["reason"] == "compiler-message" and event["message"]["level"] == "error":
            errors = list(_errors(event["message"], workspace))
            build.errors += errors
            place = f"{errors[0].path}:{errors[0].line}: " if errors else ""
            build.first_errors.setdefault(root, place + event["message"]["message"])
    return build


def _events(log: Path) -> Iterator[_Json]:
    with open(log, "rb") as file:
        for line in file:
            if line.startswith(b'{"reason":'):
                with suppress(ValueError):
                    yield json.loads(line)


def _errors(diagnostic: _Json, workspace: str) -> Iterator[CompileError]:
    for span in diagnostic["spans"]:
        if span["is_primary"]:
            while span.get("expansion"):  # from inside a macro to the code that calls it
                span = span["expansion"]["span"]
            path = paths.join(workspace, span["file_name"])
            yield CompileError(path, span["line_start"], span["column_start"], diagnostic["message"])
