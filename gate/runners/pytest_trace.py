"""Putting a run's trace together from what its processes reported."""

import re
from collections import Counter
from collections.abc import Container

from gate.model import paths
from gate.model.results import Outcome, Results
from gate.model.trace import LASTING, Interpreter, Touch, Trace

Scope = int | str
_SHELL = re.compile(r"(ba|da|z|k)?sh|env|make")


class Assembly:
    def __init__(self) -> None:
        self.interpreter = Interpreter()
        self.listed: list[str] = []
        self._touches: dict[str, dict[int, Touch]] = {}
        self._finished: set[int] = set()
        self._fixtures: dict[str, list[int]] = {}
        self._spawns: dict[Scope, list[list[str]]] = {}
        self._children: Counter[Scope] = Counter()
        self._reported = False

    def on_touches(self, users: dict[tuple[str, int], bytes], shared: dict[tuple[str, int], list[str]]) -> None:
        while users:
            key, numbers = users.popitem()
            self._touch(key).tests.frombytes(numbers)
        for key, scopes in shared.items():
            self._share(key, scopes)

    def on_touch(self, scope: Scope, key: tuple[str, int]) -> None:
        if isinstance(scope, int):
            self._touch(key).tests.append(scope)
        else:
            self._share(key, [scope])

    def on_scopes(self, finished: list[int], fixtures: dict[str, list[int]]) -> None:
        self._reported = True
        self._finished.update(finished)
        for name, users in fixtures.items():
            self._fixtures.setdefault(name, []).extend(users)

    def on_spawn(self, scope: Scope, argv: list[str]) -> None:
        self._spawns.setdefault(scope, []).append(argv)

    def on_child(self, scope: Scope) -> None:
        self._children[scope] += 1

    def finish(self, results: Results, files: Container[str]) -> Trace | None:
        if not self._reported:
            return None
        steady = (Outcome.PASSED, Outcome.XFAILED)
        complete = {number for number in self._finished if results[self.listed[number]].outcome in steady}
        spawns: dict[int, list[list[str]]] = {}
        for scope, started in self._spawns.items():
            users = [scope] if isinstance(scope, int) else self._fixtures.get(scope, [])
            for user in users:
                spawns.setdefault(user, []).extend(started)
            # A shell may read any file before it starts a Python that reports.
            if self._children[scope] < len(started) or any(
                _SHELL.fullmatch(paths.name(argv[0])) for argv in started if argv
            ):
                names_a_file = scope == LASTING and any(word in files for argv in started for word in argv)
                complete = set() if names_a_file else complete.difference(users)
        unsettled = list(results.containers)
        return Trace(
            self.listed, frozenset(complete), self._fixtures, unsettled, self.interpreter, self._touches, spawns
        )

    def _touch(self, key: tuple[str, int]) -> Touch:
        lines = self._touches.setdefault(key[0], {})
        return lines.get(key[1]) or lines.setdefault(key[1], Touch())

    def _share(self, key: tuple[str, int], scopes: list[str]) -> None:
        touch = self._touch(key)
        touch.scopes = tuple(sorted({*touch.scopes, *scopes}))
