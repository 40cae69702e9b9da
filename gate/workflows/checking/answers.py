"""Results that are kept by tree, command and environment, to spare the base a run.

A kept answer only ever shows that nothing changed. Whatever differs from it is asked again.
"""

from collections.abc import Collection
from typing import Any

from gate import __version__
from gate.ledger.cache import digest
from gate.model.change import Snapshot
from gate.model.command import Command
from gate.model.results import Case, Outcome, Results, file_of
from gate.workflows.checking.context import Context

_SHELF = "answers"
_KEPT = 24


class Answers:
    def __init__(self, context: Context, command: Command, environment: str) -> None:
        config = context.config
        self._cache = context.session.state.cache
        self._key = (__version__, command.identity, command.python, environment, context.conditions, config.baseline)

    def recall(self, snapshot: Snapshot, exclude: Collection[str]) -> Results | None:
        kept = self._cache.get(_SHELF, digest(snapshot.tree, self._key))
        if kept is None or not all(path in exclude for path in kept["unlisted"]):
            return None
        cases, containers = (
            {name: _case(row) for name, row in kept[part].items() if file_of(name) not in exclude}
            for part in ("cases", "containers")
        )
        return Results(cases, containers)

    def keep(self, snapshot: Snapshot, exclude: Collection[str], results: Results, doubted: Collection[str]) -> None:
        """Of a `doubted` test, only its existence is kept."""
        if results.problem or not results.listed or any(case.obstacle for case in results.containers.values()):
            return
        if "" in results.containers or snapshot.submodules:  # a tree says nothing of a submodule's uncommitted edits
            return
        key = digest(snapshot.tree, self._key)
        old = self._cache.get(_SHELF, key) or {"unlisted": snapshot.files, "cases": {}, "containers": {}}
        cases = {name: row for name, row in old["cases"].items() if file_of(name) in exclude}
        for name, case in results.cases.items():
            if name in doubted or case.obstacle:
                cases[name] = _row(Case(Outcome.NOT_RUN))
            else:
                cases[name] = old["cases"].get(name, _row(case)) if case.outcome is Outcome.NOT_RUN else _row(case)
        containers = {name: row for name, row in old["containers"].items() if file_of(name) in exclude}
        containers |= {name: _row(case) for name, case in results.containers.items()}
        unlisted = sorted(path for path in old["unlisted"] if path in exclude)
        self._cache.put(_SHELF, {key: {"unlisted": unlisted, "cases": cases, "containers": containers}}, _KEPT)


def _row(case: Case) -> Any:
    return [case.outcome, case.signature, case.site] if case.signature else case.outcome


def _case(row: Any) -> Case:
    return Case(Outcome(row)) if isinstance(row, str) else Case(Outcome(row[0]), signature=row[1], site=row[2])
