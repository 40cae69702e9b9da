"""The ignored files that a run in the working tree needed.

A commit does not have those files, so such a run is no evidence for the commit.
"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gate.execution.carry import Ignored
from gate.ledger.cache import digest
from gate.ledger.state import content_of
from gate.model import paths
from gate.model.command import Command, Kind
from gate.model.config import Config
from gate.model.plan import Plan
from gate.model.trace import LOOKUPS, Trace
from gate.workflows.session import Session


def is_source(config: Config, entry: str) -> bool:
    """A folder counts as source, because a record lists one only for the source files in it."""
    return entry.endswith("/") or config.language_of(entry) is not None


def fingerprint(session: Session, entry: str) -> str:
    root = session.repo.root
    if not entry.endswith("/"):
        return content_of(root / entry)
    return digest([(path, content_of(root / path)) for path in _sources_in(root, entry, session.config)])


@dataclass
class IgnoredInputs:
    session: Session
    plan: Plan
    since: float  # when the run began; what it wrote itself is no input

    def of(self, command: Command, trace: Trace | None) -> dict[str, str]:
        """Each file or folder that the run needed, with its fingerprint.

        A trace shows which files were opened. Without one, and for child processes that it cannot see into, an
        ignored source counts if the tracked code mentions it.
        """
        if command.kind is Kind.LINT:
            return {}
        needed: set[str] = set()
        if trace:
            used = (path for path, lines in trace.touches.items() if lines.keys() - LOOKUPS)
            needed.update(path for path in used if path not in self.plan.change.after and self._is_local(path))
        if not trace or trace.spawns:
            needed.update(entry for entry in self._ignored.entries if self._may_be_needed(entry, command))
        return {entry: fingerprint(self.session, entry) for entry in sorted(needed)}

    def _is_local(self, path: str) -> bool:
        """Whether it is an ignored file that is not known to be made anew in every checkout."""
        return self._ignored.is_input(path) and path not in self._carried and not self._is_generated(path)

    def _is_generated(self, path: str) -> bool:
        return path in self.session.config.baseline.generated or self._ignored.builds.is_reproducible(path)

    def _may_be_needed(self, entry: str, command: Command) -> bool:
        config = self.session.config
        if entry in config.runs.caches or self._is_generated(entry):
            return False
        sources = [
            path
            for path in _sources_in(self.session.repo.root, entry, config)
            if command.language in (None, config.language_of(path)) and self._is_local(path)
        ]
        if not sources:
            return False
        if entry in config.evidence.implicit_sources:
            return True
        mention = _mention_pattern(entry, sources)
        command_line = " ".join((*command.run, *command.steps))
        return any(mention.search(text) for text in (command_line, *self._tracked_code))

    @cached_property
    def _ignored(self) -> Ignored:
        config = self.session.config
        return Ignored(self.session.repo, self.plan, config.baseline, config.runs.caches, self.since)

    @cached_property
    def _carried(self) -> set[str]:
        return {path for path, _ in self._ignored.carried}

    @cached_property
    def _tracked_code(self) -> list[str]:
        """The text of every source file, and of every file that defines a command."""
        head, config = self.plan.change.after, self.session.config
        defining = {command.origin.source for command in self.plan.discovered}
        blobs = (blob for path, blob in head.files.items() if config.language_of(path) or path in defining)
        return [source.decode(errors="replace") for source in head.read_blobs(blobs).values()]


def _sources_in(root: Path, entry: str, config: Config) -> Iterator[str]:
    if not entry.endswith("/"):
        if config.language_of(entry):
            yield entry
        return
    for folder, subfolders, names in os.walk(root / entry):
        if any(marker in subfolders or marker in names for marker in config.evidence.foreign_markers):
            subfolders.clear()
            continue
        here = Path(folder).relative_to(root).as_posix()
        subfolders[:] = sorted(name for name in subfolders if f"{here}/{name}/" not in config.runs.caches)
        yield from (f"{here}/{name}" for name in sorted(names) if config.language_of(name))


def _mention_pattern(entry: str, sources: Iterable[str]) -> re.Pattern[str]:
    """How code refers to an ignored file or folder: in a path, or in an import statement without quotes."""
    name = paths.name(entry.rstrip("/"))
    if entry.endswith("/"):
        stem = re.escape(name)
        children = {re.escape(_first_name(path.removeprefix(entry))) for path in sources}
        in_full = rf"{stem}/({'|'.join(sorted(children))})\b"
    else:
        stem = re.escape(name.rpartition(".")[0])
        in_full = re.escape(name)
    as_a_module = rf"""/{stem}(\.\w+|/)?["'`]"""
    in_an_import = rf"""^[ \t]*(from|import|(pub\S* )?mod) [^"'\n]*\b{stem}\b[^"'\n]*$"""
    return re.compile(f"{in_full}|{as_a_module}|{in_an_import}", re.MULTILINE)


def _first_name(path: str) -> str:
    """The first part of a path, without its suffix. A leading dot belongs to the name."""
    return re.split(r"(?<=.)[./]", path)[0]
