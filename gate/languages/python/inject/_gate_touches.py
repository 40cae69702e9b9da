"""What the process that runs the tests has recorded so far, and the form in which gate gets it."""

from __future__ import annotations

from array import array

from _gate_events import emit
from _gate_originals import real
from _gate_probes import NO_SCOPES, FunctionProbe, Probe

__builtins__ = real.builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable


class Touches:
    def __init__(self) -> None:
        self._tests: dict[Probe, array[int]] = {}
        self._probes_by_scope: dict[str, set[Probe]] = {}

    def add(self, scope: int | str, probes: Collection[Probe]) -> None:
        if isinstance(scope, str):
            self._probes_by_scope.setdefault(scope, set()).update(probes)
            return
        tests = self._tests
        for probe in probes:
            try:
                tests[probe].append(scope)
            except KeyError:
                tests[probe] = array("I", [scope])

    def send(self, probes: list[Probe]) -> None:
        """Many touches have the same tests or the same scopes, so each distinct list is sent only once."""
        tests, scopes = self._tests, self._scopes_by_probe(probes)
        test_lists: dict[bytes, int] = {}
        scope_lists: dict[frozenset[str], int] = {}
        touches = []
        for probe in probes:
            if probe in tests or probe in scopes:
                numbers = tests.pop(probe).tobytes() if probe in tests else b""
                test_list = test_lists.setdefault(numbers, len(test_lists))
                scope_list = scope_lists.setdefault(frozenset(scopes.get(probe, NO_SCOPES)), len(scope_lists))
                touches.append((probe.path, probe.line, test_list, scope_list))
        emit("touches", touches, list(test_lists), [sorted(listed) for listed in scope_lists])

    def _scopes_by_probe(self, probes: Iterable[Probe]) -> dict[Probe, list[str]]:
        """A branch that was taken inherits the memos and caches that its function worked for."""
        scopes: dict[Probe, list[str]] = {}
        for scope, touched in self._probes_by_scope.items():
            for probe in touched:
                scopes.setdefault(probe, []).append(scope)
        for probe in probes:
            if probe.kept_by:
                branches = list(probe.branches) if type(probe) is FunctionProbe else []
                for heir in (probe, *(branch for branch in branches if branch in scopes or branch in self._tests)):
                    scopes.setdefault(heir, []).extend(probe.kept_by)
        return scopes
