"""A project that gate can plan for without git: its two sides are dictionaries."""

import os
from functools import cache
from types import SimpleNamespace

import trees
from harness import LIBRARY, PYTHON, content_of

from gate.config import load
from gate.ledger.cache import Cache
from gate.ledger.state import State
from gate.model.plan import Narrowing
from gate.workflows import plan, session


@cache
def _loaded(gate_yaml):
    return load.load({"gate.yaml": gate_yaml}.get, "gate.yaml" if gate_yaml is not None else None, Cache(None))


class MemoryProject:
    """Has the methods of `harness.Project` that planning needs. No file is ignored, renamed or executable."""

    def __init__(self, empty_folder):
        self.root = empty_folder
        self.base_files, self.head_files = {}, {}

    def write(self, files):
        """A content of None deletes the file."""
        for path, content in files.items():
            if content is None:
                self.head_files.pop(path, None)
            else:
                self.head_files[path] = content_of(content)
        return self

    def edit(self, path, old, new):
        text = self.head_files[path].decode()
        assert old in text
        self.head_files[path] = text.replace(old, new, 1).encode()
        return self

    def start(self, files):
        """Write the files, and make all that has been written the base."""
        self.base_files = dict(self.write(files).head_files)
        return self

    def library(self, files=None, settings=""):
        return self.start(LIBRARY | {"pyproject.toml": LIBRARY["pyproject.toml"] + settings} | (files or {}))

    def change(self):
        paths = sorted(self.base_files.keys() | self.head_files.keys())
        edited = [path for path in paths if self.base_files.get(path) != self.head_files.get(path)]
        return trees.change(self.base_files, {path: self.head_files.get(path) for path in edited})

    def plan(self, narrowing=None):
        change, state = self.change(), State(self.root, trusted=False)
        repository = SimpleNamespace(
            root=self.root,
            env={"PATH": os.pathsep.join([str(PYTHON.parent), os.defpath])},
            attempt=_nothing_is_ignored,
        )
        current = session.Session(session.Options(self.root, given=change.base), repository, state, self.root)
        # These are cached properties, which would otherwise ask git and the disk.
        current.change, current.loaded = change, _loaded(self.head_files.get("gate.yaml"))
        try:
            return plan.make(current, narrowing or Narrowing())
        finally:
            state.close()

    def radius_of_an_edit(self, files, path):
        """Start with `files`, and add a `//` comment to one of them."""
        return self.start(files).write({path: files[path] + "\n// edited\n"}).plan().radius

    def commands(self, **how):
        return [(command.folder, command.line) for command in self.plan(**how).commands]


def _nothing_is_ignored(git_command, *arguments):
    assert git_command == "check-ignore"
    return SimpleNamespace(code=1)
