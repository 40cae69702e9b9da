"""A project that is recorded once with the real pytest, and then asked about many edits without running it again.

The truth about an edit comes from running the project's tests in this process. They are plain functions for that reason.
"""

import hashlib
import importlib
import json
import os
import sys
import warnings
from dataclasses import replace
from unittest import mock

from harness import content_of

from gate.engine.radius import closure
from gate.languages.python.names.reach import PythonTraceAnalysis
from gate.model.plan import Narrowing
from gate.model.results import file_of
from gate.model.trace import SourceDrift
from gate.workflows import plan, session
from gate.workflows.history import History


class Store:
    def __init__(self):
        self.contents, self.answers = {}, {}

    def add(self, content):
        blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
        self.contents[blob] = content
        return blob

    def read(self, blobs):
        return {blob: self.contents[blob] for blob in blobs}

    def derived(self, kind, inputs, compute):
        for blobs in inputs:
            if (repr(kind), blobs) not in self.answers:
                self.answers[repr(kind), blobs] = json.dumps(compute(*map(self.contents.get, blobs)))
        return {blobs: json.loads(self.answers[repr(kind), blobs]) for blobs in inputs}


class RecordedProject:
    def __init__(self, project, files):
        self.files = {path: content_of(text).decode() for path, text in files.items()}
        self.folder = project.home / "truth"
        project.start({"pytest.ini": "[pytest]\npythonpath = .\n", **files}).check("--all", exits=0)
        with (
            mock.patch.dict(os.environ, project.env, clear=True),
            session.opened(session.Options(project.root)) as current,
        ):
            made = plan.make(current, Narrowing())
            ((recording,),) = History(current, made.graph, made.discovered).recordings.values()
            self.recording = replace(recording, trace=replace(recording.trace, touches=dict(recording.trace.touches)))
            self.graph, settings = made.graph, current.config.radius.python
        self.tests = self.recording.trace.tests
        assert len(self.recording.trace.complete) == len(self.tests)
        self._store = Store()
        for text in self.files.values():
            self._store.add(text.encode())
        self._analysis = PythonTraceAnalysis(self._store, self.graph, settings)

    def edited(self, path, old, new):
        assert old in self.files[path]
        return {path: self.files[path].replace(old, new, 1)}

    def reach(self, changes):
        files = dict(self.recording.files) | {path: self._store.add(text.encode()) for path, text in changes.items()}
        return self._analysis.reach(self.recording, SourceDrift(self.recording.files, files, changes))

    def selected(self, reach):
        """Without the tests that run only to show that a module still imports."""
        by_graph = closure(self.graph, reach.unbounded)
        return {test for number, test in enumerate(self.tests) if number in reach.tests or file_of(test) in by_graph}

    def missed(self, reach, broken, unloadable):
        """What the edit breaks and nothing that gate would run gives away."""
        selected = self.selected(reach)
        collected = set(map(file_of, [*selected, *reach.witnesses.values(), *reach.relisted]))
        return (broken - selected) | (unloadable if unloadable.isdisjoint(collected) else set())

    def truth(self, changes, only=None):
        """The tests that fail, and the test files that do not load."""
        tests = [test for test in self.tests if only in (None, file_of(test))]
        for path, text in (self.files | changes).items():
            file = self.folder / path
            if path in changes or not file.exists() or file.read_text() != text:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text)
        modules, broken, unloadable = {}, set(), set()
        with (
            mock.patch.dict(sys.modules),
            mock.patch.multiple(sys, path=[str(self.folder), *sys.path], dont_write_bytecode=True),
            warnings.catch_warnings(action="ignore"),
        ):
            importlib.invalidate_caches()
            for file in dict.fromkeys(map(file_of, tests)):
                try:
                    modules[file] = importlib.import_module(file.removesuffix(".py").replace("/", "."))
                except Exception:
                    unloadable.add(file)
            for test in (test for test in tests if file_of(test) in modules):
                try:
                    getattr(modules[file_of(test)], test.partition("::")[2])()
                except Exception:
                    broken.add(test)
        return broken, unloadable
