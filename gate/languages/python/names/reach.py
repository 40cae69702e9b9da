"""Works out which tests of a recording the edits to some Python files can affect."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, field, replace

from gate.languages.python.names import differences, outline, skips
from gate.languages.python.names.differences import ModuleEdit
from gate.languages.python.names.edited_file import EditedFile
from gate.languages.python.names.effects import Effects
from gate.languages.python.names.loading import Imports
from gate.languages.python.names.outline import Outline
from gate.languages.python.names.program import Program, stem_of
from gate.languages.python.names.recorded import Recorded
from gate.languages.python.names.reflection import Reflection, ReflectiveSpread
from gate.languages.python.names.spread import Spread
from gate.languages.source import SourceStore, TraceAnalysis
from gate.model import paths
from gate.model.plan import Graph
from gate.model.radius_settings import PythonGraph
from gate.model.trace import Recording, SourceDrift, SourceReach, place_of

_VERSION = 8  # Raise it when an outline or an edit would come out differently.


class _Unreadable(Exception):
    """A file that the run loaded is no longer at hand, or does not parse. Its argument is the path."""


@dataclass
class _Outcome:
    """What a finished spread has found."""

    tests: list[int]
    reloaded: list[str]
    unbounded: dict[str, str]
    consulted: dict[str, str] = field(
        default_factory=dict
    )  # the files of the newer tree that it read, with their blobs


class PythonTraceAnalysis(TraceAnalysis):
    def __init__(self, store: SourceStore, graph: Graph, settings: PythonGraph) -> None:
        self._store = store
        self._graph = graph
        self._settings = settings
        self._outlines: dict[str, Outline] = {}  # by blob

    def changes_meaning(self, old: str, new: str, version: tuple[int, int]) -> bool:
        return bool(self._edit(old, new, version))

    def reach(self, recording: Recording, drift: SourceDrift) -> SourceReach:
        try:
            return self._reach(recording, drift)
        except _Unreadable as error:
            reason = f"gate cannot read {error.args[0]}, which may use the changed code"
            places = (place_of(scope)[0] for scope in drift.scopes)
            return SourceReach(unbounded=dict.fromkeys([*drift.paths, *places], reason))

    def _reach(self, recording: Recording, drift: SourceDrift) -> SourceReach:
        trace, files = recording.trace, recording.files
        program = self._program(files, lambda path: path in files and trace.ran_code_of(path))
        recorded = Recorded(trace, files, program, self._graph, self._settings)
        reflection = Reflection(recorded)

        spread = ReflectiveSpread(reflection)
        spread.ran(drift.scopes, "")
        outcomes = [self._outcome(spread, recording)]
        to_import = set(outcomes[0].reloaded)
        for path in sorted(drift.paths):
            sides = {side.get(path): side for side in (drift.base, drift.head)}
            sides.pop(files.get(path), None)
            if path not in files or trace.ran_code_of(path):
                found = [self._of_one_edit(recording, reflection, path, side) for side in sides.values()]
                outcomes += found
                if drift.base.get(path) != drift.head.get(path):  # Older edits are not this change's to answer for.
                    to_import.update(module for outcome in found for module in outcome.reloaded)

        unbounded = {path: reason for outcome in reversed(outcomes) for path, reason in outcome.unbounded.items()}
        witnesses = {}
        head = Imports(recorded, Effects(self._program(drift.head, drift.head.__contains__), self._settings))
        for module in sorted(filter(trace.ran_code_of, to_import)):
            if witness := head.witness(module):
                witnesses[module] = witness
            else:
                unbounded.setdefault(module, f"no recorded test is known to import {module} still")
        tests = frozenset(test for outcome in outcomes for test in outcome.tests)
        relisted = self._graph.tests.intersection(module for outcome in outcomes for module in outcome.reloaded)
        return SourceReach(tests, relisted, witnesses, unbounded, self._still_skipped(recording, recorded))

    def _still_skipped(self, recording: Recording, recorded: Recorded) -> frozenset[int]:
        kind = ("python skips", _VERSION, self._settings, recording.uid)
        return frozenset(self._store.derived(kind, [()], lambda: skips.lasting(recorded))[()])

    def _of_one_edit(
        self, recording: Recording, reflection: Reflection, path: str, side: Mapping[str, str]
    ) -> _Outcome:
        """It is cached, since every later check compares the recording with this version again."""
        old, new = recording.files.get(path), side.get(path)

        def follow() -> object:
            spread, after = ReflectiveSpread(reflection), self._program(side, side.__contains__)
            edited = EditedFile(spread, Imports(reflection.recorded, Effects(after, self._settings)), path)
            if old and new:
                edited.apply(self._edit(old, new, recording.trace.interpreter.version))
            else:
                edited.comes_or_goes()
            outcome = self._outcome(spread, recording)
            return asdict(replace(outcome, consulted={file: side.get(file, "") for file in after.files_read}))

        # What a new or deleted file reaches depends on who imports it.
        importers = None if old and new else sorted(self._graph.dependents.get(path, ()))
        kind: object = ("python reach", _VERSION, self._settings, recording.uid, path, old, new, importers)
        while True:
            outcome = _Outcome(**self._store.derived(kind, [()], follow)[()])
            now = {file: side.get(file, "") for file in outcome.consulted}
            if now == outcome.consulted:
                return outcome
            kind = (kind, now)  # What the edit imports or calls has changed since, so the answer may have too.

    def _outcome(self, spread: Spread, recording: Recording) -> _Outcome:
        spread.finish()
        self._add_unread_code(spread, recording)
        tests = sorted(scope for scope in spread.scopes if isinstance(scope, int))
        return _Outcome(tests, sorted(spread.reloaded), spread.unbounded)

    def _add_unread_code(self, spread: Spread, recording: Recording) -> None:
        """Code that git ignores may mention any name, and so may a compiled extension."""
        if not spread.renamed:
            return
        for path in recording.ignored:
            for key in (key for key in recording.trace.touches[path] if key > 0):
                spread.executed(path, key)
        spread.finish()
        native = self._settings.names.native_sources.among(recording.files)
        sources = self._store.read(recording.files[path] for path in native)
        for module in sorted(spread.renamed):
            word = paths.name(stem_of(module)).encode()
            if naming := [path for path in native if word in sources.get(recording.files[path], word)]:
                spread.give_up(module, f"{naming[0]} may use the names of {module} from compiled code")

    def _edit(self, old: str, new: str, version: tuple[int, int]) -> ModuleEdit:
        def compare(before: bytes, after: bytes) -> object:
            return asdict(differences.compare(before, after, version))

        stored = self._store.derived(("python edits", _VERSION, version), [(old, new)], compare).get((old, new))
        return ModuleEdit(**stored) if stored else ModuleEdit("can no longer be compared with its recorded version")

    def _program(self, files: Mapping[str, str], is_loaded: Callable[[str], bool]) -> Program:
        """A file that is not loaded binds nothing."""

        def read(wanted: Collection[str]) -> dict[str, Outline]:
            blobs = {path: files[path] for path in wanted if is_loaded(path)}
            self._read_outlines(set(blobs.values()) - self._outlines.keys())
            if unreadable := [path for path, blob in blobs.items() if blob not in self._outlines]:
                raise _Unreadable(unreadable[0])
            return {path: self._outlines[blobs[path]] if path in blobs else Outline() for path in wanted}

        return Program(files, read)

    def _read_outlines(self, blobs: set[str]) -> None:
        def read(source: bytes) -> object:
            found = outline.read(source, self._settings)
            return found and found.to_json()

        stored = self._store.derived(("python outlines", _VERSION, self._settings), [(blob,) for blob in blobs], read)
        self._outlines.update((blob, Outline.from_json(found)) for (blob,), found in stored.items() if found)
