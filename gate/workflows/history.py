"""Recorded traces: keeping a run's, and narrowing a plan by those that still hold."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from gate.engine import radius, sparing
from gate.engine.sparing import ByGraph, Drift, Tally
from gate.graph.python import edits as python_edits
from gate.ledger.cache import digest
from gate.ledger.state import content_of
from gate.ledger.traces import Lost, Recording
from gate.model import paths
from gate.model.change import Snapshot
from gate.model.command import Command
from gate.model.plan import Graph
from gate.model.results import file_of
from gate.model.trace import LISTED, OPENED, Edit, Spared, Touch, Trace
from gate.workflows import environments
from gate.workflows.session import Session


def keep(session: Session, graph: Graph, command: Command, trace: Trace, excluded: frozenset[str]) -> str | None:
    """Returns the recording's name, if it was kept."""
    head, config = session.change.after, session.config
    files = _manifest(head)
    touches = {path: dict(lines) for path, lines in trace.touches.items()}
    for link, target in head.links.items():  # what was read through a linked folder
        for path in (path for path in trace.touches if path.startswith(link + "/")):
            lines = touches.setdefault(target + path[len(link) :], {})
            lines |= {line: touch + lines.get(line, Touch()) for line, touch in touches.pop(path).items()}
    trace = replace(trace, touches=touches)
    outside = (path for path, lines in trace.touches.items() if path not in files and lines.keys() != {LISTED})
    ignored = {path: content_of(session.repo.root / path) for path in outside if path not in config.runs.caches}
    environment = environments.of_trace(session, graph, command, trace.interpreter)
    recording = Recording(trace, head.tree, files, ignored, excluded & graph.tests, environment)
    return session.state.traces.add(_key(command), recording, head.read_blobs, config.radius.recordings)


@dataclass
class History:
    session: Session
    graph: Graph
    commands: Sequence[Command]
    _edits: dict[object, Edit] = field(default_factory=dict)

    @cached_property
    def recordings(self) -> dict[Command, list[Recording]]:
        return {
            command: found for command in self.commands if command.is_traced and (found := list(self._usable(command)))
        }

    def extended_graph(self, is_prose: Callable[[str], bool]) -> Graph:
        """The graph with what the traces add to it: the test that reads the README, or loads a module by stealth."""
        graph, change = self.graph, self.session.change
        dependents = dict(graph.dependents)
        for recording in (one for found in self.recordings.values() for one in found):
            trace = recording.trace
            for path in change.paths:
                try:
                    users, lasting = sparing.readers(trace, path, _relisted(path, change.before, change.after))
                    users |= trace.users(path)[0]
                except Lost:
                    break
                files = {file_of(test) for test in (trace.tests if lasting else map(trace.tests.__getitem__, users))}
                # Other files that no test reaches must go on widening the radius.
                if files and (is_prose(path) or radius.reaches_a_test(graph, path)):
                    dependents[path] = {*dependents.get(path, ()), *files}
        return replace(graph, dependents=dependents)

    def spared(
        self, command: Command, by_graph: ByGraph, is_data: Callable[[str], bool], forced: Container[str]
    ) -> Spared:
        change = self.session.change
        semantic = [path for path in change.paths if not path.endswith(".py") or self._own_edit(path)]
        tally = Tally(forced, by_graph(semantic))
        for recording in self.recordings[command]:
            try:
                if (drift := self._drift(recording, is_data)) is not None:
                    covered = (file for file in command.collects - recording.excluded if file in recording.files)
                    tally.add(
                        recording.number,
                        recording.trace,
                        covered,
                        *sparing.verdicts(recording.trace, drift, by_graph),
                    )
            except Lost:
                continue
        return tally.result(change.after.files)

    def _usable(self, command: Command) -> Iterator[Recording]:
        base = self.session.change.before.tree
        for recording in self.session.state.traces.recordings(_key(command), base):
            if recording.environment == environments.of_trace(
                self.session, self.graph, command, recording.trace.interpreter
            ):
                yield recording
                if recording.tree == base and not recording.excluded and self._is_whole(recording):
                    return  # no other could know more

    def _is_whole(self, recording: Recording) -> bool:
        trace, root = recording.trace, self.session.repo.root
        current = all(content_of(root / path) == content for path, content in recording.ignored.items())
        return current and len(trace.complete) > len(trace.tests) * self.session.config.radius.nearly_all

    def _drift(self, recording: Recording, is_data: Callable[[str], bool]) -> Drift | None:
        change, trace = self.session.change, recording.trace
        drift = Drift()
        for path, content in recording.ignored.items():
            if content_of(self.session.repo.root / path) != content:
                if trace.touches[path].keys() != {OPENED}:
                    return None  # code that git does not track has changed
                drift.contents[path] = []
        sides = [_manifest(side) for side in (change.before, change.after)]
        differing = {path for side in sides for path, _ in side.items() ^ recording.files.items()}
        recorded = Snapshot("", recording.files, change.after.read_blobs)
        for path in differing.union(change.paths):
            blobs = {side.get(path) for side in sides} - {recording.files.get(path)}
            is_entry = None in blobs or path not in recording.files
            relisted = (folder for side in (change.before, change.after) for folder in _relisted(path, recorded, side))
            drift.contents[path] = sorted(set(relisted)) if is_entry else []
            if path.endswith(".py") and path not in change.paths and not self._matters(path, trace):
                continue
            if is_entry or not blobs:
                drift.structural.add(path)
            elif path.endswith(".py"):
                for blob in filter(None, blobs):
                    self._add_edit(drift, recording, path, blob)
            elif not (is_data(path) and any(sparing.readers(trace, path, ()))):
                drift.structural.add(path)  # what no test was seen to open may be read by C code or another program
            else:  # a test that names the file and never opens it may ask for its size
                opening = {file_of(trace.tests[at]) for at in sparing.readers(trace, path, ())[0]}
                drift.structural.update(self.graph.tests.intersection(self.graph.dependents.get(path, ())) - opening)
        return drift

    def _matters(self, path: str, trace: Trace) -> bool:
        return path in trace.touches or radius.reaches_a_test(self.graph, path)

    def _add_edit(self, drift: Drift, recording: Recording, path: str, blob: str) -> None:
        edit = self._edit(recording.files[path], blob, recording.trace.interpreter.version)
        drift.bodies.setdefault(path, set()).update(edit.bodies)
        if edit.structural or (edit.added and not self._unreachable(drift, recording, path, edit.added)):
            drift.structural.add(path)

    def _unreachable(self, drift: Drift, recording: Recording, path: str, names: Sequence[str]) -> bool:
        """Whether no recorded code names a new function. Code that lists attributes is taken to have changed."""
        users = radius.closure(self.graph, [path])
        loaded = [one for one in recording.trace.touches if one in recording.files]
        sources = self._sources([recording.files[one] for one in {*loaded, path} & recording.files.keys()])
        if None in sources.values():
            return False
        patterns = [python_edits.mentions(name) for name in names]
        if any(pattern.search(source or b"") for source in sources.values() for pattern in patterns):
            return False
        for user in (one for one in loaded if one in users and one.endswith(".py")):
            lines = python_edits.enumerators(sources[recording.files[user]] or b"")
            if lines is None:
                drift.structural.add(user)
            else:
                drift.bodies.setdefault(user, set()).update(lines)
        return True

    def _own_edit(self, path: str) -> Edit:
        change = self.session.change
        old, new = change.before.files.get(path), change.after.files.get(path)
        versions = (one.trace.interpreter.version for found in self.recordings.values() for one in found)
        return self._edit(old, new, min(versions)) if old and new else Edit(structural=True)

    def _edit(self, old: str, new: str, version: tuple[int, int]) -> Edit:
        if (old, new, version) not in self._edits:
            sources = self._sources([old, new])
            self._edits[old, new, version] = python_edits.compare(sources[old], sources[new], version)
        return self._edits[old, new, version]

    def _sources(self, blobs: list[str]) -> dict[str, bytes | None]:
        in_git = self.session.change.after.read_blobs(blob for blob in blobs if blob in self._blobs)
        return {blob: in_git[blob] if blob in in_git else self.session.state.traces.source(blob) for blob in blobs}

    @cached_property
    def _blobs(self) -> set[str]:
        change = self.session.change
        return {*change.before.files.values(), *change.after.files.values()}


def _key(command: Command) -> str:
    return digest(command.run, command.folder, command.env)


def _manifest(snapshot: Snapshot) -> dict[str, str]:
    return {**snapshot.links, **snapshot.submodules, **snapshot.files}


def _relisted(path: str, one: Snapshot, other: Snapshot) -> list[str]:
    """The folders whose listing differs because `path` is in only one of two trees."""
    folders = []
    for folder in paths.ancestors(path) if (path in one) != (path in other) else ():
        folders.append(folder)
        if folder in one.all_folders and folder in other.all_folders:
            break
    return folders
