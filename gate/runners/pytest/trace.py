"""Putting a run's trace together from what its processes reported.

Events arrive in order, each with its lane: the pytest process that it descends from. A child process belongs to the
scope that its lane was in when the child began.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container
from functools import cached_property

from gate.model import paths
from gate.model.results import Outcome, Results
from gate.model.trace import LASTING, Interpreter, Touch, Trace

Scope = int | str
Key = tuple[str, int]
_SHELL = re.compile(r"(ba|da|z|k)?sh|env|make")


class Assembly:
    def __init__(self) -> None:
        self.interpreter = Interpreter()
        self.listed: list[str] = []
        self._touches: dict[str, dict[int, Touch]] = defaultdict(dict)
        self._finished: set[int] = set()
        self._fixtures: dict[str, list[int]] = {}
        self._scopes: dict[str, Scope] = {}  # by lane
        self._owners: dict[int, Scope] = {}  # by process id
        self._by_children: dict[Scope, set[Key]] = defaultdict(set)
        self._spawns: dict[Scope, list[list[str]]] = defaultdict(list)
        self._children: Counter[Scope] = Counter()
        self._lasting: set[Scope] = {LASTING}  # scopes whose children's work may outlive them
        self._reported = False

    def begin(self, lane: str, test: str) -> None:
        self._scopes[lane] = self._numbers.get(test, LASTING)

    def on_scope(self, lane: str, scope: Scope) -> None:
        self._scopes[lane] = scope

    def on_touches(self, lane: str, users: dict[Key, bytes], shared: dict[Key, list[str]]) -> None:
        while users:
            key, numbers = users.popitem()
            self._touch(key).tests.frombytes(numbers)
        for key, scopes in shared.items():
            self._share(key, *scopes)

    def on_scopes(self, lane: str, finished: list[int], fixtures: dict[str, list[int]]) -> None:
        self._reported = True
        self._finished.update(finished)
        for name, users in fixtures.items():
            self._fixtures.setdefault(name, []).extend(users)

    def on_spawn(self, lane: str, argv: list[str]) -> None:
        self._spawns[self._scope(lane)].append(argv)

    def on_child(self, lane: str, pid: int) -> None:
        self._children[self._scope(lane)] += bool(lane)  # pytest itself is in no lane yet
        self.on_fork(lane, pid)

    def on_fork(self, lane: str, pid: int) -> None:
        self._owners[pid] = self._scope(lane)

    def on_touch(self, lane: str, pid: int, key: Key) -> None:
        self._by_children[self._owners.get(pid, LASTING)].add(key)

    def on_lasting_children(self, lane: str) -> None:
        self._lasting.add(self._scope(lane))

    def finish(self, results: Results, files: Container[str]) -> Trace | None:
        if not self._reported:
            return None
        for scope, keys in self._by_children.items():
            for key in keys:
                if isinstance(scope, int):
                    self._touch(key).tests.append(scope)
                self._share(key, *([scope] if isinstance(scope, str) else []), *[LASTING] * (scope in self._lasting))
        steady = (Outcome.PASSED, Outcome.XFAILED)
        complete = {number for number in self._finished if results[self.listed[number]].outcome in steady}
        spawns: dict[int, list[list[str]]] = {}
        for scope, started in self._spawns.items():
            users = [scope] if isinstance(scope, int) else self._fixtures.get(scope, [])
            for user in users:
                spawns.setdefault(user, []).extend(started)
            # A shell may read any file before it starts a Python that reports.
            if self._children[scope] < len(started) or any(_SHELL.fullmatch(paths.name(a[0])) for a in started if a):
                complete.difference_update(users)
                if scope in self._lasting and _may_use_the_project(started, self._children[scope], files):
                    complete.clear()  # what it did may matter to any test
        unsettled = list(results.containers)
        touches = dict(self._touches)
        return Trace(self.listed, frozenset(complete), self._fixtures, unsettled, self.interpreter, touches, spawns)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {test: number for number, test in enumerate(self.listed)}

    def _scope(self, lane: str) -> Scope:
        return self._scopes.get(lane, LASTING)

    def _touch(self, key: Key) -> Touch:
        lines = self._touches[key[0]]
        return lines.get(key[1]) or lines.setdefault(key[1], Touch())

    def _share(self, key: Key, *scopes: str) -> None:
        touch = self._touch(key)
        touch.scopes = tuple(sorted({*touch.scopes, *scopes}))


def _may_use_the_project(started: list[list[str]], reported: int, files: Container[str]) -> bool:
    """Unlike `git describe` or `uname`: a Python that did not report, or a program that is given a project file."""
    programs = [(paths.name(argv[0]), " ".join(argv)) for argv in started if argv]
    pythons = sum(name.startswith(("python", "pypy")) for name, _ in programs)
    through_a_shell = any(_SHELL.fullmatch(name) and "python" in line for name, line in programs)
    return pythons > reported or through_a_shell or any(word in files for _, line in programs for word in line.split())
